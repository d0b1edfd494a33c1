package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// earlyRefreshWait is how long a request waits for a new token while the old one is still good.
const earlyRefreshWait = 2 * time.Second

// signedInToken returns the access token of an owner's sign-in, after refreshing it if it is old or is `refused`.
func (c *Client) signedInToken(ctx context.Context, p Person, refused string) (string, error) {
	owner := p.Owner
	g, err := c.usable(ctx, owner)
	if err != nil {
		return "", err
	}
	if !p.Since.IsZero() && !p.Since.Equal(g.Since) {
		return "", ErrReplaced
	}
	c.Echoes.add(g.Refresh) // A server that is its own authorization server knows that too.
	if g.Access != refused && (g.Refresh == "" || !isPast(g.RenewAt)) {
		return g.Access, nil
	}
	isGood := func() bool { return g.Access != refused && !isPast(g.Expiry) }
	// The refresh outlives the request, since its answer is the only copy of a rotated token.
	done := c.refreshes.DoChan(fmt.Sprintf("%q %q %q", owner.key, g.Access, refused), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout)
		defer cancel()
		return c.refresh(ctx, owner, g, refused)
	})
	var tired <-chan time.Time
	if isGood() {
		tired = time.After(earlyRefreshWait)
	}
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-tired:
			if isGood() {
				return g.Access, nil
			}
		case result := <-done:
			_, isNeeded := errors.AsType[*NeededError](result.Err)
			if result.Err != nil && !isNeeded && isGood() {
				return g.Access, nil
			}
			return result.Val.(string), result.Err
		}
	}
}

// refresh replaces the access token of the grant that was `seen`, unless another process has done so, and returns it.
func (c *Client) refresh(ctx context.Context, owner Owner, seen *grant, refused string) (string, error) {
	limits := c.limitsOf(owner)
	if !limits.refreshes.Allow() {
		if last := limits.failure.Load(); last != nil && *last != nil {
			return "", *last
		}
		return "", errors.New("it keeps refusing the sign-in's new access tokens; try again later")
	}
	var g *grant
	var failure error
	err := c.update(ctx, owner, func(ctx context.Context, current *grant) (*grant, error) {
		g = current
		isRenewed := g != nil && (g.Access != seen.Access || g.Refresh != seen.Refresh || !g.RenewAt.Equal(seen.RenewAt))
		if g.needed() == nil && (!isRenewed || g.Access == refused || isPast(g.Expiry)) {
			failure = c.renew(ctx, g, refused)
			limits.failure.Store(new(failure))
		}
		return g, nil
	})
	if errors.Is(err, tokens.ErrChanged) { // The sign-in was removed meanwhile.
		g, err = c.load(ctx, owner)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("refreshing the sign-in: %w", err)
	case g.needed() != nil:
		return "", g.needed()
	case !g.Since.Equal(seen.Since):
		return "", ErrReplaced
	case failure != nil && isPast(g.Expiry):
		return "", failure
	}
	return g.Access, nil
}

// renew gives a grant new tokens, or ends it. After any other outcome it returns an error, and keeps the refresh token.
func (c *Client) renew(ctx context.Context, g *grant, refused string) error {
	if g.Refresh == "" {
		g.end(Revoked, "")
		return nil
	}
	form := g.withScopes(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}})
	token, err := c.requestToken(ctx, &g.Endpoint, form)
	refusal, isRefusal := errors.AsType[*tokenError](err)
	switch {
	case err == nil:
		g.take(token)
		return nil
	case isRefusal && (refusal.endsGrant() || refusal.isAboutClient() && g.Endpoint.Client.Registered):
		g.end(Revoked, refusal.words)
		return nil
	case g.Access == refused:
		g.Expiry, g.RenewAt = time.Now(), time.Now() // so that no call is sent with it
	case !isPast(g.Expiry):
		g.RenewAt = time.Now().Add(time.Until(g.Expiry) / 2)
	}
	// Servers have many words for a dead refresh token. A sign-in is offered, but this one is kept in case it is not.
	if isRefusal && !refusal.isTemporary() && !refusal.isAboutClient() && refusal.code != "" {
		return &NeededError{Reason: Expired, Detail: refusal.text}
	}
	return fmt.Errorf("refreshing the sign-in: %w", err)
}
