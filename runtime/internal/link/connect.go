package link

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// Each server has its own callback and client document, so that one server's provider cannot get another's code.
const (
	callbackName = "callback"
	documentName = "client.json"
)

func redirectFor(origin *url.URL, server string) signin.Redirect {
	r := signin.Redirect{URI: origin.String() + pathOf(server, callbackName)}
	if origin.Scheme == "https" {
		r.Document = origin.String() + pathOf(server, documentName)
	}
	return r
}

func (s *Service) serveDocument(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("server")
	origin, err := s.origin()
	if _, exists := s.contextOf(name); err != nil || !exists || origin.Scheme != "https" {
		reply.Error(w, r, http.StatusNotFound,
			"there is no such client document; it needs a server with `oauth: {flow: user}`, and an https --public-url")
		return
	}
	reply.Encoded(w, http.StatusOK, signin.ClientDocument(redirectFor(origin, name)))
}

// A consent is what a person agrees to before they are sent to the authorization server.
type consent struct {
	signin.Ask
	Name, Caller string
}

// Digest comes back with the form, so that nothing is asked for that the page did not show.
func (c consent) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", c.Ask)))
}

var errEnded = reply.Errorf(http.StatusGone, "this link has expired or is not whole, or its server or caller has changed; "+
	"use the tool again, and your client gets a new link")

// serveLink first has the browser prove that it is the link's subject, and then asks for consent.
func (v *visit) serveLink() error {
	name := v.r.PathValue("server")
	t, ok := v.readTicket(name, v.r.PathValue("ticket"))
	if !ok {
		return errEnded
	}
	var problem error
	if v.r.Method == http.MethodPost {
		problem = v.submit("begin", func() error { return v.begin(name, t) })
		if problem == nil {
			return nil
		}
	}
	p := page{Title: "Sign in to " + name}
	if v.proof.Subject != t.Subject {
		if v.proof.Subject != "" && problem == nil {
			problem = errOtherSubject
		}
		return v.show(v.askForProof(p, !t.ByToken, !strings.HasPrefix(t.Subject, lang.KeySubjectPrefix)), problem)
	}
	if problem != nil {
		p.Back = v.r.URL.EscapedPath()
		return v.show(p, problem)
	}
	client, err := v.client(name)
	if err != nil {
		return err
	}
	ask, err := client.Preview(v.r.Context(), signin.Subject(t.Subject))
	if err != nil {
		p.Back = v.r.URL.EscapedPath()
		return v.show(p, v.failure(name, err))
	}
	p.Consent = &consent{ask, name, t.Caller}
	return v.show(p, nil)
}

var errOtherSubject = reply.Errorf(http.StatusForbidden,
	"this link was made for someone else; if it was sent to you, close this page")

func (v *visit) client(name string) (*signin.Client, error) {
	server := v.Catalog().Server(name)
	if server == nil {
		return nil, errEnded
	}
	client, err := server.Upstream.OAuth()
	if err != nil {
		return nil, v.failure(name, err)
	}
	return client, nil
}

// failure makes an error of package signin fit to show. The operator learns of it too, since the remedy is often theirs.
func (v *visit) failure(server string, err error) error {
	status := http.StatusBadGateway
	if errors.Is(err, signin.ErrTooOften) {
		status = http.StatusTooManyRequests
	} else {
		v.Log.Warn("a sign-in failed", "server", server, "subject", v.proof.Subject, "error", err)
	}
	return reply.Errorf(status, "server %s: %w", server, err)
}

// An attempt is a sign-in that waits for its callback. A subject has at most one for each server.
type attempt struct {
	Ticket  ticket          `json:"ticket"`
	Binding string          `json:"binding"` // see [visit.binding]
	Path    string          `json:"path"`    // of the link
	Pending *signin.Pending `json:"pending"`
}

const kindAttempt tokens.Kind = "attempt"

// binding ties an attempt to this browser, to the server as it is now, and to the state of its callback.
func (v *visit) binding(server, state string) string {
	context, _ := v.contextOf(server)
	return hex.EncodeToString(v.mac(append([]string{"attempt", v.browser, state}, context...)...))
}

func (v *visit) attemptID(server string) tokens.ID {
	return tokens.ID{Kind: kindAttempt, Owner: v.proof.Subject, Server: server}
}

// begin sends the link's subject to the authorization server.
func (v *visit) begin(name string, t ticket) error {
	if v.proof.Subject != t.Subject {
		return errOtherSubject
	}
	client, err := v.client(name)
	if err != nil {
		return err
	}
	address, pending, err := client.Begin(v.r.Context(), signin.Subject(t.Subject), redirectFor(v.origin, name))
	if err != nil {
		return v.failure(name, err)
	}
	if v.r.PostForm.Get("shown") != (consent{Ask: client.AskOf(pending)}).Digest() {
		return reply.Errorf(http.StatusConflict, "the server now asks for something other than what the page showed")
	}
	secret, err := json.Marshal(attempt{t, v.binding(name, pending.State), v.r.URL.EscapedPath(), pending})
	if err != nil {
		return err
	}
	record := tokens.Record{ID: v.attemptID(name), Secret: secret, Expires: pending.Expires}
	if err := v.Registry.Store.Tokens.Put(v.r.Context(), record); err != nil {
		return err
	}
	return v.redirect(address)
}

// finish serves the callback. Nothing of its query is used or shown unless this browser began the sign-in.
func (v *visit) finish() error {
	name, query := v.r.PathValue("server"), v.r.URL.Query()
	a, err := v.takeAttempt(name, query.Get("state"))
	if err != nil {
		return err
	}
	if !v.Gate.HasAgent(a.Ticket.Caller, a.Ticket.Subject, a.Ticket.ByToken) {
		return errEnded
	}
	client, err := v.client(name)
	if err != nil {
		return err
	}
	// The code can be used only once, so a browser that leaves now must not cut this short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.r.Context()), time.Minute)
	defer cancel()
	owner := signin.Subject(a.Ticket.Subject)
	made, err := client.Finish(ctx, owner, a.Pending, query)
	if err != nil {
		return v.show(page{Title: "Not signed in to " + name, Back: a.Path}, v.failure(name, err))
	}
	if err := v.Registry.recordSignIn(ctx, a.Ticket.Caller, made); err != nil {
		_, undoErr := client.SignOut(ctx, owner) // No sign-in is kept without its event.
		return errors.Join(err, undoErr)
	}
	return v.redirect(Path + "?" + url.Values{"done": {name}}.Encode())
}

// takeAttempt uses up the attempt that a callback answers. A callback that fits none leaves the real one waiting.
func (v *visit) takeAttempt(server, state string) (a attempt, _ error) {
	if v.proof.Subject == "" {
		return a, errNotBegunHere
	}
	store := v.Registry.Store.Tokens
	for _, read := range [...]func(context.Context, tokens.ID) (tokens.Record, error){store.Get, store.Take} {
		record, err := read(v.r.Context(), v.attemptID(server))
		if err != nil && !errors.Is(err, tokens.ErrNotFound) {
			return a, err
		}
		if json.Unmarshal(record.Secret, &a) != nil || !hmac.Equal([]byte(a.Binding), []byte(v.binding(server, state))) {
			return a, errNotBegunHere
		}
	}
	return a, nil
}
