package proxy

import (
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/judge"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// Servers see only the gateway, so it is the gateway that keeps callers from each other's tasks.
// The store holds each task's owner and tool, for all replicas and across restarts.
const (
	noteTask = "task"
	// A task is its caller's for its time to live, but no less than an hour and no more than a week.
	minTaskLife, maxTaskLife = time.Hour, 7 * 24 * time.Hour
	// The store holds no arguments. Up to this size they stay in memory, to judge later input by.
	maxTaskArgs = 32 << 10
)

type taskKey struct{ caller, task string }

func taskName(srv *server, id string) string { return srv.name + "/" + id }

// claimTask notes the task that a call's result begins, if it begins one.
func (r *request) claimTask(srv *server, result *jsonval.Value) error {
	task, ttl := result.Get("task"), "ttl"
	if result.Get("resultType").Text() == "task" {
		task, ttl = result, "ttlMs"
	}
	id := task.Get("taskId").Text()
	if id == "" {
		return nil
	}
	life := maxTaskLife
	if ms, ok := task.Get(ttl).Int(); ok && ms < maxTaskLife.Milliseconds() {
		life = minTaskLife + time.Duration(max(ms, 0))*time.Millisecond
	}
	call := r.subject.Request.Call
	note := store.Note{Owner: call.Caller, Kind: noteTask, Key: taskName(srv, id), Value: []byte(call.Tool), Expires: time.Now().Add(life)}
	if r.proxy().options.Store.Keep(r.ctx, note) != nil {
		return errUnrecorded
	}
	// Parsed anew, so that the rest of the request's body can be freed.
	if text := call.Args.String(); call.Args != nil && len(text) <= maxTaskArgs {
		args, _ := jsonval.Parse([]byte(text), r.proxy().options.Limits)
		r.proxy().tasks.put(taskKey{call.Caller, note.Key}, args)
	}
	return nil
}

// taskCall returns the call that began one of the caller's tasks.
func (r *request) taskCall(srv *server, id string) (judge.Request, *wire.Error) {
	req := r.about(srv.name, "")
	note, err := r.proxy().options.Store.Note(r.ctx, req.Call.Caller, noteTask, taskName(srv, id))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return req, unknownName("task", id)
	case err != nil:
		return req, wire.Errorf(wire.CodeInternal, "the gateway's store cannot be reached, so it cannot tell whose task this is")
	}
	req.Call.Tool = string(note.Value)
	req.Call.Args, _ = r.proxy().tasks.get(taskKey{req.Call.Caller, note.Key})
	return req, nil
}

// owned returns the filter for a server's list of tasks.
func (r *request) owned(srv *server) func(*jsonval.Value) bool {
	return func(task *jsonval.Value) bool {
		_, err := r.taskCall(srv, task.Get("taskId").Text())
		return err == nil
	}
}

// serveTask handles a request about one task, whose result is inspected as its tool's.
func (r *request) serveTask(srv *server, m wire.Message) {
	req, err := r.taskCall(srv, m.Name())
	if err != nil {
		r.reject(err)
		return
	}
	if inputs := present(m.Params().Get("inputResponses")); inputs != nil {
		// The call has passed and been counted. What is judged is whether the input makes it worse.
		e, with := r.config.engine, req
		with.Call.Inputs = inputs
		before, after := dryRun(e, req.Call), dryRun(e, with.Call)
		if after.Verdict == lang.Deny || after.Verdict == lang.PendingApproval && (before.Verdict != after.Verdict || before.RuleDigest != after.RuleDigest) {
			after.Verdict = lang.Deny
			r.refuse(r.proxy().options.Judge.Record(r.ctx, e, with, after.Decision))
			return
		}
		if after.Inputs != nil {
			m = m.Set(after.Inputs, "params", "inputResponses")
		}
	}
	r.subject = judge.Result{Request: req}
	r.relay(srv, m)
}

// taskPlaces are where the protocol names a task, within a result or parameters.
var taskPlaces = [][]string{{"taskId"}, {"task", "taskId"}, {"_meta", wire.MetaRelatedTask, "taskId"}}

func renameTasks(m wire.Message, rename func(id string) string) wire.Message {
	body := "params"
	if m.IsResponse() {
		body = "result"
	}
	for _, place := range taskPlaces {
		id := m.Get(body)
		for _, key := range place {
			id = id.Get(key)
		}
		if id.Kind() == jsonval.String {
			m = m.Set(m.Get(body).WithPath(jsonval.NewString(rename(id.Text())), place...), body)
		}
	}
	return m
}
