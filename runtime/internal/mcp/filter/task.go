package filter

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// serveTask handles a request about one task. Its response is inspected as the output of the task's tool.
func (r *request) serveTask(srv *catalog.Server, m wire.Message) {
	call, err := r.callThatStartedTask(srv, m.Name())
	if err = cmp.Or(err, checkObject(m, "inputResponses")); err != nil {
		r.client.Reject(err)
		return
	}
	if inputs := m.Params().Get("inputResponses").NonNull(); inputs != nil {
		result := r.decideInput(srv, []*enforce.Result{call}, inputs)
		if !result.Passed() {
			r.refuse(result)
			return
		}
		if result.Inputs != inputs {
			m = m.Set(result.Inputs, "params", "inputResponses")
		}
	}
	r.DecidedCall = call
	r.respond(r.backend.Serve(r.Request, srv, m))
}

func (r *request) callThatStartedTask(srv *catalog.Server, id string) (*enforce.Result, *wire.Error) {
	return r.session.filter.tasks.find(r.Ctx, srv, r.describe(srv.Name, ""), id)
}

func (r *request) CheckTask(srv *catalog.Server, id string) *wire.Error {
	_, err := r.callThatStartedTask(srv, id)
	return err
}

// relatedTask returns the ID of the related task in the _meta of a message's params or result, or "".
func relatedTask(body *jsonval.Value) string {
	return body.Get("_meta").Get(wire.MetaRelatedTask).Get("taskId").Text()
}

// checkRelatedTask removes the related task from a request's _meta, unless that task is the caller's. Otherwise a
// server might deliver the request's output among the messages of another caller's task.
func (r *request) checkRelatedTask(srv *catalog.Server, m wire.Message) wire.Message {
	if m.Meta(wire.MetaRelatedTask) == nil {
		return m
	}
	var related *jsonval.Value
	if id, ok := r.backend.TaskID(srv, relatedTask(m.Params())); ok && r.CheckTask(srv, id) == nil {
		related = jsonval.NewObject(jsonval.TextField("taskId", id))
	}
	return m.Set(related, "params", "_meta", wire.MetaRelatedTask)
}

const (
	noteKindTask = "task"
	// A task's owner is remembered for the task's time to live plus an hour, and for about a week at most.
	taskGrace, maxTaskTTL = time.Hour, 7 * 24 * time.Hour
	// A task's later input is decided with its call's arguments. They are kept in memory, up to this many bytes.
	maxTaskArgs = 32 << 10
)

// taskOwners keeps owners from using each other's tasks. Servers cannot do that, because they see only the gateway.
// Each task's owner and tool are in the store, so that all replicas know them, even after a restart.
type taskOwners struct {
	notes  *notes.Store
	limits jsonval.Limits
	budget *budget.Budget

	mu     sync.Mutex
	owners map[string]*ownerTasks
}

// ownerTasks has the calls that started an owner's latest tasks, for as long as the owner has a session.
type ownerTasks struct {
	sessions int
	calls    recent.Map[string, *taskCall]
}

// A taskCall has its arguments as bytes, so that it does not keep its request's whole body alive.
type taskCall struct {
	result enforce.Result
	args   []byte
}

// retain keeps an owner's task calls in memory until the returned function is called.
func (t *taskOwners) retain(owner string) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tasks := cmp.Or(t.owners[owner], new(ownerTasks))
	t.owners[owner] = tasks
	tasks.sessions++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		tasks.sessions--
		if tasks.sessions == 0 {
			delete(t.owners, owner)
		}
	}
}

func (t *taskOwners) callsOf(owner string) *recent.Map[string, *taskCall] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &cmp.Or(t.owners[owner], new(ownerTasks)).calls
}

// startedTask returns the ID of the task that a call's result starts, or "", and how long to remember it.
func startedTask(result *jsonval.Value) (ttl time.Duration, id string) {
	task, ttlKey := result.Get("task"), "ttl"
	if result.Get("resultType").Text() == "task" {
		task, ttlKey = result, "ttlMs"
	}
	ttl = maxTaskTTL
	if ms, ok := task.Get(ttlKey).Int(); ok && ms < maxTaskTTL.Milliseconds() {
		ttl = taskGrace + time.Duration(max(ms, 0))*time.Millisecond
	}
	return ttl, task.Get("taskId").Text()
}

// completedResultAt returns where a message has the result of a task, whose status is its member `body`. It returns nil
// unless the task is completed.
func completedResultAt(m wire.Message, body string) []string {
	if task := m.Get(body); task.Get("status").Text() != "completed" || task.Get("result") == nil {
		return nil
	}
	return []string{body, "result"}
}

// claim records the caller as the owner of a task that its call has started.
func (t *taskOwners) claim(
	ctx context.Context, srv *catalog.Server, allowed enforce.Result, id string, expires time.Time,
) error {
	call, key := allowed.Request.Call, srv.Name+"/"+id
	owner := call.Identity().Owner()
	note := notes.Note{Owner: owner, Kind: noteKindTask, Key: key, Value: []byte(call.Tool), Expires: expires}
	if err := t.notes.Put(ctx, note); err != nil {
		return err
	}
	if call.Args.Size() <= maxTaskArgs {
		t.remember(key, allowed)
	}
	return nil
}

// remember keeps a task's call in memory, if the caller's budget allows.
func (t *taskOwners) remember(key string, allowed enforce.Result) {
	const overhead = 1 << 10
	call := allowed.Request.Call
	lease, err := t.budget.Account(call.Identity().Owner()).Sessions().TryReserve(overhead+call.Args.Size(), budget.Queued)
	if err == nil {
		kept := newTaskCall(allowed)
		budget.Tie(kept, lease)
		t.callsOf(call.Identity().Owner()).Put(key, kept)
	}
}

func newTaskCall(allowed enforce.Result) *taskCall {
	var args []byte
	call := &allowed.Request.Call
	if call.Args != nil {
		args = call.Args.Bytes()
	}
	call.Args, call.Inputs, call.Claims, call.Skill = nil, nil, nil, strings.Clone(call.Skill)
	call.Trusted, allowed.Untrusted = nil, nil
	allowed.Args, allowed.Inputs, allowed.Request.RequestState = nil, nil, nil
	return &taskCall{allowed, args}
}

var errOwnerUnknown = wire.Errorf(wire.CodeInternal,
	"the gateway's store cannot be reached, so it cannot tell whose task this is")

// find returns the call that started a task, if the task belongs to the asking caller. If that call is no longer in
// memory, the result names its tool, but has no arguments and no verdict.
func (t *taskOwners) find(
	ctx context.Context, srv *catalog.Server, asker enforce.Request, id string,
) (*enforce.Result, *wire.Error) {
	note, err := t.notes.Get(ctx, asker.Call.Identity().Owner(), noteKindTask, srv.Name+"/"+id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, backend.UnknownName("task", id)
	}
	if err != nil {
		return nil, errOwnerUnknown
	}
	asker.Call.Tool = string(note.Value)
	kept, ok := t.callsOf(asker.Call.Identity().Owner()).Get(note.Key)
	if !ok || kept.result.Request.Call.Tool != asker.Call.Tool {
		return &enforce.Result{Request: asker}, nil
	}
	result := kept.result
	result.Request.Call = result.Request.Call.MadeBy(asker.Call.Identity())
	result.Request.Call.Args, _ = jsonval.Parse(kept.args, t.limits)
	return &result, nil
}
