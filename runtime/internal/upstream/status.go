package upstream

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// StatusError is an HTTP status that came with no JSON-RPC response.
type StatusError struct {
	Status int
	// Challenges are those of the WWW-Authenticate headers. They are the server's words: neither masked nor checked.
	Challenges []oauthex.Challenge
	text       string
}

func (e *StatusError) Error() string { return e.text }

// Bearer returns the parameters of the OAuth challenge, and reports whether there is one.
func (e *StatusError) Bearer() (params map[string]string, ok bool) {
	i := slices.IndexFunc(e.Challenges, func(c oauthex.Challenge) bool { return c.Scheme == "bearer" })
	if i < 0 {
		return nil, false
	}
	return e.Challenges[i].Params, true
}

// A failure is a response that is not 2xx, with its body read.
type failure struct {
	*http.Response
	body    []byte
	message wire.Message // zero unless the body is JSON-RPC
}

func (c *remoteConn) readFailure(ctx context.Context, res *http.Response) failure {
	defer res.Body.Close()
	input := c.input
	input.MaxBytes = min(input.MaxBytes, 1<<20)
	body, _ := input.ReadAll(ctx, res.Body, res.ContentLength)
	m, _ := c.server.parse(ctx, input, body)
	return failure{res, body, m}
}

// saysSessionExpired looks for the specification's 404, or the 400 of servers that follow the TypeScript SDK's examples.
func (f failure) saysSessionExpired(r Request) bool {
	mentionsSession := bytes.Contains(bytes.ToLower(f.body), []byte("session"))
	return f.StatusCode == http.StatusNotFound && f.message.Code() != wire.CodeUnknownMethod ||
		f.StatusCode == http.StatusBadRequest && !f.message.ID().Equal(r.Message.ID()) && mentionsSession
}

// refusal returns the error response in a failure, or else a [StatusError].
func (c *remoteConn) refusal(f failure, r Request) (wire.Message, error) {
	switch f.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		// The gateway's credentials are at fault. If the response were forwarded, the client would blame its own.
	default:
		if m, ok := asResponseTo(r.Message, f.message); ok && m.Result() == nil && f.StatusCode >= 400 {
			return m, nil
		}
	}
	return wire.Message{}, c.statusError(f.Response, f.body)
}

// statusError explains a response that is not what the request needs. Its body may be nil.
func (c *remoteConn) statusError(res *http.Response, body []byte) *StatusError {
	e := &StatusError{Status: res.StatusCode, Challenges: signin.ParseChallenges(res.Header)}
	e.text = strings.TrimSpace(
		fmt.Sprintf("%s answered HTTP %d %s", c.server.shown(res.Request.URL), e.Status, http.StatusText(e.Status)))
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		if reason := refusalReason(e, body); reason != "" {
			e.text += " (" + c.server.mask(reason) + ")"
		}
		e.text += "; " + c.credentialsRemedy(e)
	case e.Status == http.StatusProxyAuthRequired:
		e.text += "; put the proxy's user and password in HTTP_PROXY, or the host in NO_PROXY"
	case e.Status == http.StatusNotFound || e.Status == http.StatusMethodNotAllowed:
		e.text += "; check the path of its `url`, which most often ends in /mcp or /sse"
	case e.Status/100 == 3:
		e.text += c.explainRedirect(res)
	}
	return e
}

// refusalReason returns OAuth's error and error_description. Many servers put them only in the body.
func refusalReason(e *StatusError, body []byte) string {
	params, _ := e.Bearer()
	inBody, _ := jsonval.Parse(wire.TrimByteOrderMark(body), jsonval.Limits{})
	var parts []string
	for _, key := range []string{"error", "error_description"} {
		if text := cmp.Or(params[key], inBody.Get(key).Text()); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}

func (c *remoteConn) credentialsRemedy(e *StatusError) string {
	s := c.server
	params, isOAuth := e.Bearer()
	signIn := fmt.Sprintf("add `oauth: {flow: user}` to the server and run `mcpfw login %s`", s.name)
	switch hasKey := c.header.Get("Authorization") != ""; {
	case s.config.OAuth != nil && params["error"] == "insufficient_scope" && params["scope"] != "":
		return fmt.Sprintf("it wants the scopes %q; check the `scopes` of the server's `oauth`", s.mask(params["scope"]))
	case s.config.UsesFlow(lang.UserSignIn):
		return "it refused the sign-in; check that the account may use it, and sign in again"
	case s.config.OAuth != nil:
		return "it refused the access token; check the server's `oauth`, such as its `scopes` and `resource`"
	case isOAuth && hasKey:
		return "check the token in the server's `headers`, or remove it, " + signIn
	case isOAuth:
		return "it wants a sign-in: " + signIn + ", or give it a token in `headers`"
	case len(e.Challenges) == 0 && e.Status == http.StatusUnauthorized && !hasKey:
		return "check the server's `headers` or, if it wants a sign-in, " + signIn // 2025-03-26 needs no challenge
	}
	return "check the server's `headers`"
}
