package filter

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file gets a person signed in to a server. A client that takes URL elicitations is asked once to open the link,
// and its call goes on when the sign-in is there. Every other case ends with a text that says what to do.

const (
	// signInKey names the link in inputRequests, and its answer in inputResponses.
	signInKey = "mcpfw-sign-in"
	// signInState is the requestState that goes with the link. It grants nothing, so it needs no signature. It looks
	// like a ticket, so that [escapeState] keeps servers from using it.
	signInState = approval.TicketPrefix + "sign-in"
	// signInWait is how long a call waits once its client has accepted the link. Many clients give up after a minute.
	signInWait = 45 * time.Second

	codeURLElicitation = -32042
)

var signInCodes = errorCodes{-31045, http.StatusForbidden, -32045}

var errNotSignedIn = &signin.NeededError{Reason: signin.NotSignedIn}

// withReason adds the words for the audit log to an error that is about the caller's token.
func (r *request) withReason(err error) error {
	needed, isNeeded := errors.AsType[*signin.NeededError](err)
	_, hasNoToken := errors.AsType[*upstream.TokenError](err)
	switch {
	case r.refused && isNeeded:
		return &enforce.NotSentError{Err: err, Reason: "the server refused the token: " + string(needed.Reason)}
	case r.refused:
		return &enforce.NotSentError{Err: err, Reason: "the server refused the token"}
	case isNeeded:
		return &enforce.NotSentError{Err: err, Reason: string(needed.Reason)}
	case hasNoToken || session.LacksToken(err):
		return &enforce.NotSentError{Err: err, Reason: "there is no access token for the caller"}
	}
	return err
}

// A signInStep says how far a request has got with asking for a sign-in.
type signInStep uint8

const (
	notAsked     signInStep = iota
	linkAccepted            // by a stateless client, which has sent the call again
	asked                   // There is nothing more to ask or to wait for.
)

// takeSignInAnswer takes a stateless client's answer out of its call, which is then as it was first sent.
func (r *request) takeSignInAnswer() {
	params := r.Message.Params()
	if !r.Revision.Stateless() || params.Get("requestState").Text() != signInState {
		return
	}
	r.signIn = asked
	if accepts(params.Get("inputResponses").Get(signInKey)) {
		r.signIn = linkAccepted
	}
	r.Message = r.Message.Set(withFollowUpParams(params, nil), "params")
}

func accepts(answer *jsonval.Value) bool { return answer.Get("action").Text() == "accept" }

// requireSignIn serves a call that the policy does not deny, and that was not sent for lack of a sign-in.
// `cause` is the whole error that has `needed` in it.
func (c *call) requireSignIn(needed *signin.NeededError, cause error) {
	r := c.r
	link, step := c.linkToElicit(), r.signIn
	r.signIn = asked
	r.session.ExpectSignIn(c.server, nil)
	signedIn := false
	switch {
	case link == nil || step == asked:
	case step == linkAccepted:
		ctx, stop := r.WhileWaiting()
		defer stop()
		ctx, cancel := context.WithTimeout(ctx, signInWait)
		defer cancel()
		signedIn = r.session.AwaitSignIn(ctx, c.server, cause)
	case r.Revision.Stateless():
		result := backend.InputRequired(signInKey, wire.NewRequest(nil, methodElicit, link), signInState)
		r.client.Finish(Frame{Event: upstream.Event{Message: wire.NewResult(r.Message.ID(), result)}})
		return
	case !r.CanStream:
		r.session.ExpectSignIn(c.server, link.Get("elicitationId"))
		r.client.Reject(&wire.Error{
			Status: http.StatusOK, Code: codeURLElicitation, Message: r.signInText(c.server, needed),
			Data: jsonval.NewObject(jsonval.Field("elicitations", jsonval.NewArray(link))),
		})
		return
	default:
		signedIn = c.elicitSignIn(link, cause)
	}
	if !signedIn {
		r.fail(c.server, cause)
		return
	}
	// The policy and the server's lists may have changed, so the call begins anew.
	c.disconnect()
	r.SnapshotCatalog()
	r.serveRequest()
}

