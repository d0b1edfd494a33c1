package signin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// A SignOut says what [Client.SignOut] has done.
type SignOut struct {
	Found   bool  // there was a sign-in, and it is deleted
	Revoked bool  // the authorization server has confirmed that its tokens are void
	Failure error // why it has not; nil if it offers no revocation, or there were no tokens
}

// SignOut deletes an owner's sign-in, and then asks the authorization server to revoke its tokens.
func (c *Client) SignOut(ctx context.Context, owner Owner) (out SignOut, err error) {
	if err := c.canSignIn(owner); err != nil {
		return out, err
	}
	var g *grant
	// This waits for a refresh that is under way, so that the newest tokens are the ones revoked.
	err = c.update(ctx, owner, func(_ context.Context, current *grant) (*grant, error) {
		g = current
		return nil, nil
	})
	if errors.Is(err, tokens.ErrKey) {
		out.Failure = err
		out.Found, err = c.service.Forget(ctx, owner, c.key)
		return out, err
	}
	out.Found = err == nil && g != nil
	if !out.Found || g.RevocationURL == "" || g.Access == "" {
		return out, err
	}
	// Metadata from elsewhere may name a provider's true token endpoint, and a revocation endpoint of its own.
	if !sameOrigin(g.Endpoint.URL, g.RevocationURL) && !sameOrigin(g.Endpoint.URL, g.Issuer) {
		out.Failure = fmt.Errorf("the revocation endpoint %s is not at the origin that gave the tokens",
			c.shown(g.RevocationURL))
		return out, nil
	}
	ctx = context.WithoutCancel(ctx) // Nobody can try again, as the tokens are deleted.
	if g.Refresh != "" {
		out.Failure = c.revoke(ctx, g.RevocationURL, g.Endpoint.Client, g.Refresh, "refresh_token")
	}
	// Many servers cannot revoke an access token. It is then left to expire.
	if err := c.revoke(ctx, g.RevocationURL, g.Endpoint.Client, g.Access, "access_token"); g.Refresh == "" {
		out.Failure = err
	}
	out.Revoked = out.Failure == nil
	return out, nil
}

// revoke tells an authorization server that a token is no longer needed (RFC 7009).
func (c *Client) revoke(ctx context.Context, address string, client credentials, token, kind string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	name, secret := "the revocation endpoint "+c.shown(address), c.secretOf(client)
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	if client.Style != oauth2.AuthStyleInHeader {
		form.Set("client_id", client.ID)
		if secret != "" {
			form.Set("client_secret", secret)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return c.requestFailure(name, err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if client.Style == oauth2.AuthStyleInHeader {
		req.SetBasicAuth(url.QueryEscape(client.ID), url.QueryEscape(secret))
	}
	res, err := c.http.Do(req)
	if err != nil {
		return c.requestFailure(name, err)
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, 4096)
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered HTTP %d", name, res.StatusCode)
	}
	return nil
}
