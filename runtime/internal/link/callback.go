package link

import (
	"context"
	"crypto/hmac"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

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

// An attempt is a sign-in that waits for its callback. A subject has at most one for each server.
type attempt struct {
	Ticket  ticket          `json:"ticket"`
	Binding []byte          `json:"binding"` // see [visit.binding]
	Path    string          `json:"path"`    // of the link
	Pending *signin.Pending `json:"pending"`
}

const kindAttempt tokens.Kind = "attempt"

// binding ties an attempt to this browser, to its subject, and to the server as it is now.
func (v *visit) binding(server string) []byte {
	context, _ := v.contextOf(server)
	return v.mac(append([]string{"attempt", v.browser, v.proof.Subject}, context...)...)
}

// keepAttempt stores a sign-in that has begun. It returns the address with a state by which the callback finds it.
func (v *visit) keepAttempt(server string, t ticket, address string, pending *signin.Pending) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	pending.State = v.seal([]byte(t.Subject), pending.Expires, "state", server)
	query := u.Query()
	query.Set("state", pending.State)
	u.RawQuery = query.Encode()
	secret, err := json.Marshal(attempt{t, v.binding(server), v.r.URL.EscapedPath(), pending})
	if err != nil {
		return "", err
	}
	id := tokens.ID{Kind: kindAttempt, Owner: t.Subject, Server: server}
	record := tokens.Record{ID: id, Secret: secret, Expires: pending.Expires}
	return u.String(), v.Registry.Store.Tokens.Put(v.r.Context(), record)
}

// takeAttempt uses up the attempt that a callback answers, also in the wrong browser. Whoever has sent a victim to the
// provider then cannot finish the sign-in even with the victim's code.
func (v *visit) takeAttempt(server, state string) (a attempt, _ error) {
	subject, ok := v.open(state, "state", server)
	if !ok {
		return a, errNotBegunHere
	}
	// It is read before it is taken, so that the callback of an earlier attempt leaves this one waiting.
	store := v.Registry.Store.Tokens
	for _, read := range [...]func(context.Context, tokens.ID) (tokens.Record, error){store.Get, store.Take} {
		record, err := read(v.r.Context(), tokens.ID{Kind: kindAttempt, Owner: string(subject), Server: server})
		if err != nil && !errors.Is(err, tokens.ErrNotFound) {
			return a, err
		}
		if json.Unmarshal(record.Secret, &a) != nil || a.Pending.State != state {
			return a, errNotBegunHere
		}
	}
	if !hmac.Equal(a.Binding, v.binding(server)) {
		v.Log.Warn("a sign-in was cancelled: it came back in another browser, or its proof or server has changed",
			"server", server, "subject", a.Ticket.Subject, "browser_of", v.proof.Subject)
		return a, errNotBegunHere
	}
	return a, nil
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
