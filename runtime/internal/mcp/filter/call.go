package filter

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A call is a tools/call, resources/read or prompts/get on its way through the gateway. [call.run] has all its steps.
// A follow-up request is a new call, and is decided again.
type call struct {
	r       *request
	server  *catalog.Server
	message wire.Message // with the server's own name for the tool

	confirmation *confirmation // set if the client has sent the call again, with its user's answer

	link  *session.Link    // set while the call is connected
	tools *catalog.Listing // the live listing, if the call is to a tool of a pinned server
}

func serveCall(r *request, srv *catalog.Server, m wire.Message) {
	if err := checkCall(r, srv, m); err != nil {
		r.client.Reject(err)
		return
	}
	c := call{r: r, server: srv, message: m}
	if err := c.takeConfirmation(); err != nil {
		r.refuse(r.enforcer.RefuseTicket(r.Ctx, describeCall(r, srv, m), err))
		return
	}
	if c.isSignInTool() {
		c.serveSignInTool()
		return
	}
	params := c.message.Params()
	r.continuesCall = params.Get("requestState").NonNull() != nil || params.Get("inputResponses").NonNull() != nil
	for range maxFollowUps {
		followUp := c.run()
		if followUp.Value == nil {
			return
		}
		c, r.continuesCall = call{r: r, server: srv, message: followUp}, true
	}
	r.fail(srv, errTooManyFollowUps)
}

// run takes the call through its steps and responds, or else returns a follow-up request that the gateway must send.
func (c *call) run() (followUp wire.Message) {
	r := c.r

	// 1. Connect first, so that a call to a server that is down uses up no approval, rate or spend.
	defer c.disconnect()
	if err := c.connect(catalog.MaxAge); err != nil {
		c.refuse(r.enforcer.RecordNotSent(r.Ctx, r.Catalog().Engine, describeCall(r, c.server, c.message), err))
		return wire.Message{}
	}

	// 2. Decide. The enforcer waits for a person if the call is held, and commits the event before it returns.
	result := c.decide()
	if result.Question != "" {
		c.requireConfirmation(result)
		return wire.Message{}
	}
	if !result.Passed() {
		c.refuse(result)
		return wire.Message{}
	}
	if result.Waited {
		if err := c.reconnect(); err != nil {
			r.enforcer.RecordLateNotSent(r.Ctx, result.Request, err)
			r.fail(c.server, err)
			return wire.Message{}
		}
	}

	// 3. Send the call as it was decided. Messages before the response go through r.ForwardToClient.
	r.DecidedCall = &result
	response := r.backend.SendCall(r.Request, c.link, withRedactions(c.message, result))
	_, hasNoToken := errors.AsType[*upstream.TokenError](response.Err)
	_, r.refused = errors.AsType[*upstream.RefusedError](response.Err)
	if hasNoToken || r.refused || errors.Is(response.Err, upstream.ErrNoConnection) {
		r.enforcer.RecordLateNotSent(r.Ctx, result.Request, r.withReason(response.Err))
	}
	if backend.GatewayFollowsUp(r.Request, c.link, response.Event.Message) {
		return c.collectInput(response.Event.Message)
	}

	// 4. Inspect the response (inspect.go), and deliver it, redact it or block it.
	r.respond(response)
	return wire.Message{}
}

// relistAfter is the maximum age of a tool listing if the tool looks unknown or changed, or the call needs approval.
const relistAfter = time.Second

// connect gets a link that is ready for the call and, for a pinned server's tool, a fresh listing to check for drift.
func (c *call) connect(maxAge time.Duration) error {
	r, pins := c.r, c.pins()
	return r.withReason(r.session.WithLink(r.Ctx, c.server, func(l *session.Link) (err error) {
		if r.RouteIsGuess {
			return errNotSignedIn // The sign-in has come only since the request was routed.
		}
		if err := l.Authorize(r.Ctx); err != nil {
			return err
		}
		// Only a request shows whether a token is still good, and an approval must not be spent on one that is not.
		if maxAge == relistAfter && c.server.SignsIn() {
			if _, err := l.FreshTools(r.Ctx, r.Revision, maxAge); session.LacksToken(err) {
				return err
			}
		}
		if pins.Pinned && c.isTool() {
			if !l.Tools.Last().MatchesPin(pins, c.message.Name()) {
				maxAge = relistAfter
			}
			if !c.server.Up() {
				maxAge = 0
			}
			c.tools, err = l.FreshTools(r.Ctx, r.Revision, maxAge)
			cannotSend := l.Conn.Err() != nil || errors.Is(err, upstream.ErrNoConnection) || session.LacksToken(err)
			if err != nil && (enforced(r) || cannotSend) {
				return err
			}
		}
		if err := l.CheckSession(r.Ctx, r.Revision); err != nil {
			return err
		}
		l.Retain()
		c.disconnect()
		c.link = l
		return nil
	}))
}

