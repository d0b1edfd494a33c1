package proxy

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Servers see only the gateway, so it is the gateway that keeps callers from each other's tasks.
// The store holds each task's owner and tool, for all replicas and across restarts.
const (
	noteTask = "task"
	// A task is its caller's for its time to live, but no less than an hour and no more than a week.
	minTaskLife, maxTaskLife = time.Hour, 7 * 24 * time.Hour
	// The store holds no arguments. Up to this size a call stays in memory, to judge later input by.
	maxTaskArgs = 32 << 10
)

// A keptCall is the call that began a task. It holds on to nothing of its request's body.
type keptCall struct {
	enforce.Result
	args []byte
}

func keepCall(call enforce.Result) keptCall {
	kept := keptCall{Result: call}
	c := &kept.Request.Call
	if c.Args != nil {
		kept.args = c.Args.Bytes()
	}
	c.Args, c.Inputs, c.Skill = nil, nil, strings.Clone(c.Skill)
	kept.Args, kept.Inputs, kept.Request.RequestState = nil, nil, nil
	return kept
}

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
	note := notes.Note{Owner: call.Caller, Kind: noteTask, Key: taskName(srv, id), Value: []byte(call.Tool), Expires: time.Now().Add(life)}
	if r.proxy().options.Store.Notes.Put(r.ctx, note) != nil {
		return errUnrecorded
	}
	if len(call.Args.String()) <= maxTaskArgs {
		r.session.owner.tasks.put(note.Key, keepCall(r.subject))
	}
	return nil
}

// taskCall returns the call that began one of the caller's tasks. If that is no longer in memory, it
// has only the tool, and no verdict.
func (r *request) taskCall(srv *server, id string) (enforce.Result, *wire.Error) {
	p, call := r.proxy(), enforce.Result{Request: r.about(srv.name, "")}
	note, err := p.options.Store.Notes.Get(r.ctx, r.session.caller, noteTask, taskName(srv, id))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return call, unknownName("task", id)
	case err != nil:
		return call, wire.Errorf(wire.CodeInternal, "the gateway's store cannot be reached, so it cannot tell whose task this is")
	}
	call.Request.Call.Tool = string(note.Value)
	if kept, ok := r.session.owner.tasks.get(note.Key); ok && kept.Request.Call.Tool == call.Request.Call.Tool {
		call = kept.Result
		call.Request.Call.Args, _ = jsonval.Parse(kept.args, p.options.Limits)
	}
	return call, nil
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
	call, err := r.taskCall(srv, m.Name())
	if err = cmp.Or(err, checkInputs(m)); err != nil {
		r.reject(err)
		return
	}
	if inputs := present(m.Params().Get("inputResponses")); inputs != nil {
		result := r.judgeInput(srv, []enforce.Result{call}, inputs)
		if !result.Passed() {
			r.refuse(result)
			return
		}
		if result.Inputs != inputs {
			m = m.Set(result.Inputs, "params", "inputResponses")
		}
	}
	r.subject = call
	r.relay(srv, m)
}

// relatedTask returns the task that parameters, or a result, say they belong to.
func relatedTask(body *jsonval.Value) string {
	return body.Get("_meta").Get(wire.MetaRelatedTask).Get("taskId").Text()
}

// ownTaskID returns a server's own id for what the client calls id, if that can be one of its tasks.
func (r *request) ownTaskID(srv *server, id string) (string, bool) {
	if !r.session.merged() {
		return id, id != ""
	}
	return strings.CutPrefix(id, r.proxy().join(srv.name, ""))
}

// relateOwnTask lets a request say that it belongs to a task only if that is the caller's: a server
// may put what comes of the request among that task's messages.
func (r *request) relateOwnTask(srv *server, m wire.Message) wire.Message {
	if m.Meta(wire.MetaRelatedTask) == nil {
		return m
	}
	var related *jsonval.Value
	if id, ok := r.ownTaskID(srv, relatedTask(m.Params())); ok {
		if _, err := r.taskCall(srv, id); err == nil {
			related = jsonval.NewObject(wire.Text("taskId", id))
		}
	}
	return m.Set(related, "params", "_meta", wire.MetaRelatedTask)
}

// taskPlaces are where the protocol names a server's task, within a result or parameters.
var taskPlaces = [][]string{{"_meta", wire.MetaRelatedTask, "taskId"}, {"taskId"}, {"task", "taskId"}}

func renameTasks(m wire.Message, rename func(id string) string) wire.Message {
	body, places := "params", taskPlaces
	if m.IsResponse() {
		body = "result"
	} else if m.IsRequest() {
		places = places[:1] // a server's tasks/get and the like are about the client's own tasks
	}
	for _, place := range places {
		if id := wire.At(m.Get(body), place...); id.Kind() == jsonval.String {
			m = m.Set(m.Get(body).WithPath(jsonval.NewString(rename(id.Text())), place...), body)
		}
	}
	return m
}
