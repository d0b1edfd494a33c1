package link

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
)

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
	address, err = v.keepAttempt(name, t, address, pending)
	if err != nil {
		return err
	}
	return v.continueAs(v.proof, address) // The proof is renewed, so that it lasts until the callback.
}