func (c *call) disconnect() {
	if c.link != nil {
		c.link.Release()
		c.link = nil
	}
}

var errChanged = errors.New("it, or this tool, has changed while the call was held; the call was not run")

// reconnect checks the server again, since it may have changed or stopped since it last listed its tools.
func (c *call) reconnect() error {
	wasDrifted := c.drifted()
	c.r.SnapshotCatalog()
	if !c.r.Catalog().Has(c.server) {
		return errChanged
	}
	if err := c.connect(relistAfter); err != nil {
		return err
	}
	if c.drifted() && !wasDrifted {
		return errChanged
	}
	return nil
}

func (c *call) pins() lang.Server { return c.r.Catalog().Pins(c.server.Name) }
func (c *call) isTool() bool      { return c.message.Method() == lang.ToolsCall }

// drifted goes by other clients' listings if this one's lacks the tool. A server may run a tool that it does not list,
// and a client must not get past drift by declaring fewer capabilities.
func (c *call) drifted() bool {
	if c.tools != nil && !c.tools.Has(c.message.Name()) {
		return c.server.SeenDrifted(c.pins(), c.message.Name())
	}
	return c.tools.Drifted(c.pins(), c.message.Name())
}

// enforcerRequest returns what the policy sees of a connected call.
func (c *call) enforcerRequest() enforce.Request {
	req := describeCall(c.r, c.server, c.message)
	req.Call.Drifted, req.Call.Reworded = c.drifted(), c.tools.Reworded(c.message.Name())
	req.Call.Form = c.tools.Form(c.message.Name())
	if (req.RequestState != nil || req.Call.Inputs != nil) && !backend.SupportsFollowUps(c.r.Request, c.link) {
		// This server would run the tool again, so the request must not use the first call's grant. Grants are keyed by
		// requestState, which is a string, so an object matches none.
		req.RequestState = jsonval.NewObject()
	}
	req.OnWait, req.EndWait = c.reportWaiting(), []context.Context{c.r.session.Ctx, c.r.InputOpen}
	req.CheckServer, req.CanAsk = c.reconnect, c.canAsk()
	req.Hook.CallID = c.message.Params().GetPath("_meta", "claudecode/toolUseId").Text()
	return req
}

// reportWaiting returns an OnWait callback that sends progress, if the client asked for it, to avert a client time-out.
func (c *call) reportWaiting() func(approvalID string) error {
	token, reports := c.message.Meta(wire.MetaProgress), 0
	if token == nil {
		return nil
	}
	return func(approvalID string) error {
		reports++ // Progress must increase, so tiny steps keep it below the values that the server sends later.
		params := jsonval.NewObject(
			jsonval.Field(wire.MetaProgress, token),
			jsonval.Field("progress", jsonval.MustParse(strconv.Itoa(reports)+"e-9")),
			jsonval.TextField("message", fmt.Sprintf("waiting for a person to approve this call (approval %s)", approvalID)))
		return c.r.client.Send(Frame{Event: upstream.Event{Message: wire.NewRequest(nil, lang.Progress, params)}})
	}
}

// refuse responds to a call that did not pass. A tool that does not exist gets the protocol's own error.
func (c *call) refuse(result enforce.Result) {
	if needed, ok := errors.AsType[*signin.NeededError](result.Cause); ok && result.Refusal == enforce.NotSent {
		c.requireSignIn(needed, result.Cause)
		return
	}
	if result.Refusal == enforce.NotSent || result.Cause != nil && c.r.Ctx.Err() != nil {
		c.r.fail(c.server, result.Cause)
		return
	}
	if c.tools != nil && c.message.Name() == lang.NoticeTool {
		if notice := c.r.Catalog().Notice(c.r.Identity, c.server.Name, c.tools); notice != "" {
			result.Reason = notice
			c.r.refuse(result)
			return
		}
	}
	if _, pinned := c.pins().Tools[c.message.Name()]; c.tools != nil && !pinned && !c.tools.Has(c.message.Name()) {
		c.r.client.Reject(backend.UnknownName("tool", c.r.Message.Name()))
		return
	}
	c.r.refuse(result)
}

var errNotStored = errors.New("it has answered, but the gateway's store could not note what the answer begins")

// expectFollowUpOrTask stores a follow-up's grant, or a new task's owner. Call it before the client sees the result.
func expectFollowUpOrTask(r *request, srv *catalog.Server, result *jsonval.Value) (err error) {
	if backend.IsInputRequired(result) {
		err = r.enforcer.ExpectFollowUp(r.Ctx, *r.DecidedCall, result.Get("requestState").NonNull())
	} else if ttl, id := startedTask(result); id != "" {
		expires := time.Now().Add(ttl)
		r.enforcer.ExpectTaskResult(r.Ctx, r.Catalog().Engine, *r.DecidedCall, expires)
		err = r.session.filter.tasks.claim(r.Ctx, srv, *r.DecidedCall, id, expires)
	}
	if err != nil {
		return errNotStored
	}
	return nil
}
