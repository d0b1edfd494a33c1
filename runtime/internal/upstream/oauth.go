package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
)

// OAuth returns the server's OAuth client, through which a person signs in and out. It does no I/O.
func (s *Server) OAuth() (*signin.Client, error) {
	if client := s.oauth.Load(); client != nil {
		return client, nil
	}
	if s.config.OAuth == nil {
		return nil, errors.New("it has no `oauth`")
	}
	remote, err := s.newRemote(ConnOptions{})
	if err != nil {
		return nil, err
	}
	x, o := expander{server: s}, *s.config.OAuth
	expand := func(text string) string { return strings.TrimSpace(x.expand(text)) }
	o.TokenURL, o.ClientID, o.ClientSecret = expand(o.TokenURL), expand(o.ClientID), expand(o.ClientSecret)
	o.Audience, o.Scopes = expand(o.Audience), nil
	for _, scope := range s.config.OAuth.Scopes {
		o.Scopes = append(o.Scopes, strings.Fields(x.expand(scope))...)
	}
	if o.Resource != nil {
		o.Resource = new(expand(*o.Resource))
	}
	if x.err != nil {
		return nil, x.err
	}
	client, err := s.options.SignIn.Client(signin.Server{
		Name: s.name, URL: remote.url, Address: s.shown(remote.url), OAuth: o, Header: remote.header, Transport: s.http,
		Mask: s.mask, Explain: func(err error) string { return cmp.Or(s.explainTLS(err), err.Error()) },
	})
	if err != nil {
		return nil, err
	}
	s.oauth.CompareAndSwap(nil, client)
	return s.oauth.Load(), nil
}

// hasPersonalToken reports whether each person's requests have a token of their own.
func (s *Server) hasPersonalToken() bool {
	return s.config.UsesFlow(lang.UserSignIn) || s.config.UsesFlow(lang.TokenExchange)
}

// lister returns the [ConnOptions.Person] of [Server.Catalog], or nil if [Options.Lister] has nothing for the flow.
func (s *Server) lister() func(context.Context) signin.Person {
	p := s.options.Lister
	if p == (signin.Person{}) || s.config.UsesFlow(lang.TokenExchange) && p.Token == "" {
		return nil
	}
	return func(context.Context) signin.Person { return p }
}

// listAsGateway lists the tools of a server with `flow: exchange` that has refused a request without a token. As there
// is no caller, it uses the gateway's own token, which many identity providers give to the same client.
func (s *Server) listAsGateway(ctx context.Context, form lang.Form, revision string) (*Catalog, error) {
	config := s.config
	config.OAuth = new(*config.OAuth)
	config.OAuth.Flow = lang.ClientCredentials
	own := New(s.name, config, s.options)
	defer own.Close()
	catalog, err := own.List(ctx, form, revision)
	if err != nil {
		return nil, fmt.Errorf("it has `flow: exchange`, so give `mcpfw pin` a caller's token in MCPFW_CALLER_TOKEN; "+
			"it lists no tools without a token, and with client credentials: %w", err)
	}
	return catalog, nil
}

// Authorize gets the token for a person's next request, if each has their own, and sends the server nothing.
// It returns a [TokenError].
func (s *Server) Authorize(ctx context.Context, p signin.Person) error {
	if !s.hasPersonalToken() {
		return nil
	}
	_, err := s.token(ctx, p)
	return err
}

// A TokenError says that a request was not sent, for lack of an access token. It may wrap a [signin.NeededError].
type TokenError struct{ error }

func (e *TokenError) Unwrap() error { return e.error }

func (s *Server) token(ctx context.Context, p signin.Person) (string, error) {
	client, err := s.OAuth()
	if err != nil {
		return "", &TokenError{err}
	}
	token, err := client.Token(ctx, p)
	if err != nil {
		return "", &TokenError{err}
	}
	return token, nil
}

// A RefusedError says that the server got a request and refused a person's token. It may wrap a [signin.NeededError].
type RefusedError struct{ error }

func (e *RefusedError) Unwrap() error { return e.error }

// send makes an HTTP request with the token that it needs. If the server refuses that and there is another, it retries
// once, unless the request is a tool call.
func (c *remoteConn) send(ctx context.Context, method string, r Request) (*http.Response, error) {
	s := c.server
	if s.config.OAuth == nil || s.hasPersonalToken() && c.person == nil {
		return c.sendWith(ctx, method, r, "")
	}
	var p signin.Person
	if c.person != nil {
		p = c.person(ctx)
	}
	for renewed := false; ; renewed = true {
		token, err := s.token(ctx, p)
		if err != nil {
			return nil, err
		}
		res, err := c.sendWith(ctx, method, r, token)
		if err != nil || method == http.MethodDelete {
			return res, err
		}
		client := s.oauth.Load()
		if res.StatusCode != http.StatusUnauthorized {
			client.Accepted(p, token)
		}
		if res.StatusCode != http.StatusUnauthorized && res.StatusCode != http.StatusForbidden {
			return res, nil
		}
		// Some servers refuse a stream whatever the token, which must not end a sign-in that works for calls.
		isStream := r.Message.Method() == lang.Listen ||
			method == http.MethodGet && s.httpTransport.Load() == streamableTransport
		if isStream && !client.CanRefresh(ctx, p) {
			return res, nil
		}
		hasAnother, err := client.Refused(ctx, p, token, res, renewed)
		isCall := r.Message.Method() == lang.ToolsCall
		if hasAnother && isCall && s.config.UsesFlow(lang.UserSignIn) {
			err = fmt.Errorf("it answered HTTP %d, as the access token was no longer good; the sign-in has a new one now, "+
				"and the call was not repeated", res.StatusCode)
		}
		if err == nil && (!hasAnother || isCall || renewed) {
			return res, nil
		}
		_ = res.Body.Close()
		if err != nil {
			return nil, &RefusedError{err}
		}
	}
}

// hideEchoes replaces the tokens that a server quotes.
func (s *Server) hideEchoes(text string) string {
	if client := s.oauth.Load(); client != nil {
		return client.Echoes.Hide(text)
	}
	return text
}

// hideTokens does so in a message, in names as well as in values.
func (s *Server) hideTokens(v *jsonval.Value) *jsonval.Value {
	client := s.oauth.Load()
	if client == nil {
		return v
	}
	if v.Kind() == jsonval.String {
		if text := client.Echoes.Hide(v.Text()); text != v.Text() {
			return jsonval.NewString(text)
		}
		return v
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		return jsonval.Member{Key: client.Echoes.Hide(m.Key), Value: s.hideTokens(m.Value)}
	})
}