// linkToElicit returns the parameters of a URL elicitation, or nil if the client must be told in words. A follow-up
// request is told in words, since to begin it anew could repeat a call that was sent.
func (c *call) linkToElicit() *jsonval.Value {
	r := c.r
	opensLinks := r.Revision >= wire.LatestSession && r.capabilities().OpensLinks()
	if r.session.Stdio || !opensLinks || c.confirmation != nil || r.continuesCall {
		return nil
	}
	link, err := r.session.filter.options.Link(r.Identity, c.server.Name)
	if err != nil {
		return nil
	}
	return jsonval.NewObject(
		jsonval.TextField("mode", "url"), jsonval.Field("elicitationId", newQuestionID()), jsonval.TextField("url", link),
		jsonval.TextField("message", "mcpfw: sign in to the server "+c.server.Name+", so that your calls can reach it."))
}

// elicitSignIn asks a client in a session to open the link, and reports whether the sign-in has come in time.
func (c *call) elicitSignIn(link *jsonval.Value, cause error) (signedIn bool) {
	r, id := c.r, link.Get("elicitationId")
	waiting, stop := r.WhileWaiting()
	defer stop()
	ctx, cancel := context.WithTimeout(waiting, backend.InputTimeout)
	defer cancel()
	done := make(chan bool)
	go func() {
		signedIn := r.session.AwaitSignIn(ctx, c.server, cause)
		cancel() // This withdraws an open question, as when the person has used another call's link.
		done <- signedIn
	}()
	request := wire.NewRequest(newQuestionID(), methodElicit, link)
	response, _ := r.ask(ctx, Frame{Event: upstream.Event{Message: request}}) // A failure is no answer.
	if !accepts(response.Result()) {
		cancel()
		return <-done
	}
	defer time.AfterFunc(signInWait, cancel).Stop()
	if signedIn = <-done; signedIn {
		_ = r.client.Send(Frame{Event: upstream.Event{Message: session.ElicitationComplete(id)}}) // It may have left.
	} else {
		r.session.ExpectSignIn(c.server, id)
	}
	return signedIn
}

// serveSignInTool serves [backend.SignInTool]. No server gets the call, so it is not decided or recorded.
func (c *call) serveSignInTool() {
	r := c.r
	err := r.session.WithLink(r.Ctx, c.server, func(l *session.Link) error {
		_, err := l.FreshTools(r.Ctx, r.Revision, relistAfter)
		return err
	})
	if needed, ok := errors.AsType[*signin.NeededError](err); ok {
		c.requireSignIn(needed, err)
	} else if err != nil {
		r.fail(c.server, err)
	} else {
		text := "The user is signed in to the server " + c.server.Name + ", and its tools are now listed. " +
			"If this client does not show them, the user must reconnect it."
		r.respond(backend.Response{Result: jsonval.NewObject(jsonval.Field("content", textContent(text)))})
	}
}

// refuseForSignIn finishes a request with the words that say how to sign in.
func (r *request) refuseForSignIn(srv *catalog.Server, cause *signin.NeededError) {
	if cause.Sent && cause.Detail != "" {
		srv.Warn("a token was refused", "subject", r.Identity.Subject, "error", cause)
	}
	r.session.ExpectSignIn(srv, nil)
	r.client.Finish(Frame{Event: refusal(r, signInCodes, r.signInText(srv, cause), nil, nil)})
}

// signInText leaves out the cause's detail, which may have a server's words. The model would take them for the gateway's.
func (r *request) signInText(srv *catalog.Server, cause *signin.NeededError) string {
	options, outcome := &r.session.filter.options, "The request was not run"
	if r.refused {
		outcome = "The server got the request and refused it, and the gateway has not repeated it"
	} else if r.continuesCall {
		outcome = "The server has begun the call, and may have done part of it, but has not got the input that it asked for"
	}
	text := fmt.Sprintf("firewall sign-in: server %s: %s. %s. ", srv.Name, cause.Reason, outcome)
	if r.session.Stdio {
		return text + "Ask the user to run `" + options.LoginCommand(srv.Name) + "` in their own terminal, and then try again."
	}
	link, err := options.Link(r.Identity, srv.Name)
	if err != nil {
		return fmt.Sprintf("%sThere is no link: %v.", text, err)
	}
	return text + "Show the user this link to open in their browser, and try again once they have signed in: " + link
}

// capabilities returns what the request's client has declared.
func (r *request) capabilities() session.Capabilities {
	if r.Revision.Stateless() {
		return session.CapabilitiesOf(r.Message.Meta(wire.MetaCapabilities))
	}
	return r.session.ClientCapabilities()
}

func (c *call) isSignInTool() bool {
	return c.isTool() && c.message.Name() == backend.SignInTool && backend.HasSignInTool(c.r.Request, c.server)
}
