// Package login takes a person through a server's sign-in from a terminal: it sends them to their browser, and gets the
// provider's answer on a loopback port or as a pasted address. Start at [Terminal.SignIn].
package login

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// RedirectURI never changes, since registered clients list it. Each server has a path of its own, so that none can pass
// off another's provider as its own and get that provider's code (RFC 9700, 4.4).
func RedirectURI(server string) string { return redirectURIAt("18787", server) }

func redirectURIAt(port, server string) string {
	return "http://127.0.0.1:" + port + "/callback/" + url.PathEscape(server)
}

// A Job says what to sign in to.
type Job struct {
	Name        string
	Server      lang.Server // with `flow: user`
	RedirectURI string      // "" for the default
	Timeout     time.Duration
	Upstream    operator.ServerOptions
}

// SignIn signs the person in. If it fails, an earlier sign-in stays.
func (t *Terminal) SignIn(ctx context.Context, logins *operator.Logins, job Job) (signIn operator.SignIn, err error) {
	login, err := logins.To(job.Name, job.Server, job.Upstream)
	if err != nil {
		return signIn, err
	}
	c, err := job.listen(ctx, login)
	if err != nil {
		return signIn, err
	}
	defer c.close()
	waiting, cancel := context.WithTimeout(ctx, job.Timeout)
	defer cancel()
	address, finish, err := login.Begin(waiting, c.redirectURI)
	if err == nil && job.Server.OAuth.ClientID != "" {
		t.Say("The provider's client must list the redirect URI " + c.redirectURI + ".\n" +
			"If it lists another, give that to `mcpfw login` as --redirect-uri.")
	}
	if err == nil {
		err = t.await(waiting, c, address, func(query url.Values) (err error) {
			signIn, err = finish(query)
			return err
		})
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = errors.New("the sign-in was interrupted")
	case waiting.Err() != nil:
		err = fmt.Errorf("the sign-in was not finished within %s\n"+
			"  hint: if the provider has shown an error, check that its client lists the redirect URI %s\n"+
			"  hint: if your browser is on another machine, use --no-browser", lang.Duration(job.Timeout), c.redirectURI)
	}
	return signIn, err
}

// listen takes another port if the usual one is taken, unless the provider would not send the browser there.
func (job Job) listen(ctx context.Context, login operator.Login) (*callback, error) {
	usual := RedirectURI(job.Name)
	uris := []string{usual}
	if job.RedirectURI != "" {
		uris = []string{job.RedirectURI}
	} else if job.Server.OAuth.ClientID == "" {
		uris = append(uris, login.RegisteredURI(ctx, usual), redirectURIAt("0", job.Name))
	}
	var err error
	for _, uri := range uris {
		var c *callback
		if c, err = listen(uri); err == nil {
			return c, nil
		}
	}
	if errors.Is(err, errPort) {
		err = fmt.Errorf("%w\n  hint: end the other `mcpfw login`, or whatever has the port; or give --redirect-uri with "+
			"another one that the provider's client lists", err)
	}
	return nil, err
}

// Describe says what a sign-in has given.
func Describe(s operator.SignIn) string {
	text := fmt.Sprintf("Signed in to %s at %s", s.Server, s.Address)
	if len(s.Scopes) > 0 {
		text += ", with the scopes: " + strings.Join(s.Scopes, " ")
	}
	if !s.Until.IsZero() {
		text += ". The provider gave no refresh token, so this lasts until " + s.Until.Local().Format(time.DateTime)
	}
	return text + "."
}
