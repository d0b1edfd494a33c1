package signin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang"
)

const (
	accessTokenType = "urn:ietf:params:oauth:token-type:access_token"
	// maxExchangeAge is how long an exchanged token is used at most, so that the provider's later refusal takes effect.
	maxExchangeAge = 15 * time.Minute
)

// ownToken returns the token of the gateway's client credentials.
func (c *Client) ownToken(ctx context.Context) (string, error) {
	return c.cacheFor(Person{}).get(ctx, func() (timedToken, error) {
		return c.requestConfigured(ctx, url.Values{"grant_type": {"client_credentials"}})
	})
}

// exchangedToken returns a token in exchange for the caller's (RFC 8693).
func (c *Client) exchangedToken(ctx context.Context, p Person) (string, error) {
	switch {
	case p.Token == "":
		return "", ErrNoCallerToken
	case isPast(p.Expiry):
		return "", errors.New("it gets a token in exchange for the caller's, which has expired; call again with a new one")
	}
	return c.cacheFor(p).get(ctx, func() (timedToken, error) {
		form := url.Values{
			"grant_type": {oauthex.GrantTypeTokenExchange}, "requested_token_type": {accessTokenType},
			"subject_token": {p.Token}, "subject_token_type": {accessTokenType},
		}
		t, err := c.requestConfigured(ctx, form)
		if err == nil && strings.Contains(t.value, p.Token) {
			return timedToken{}, errors.New("`token_url` gave the caller's own token back, which never goes to a server")
		}
		for _, limit := range []time.Time{time.Now().Add(maxExchangeAge), p.Expiry} {
			if t.until.IsZero() || !limit.IsZero() && limit.Before(t.until) {
				t.until = limit
			}
		}
		return t, err
	})
}

// requestConfigured asks `token_url` for a token.
func (c *Client) requestConfigured(ctx context.Context, form url.Values) (timedToken, error) {
	o := c.server.OAuth
	if len(o.Scopes) > 0 {
		form.Set("scope", strings.Join(o.Scopes, " "))
	}
	if o.Audience != "" {
		form.Set("audience", o.Audience)
	}
	client := credentials{ID: o.ClientID, Style: oauth2.AuthStyle(c.style.Load())}
	e := endpoint{URL: o.TokenURL, Client: client, Resource: c.resource("")}
	token, err := c.requestToken(ctx, &e, form)
	if err != nil {
		return timedToken{}, fmt.Errorf("getting its access token: %w", err)
	}
	c.style.Store(int32(e.Client.Style))
	return timedToken{token.AccessToken, renewalTime(token.Expiry)}, nil
}

type timedToken struct {
	value string
	until time.Time // zero for ever
}

// A cachedToken is the gateway's own token, or the one for a caller's. It is kept in memory only.
type cachedToken struct {
	token atomic.Pointer[timedToken]

	once     sync.Once
	fetching chan struct{} // a lock for the fields below; it is a channel so that a waiter can give up
	failures *rate.Limiter
	failure  error
}

func (c *Client) cacheFor(p Person) *cachedToken {
	if c.server.OAuth.Flow != lang.TokenExchange {
		p = Person{}
	}
	return c.cached.Get(sha256.Sum256([]byte(p.Token)))
}

func (t *cachedToken) current() string {
	if token := t.token.Load(); token != nil && !isPast(token.until) {
		return token.value
	}
	return ""
}

func (t *cachedToken) get(ctx context.Context, fetch func() (timedToken, error)) (string, error) {
	if token := t.current(); token != "" {
		return token, nil
	}
	t.once.Do(func() { t.fetching, t.failures = make(chan struct{}, 1), newLimiter() })
	select {
	case t.fetching <- struct{}{}:
		defer func() { <-t.fetching }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if token := t.current(); token != "" {
		return token, nil
	}
	if t.failures.Tokens() < 1 {
		return "", t.failure
	}
	token, err := fetch()
	if err != nil {
		if ctx.Err() == nil {
			t.failures.Allow()
			t.failure = err
		}
		return "", err
	}
	t.token.Store(&token)
	return token.value, nil
}

func (t *cachedToken) drop(refused string) {
	if token := t.token.Load(); token != nil && token.value == refused {
		t.token.CompareAndSwap(token, nil)
	}
}
