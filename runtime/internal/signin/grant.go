package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// terms are fixed when a sign-in begins, so that its tokens go only to the authorization server that gave them.
type terms struct {
	Issuer        string   `json:"issuer"`
	Endpoint      endpoint `json:"endpoint"`
	RevocationURL string   `json:"revocation_url,omitempty"`
	Asked         []string `json:"asked,omitempty"` // scopes
}

// withScopes adds the scopes to a token request for Entra, which may otherwise refuse it (AADSTS90009). Other
// providers need none, and may refuse those that they have not granted.
func (t terms) withScopes(form url.Values) url.Values {
	if isEntra(t.Endpoint.URL) && len(t.Asked) > 0 {
		form.Set("scope", strings.Join(t.Asked, " "))
	}
	return form
}

// A grant is a sign-in as it is stored. One that has ended has no tokens, and is kept for its reason and its scopes.
type grant struct {
	terms
	Since   time.Time `json:"since"`
	Access  string    `json:"access,omitempty"`
	Refresh string    `json:"refresh,omitempty"`
	Expiry  time.Time `json:"expiry,omitzero"`   // of Access
	RenewAt time.Time `json:"renew_at,omitzero"` // before Expiry
	Scopes  []string  `json:"scopes,omitempty"`
	Wanted  []string  `json:"wanted,omitempty"`  // the scopes of step-up, which later sign-ins ask for
	Refused []string  `json:"refused,omitempty"` // those of step-up that the provider has refused
	Ended   Reason    `json:"ended,omitempty"`
	Detail  string    `json:"detail,omitempty"` // of Ended
}

// endedLifetime is how long a sign-in is kept after its end.
const endedLifetime = 30 * 24 * time.Hour

func (g *grant) take(token *oauth2.Token) {
	g.Access, g.Refresh = token.AccessToken, cmp.Or(token.RefreshToken, g.Refresh)
	g.Expiry, g.RenewAt = token.Expiry, renewalTime(token.Expiry)
	if granted, _ := token.Extra("scope").(string); granted != "" {
		g.Scopes = union(strings.Split(granted, ",")) // GitHub and Slack use commas.
	}
}

func (g *grant) end(reason Reason, detail string) {
	g.Access, g.Refresh, g.Endpoint.Client.Secret, g.Ended, g.Detail = "", "", "", reason, detail
}

// needed returns a [NeededError] if the grant gives no more tokens. The grant may be nil.
func (g *grant) needed() error {
	switch {
	case g == nil:
		return &NeededError{Reason: NotSignedIn}
	case g.Ended != "":
		return &NeededError{Reason: g.Ended, Detail: g.Detail}
	case g.Refresh == "" && isPast(g.Expiry):
		return &NeededError{Reason: Expired}
	}
	return nil
}

// load returns an owner's grant, or nil. It reads the state each time, so that all processes see a sign-out at once.
func (c *Client) load(ctx context.Context, owner Owner) (*grant, error) {
	record, err := c.service.store.Get(ctx, signInID(owner, c.key))
	if errors.Is(err, tokens.ErrNotFound) || errors.Is(err, tokens.ErrDamaged) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the sign-in: %w", err)
	}
	return grantIn(&record), nil
}

// usable returns an owner's grant, or a [NeededError].
func (c *Client) usable(ctx context.Context, owner Owner) (*grant, error) {
	if err := c.canSignIn(owner); err != nil {
		return nil, err
	}
	g, err := c.load(ctx, owner)
	if err != nil {
		return nil, err
	}
	return g, g.needed()
}

// Since returns when an owner signed in, which tells their sign-ins apart, or a [NeededError]. It contacts no server.
func (c *Client) Since(ctx context.Context, owner Owner) (time.Time, error) {
	g, err := c.usable(ctx, owner)
	if err != nil {
		return time.Time{}, err
	}
	return g.Since, nil
}

func grantIn(record *tokens.Record) *grant {
	var g grant
	if record == nil || json.Unmarshal(record.Secret, &g) != nil {
		return nil
	}
	return &g
}

// update changes an owner's grant while no other process does. See [tokens.Store.Update].
func (c *Client) update(ctx context.Context, owner Owner, change func(context.Context, *grant) (*grant, error)) error {
	changeRecord := func(ctx context.Context, old *tokens.Record) (*tokens.Record, error) {
		g, err := change(ctx, grantIn(old))
		if err != nil || g == nil {
			return nil, err
		}
		secret, secretErr := json.Marshal(g)
		label, labelErr := json.Marshal(c.describe(owner, g))
		record := &tokens.Record{Secret: secret, Label: string(label)}
		if g.Ended != "" {
			record.Expires = time.Now().Add(endedLifetime)
		} else if g.Refresh == "" && !g.Expiry.IsZero() {
			record.Expires = g.Expiry.Add(endedLifetime)
		}
		return record, cmp.Or(secretErr, labelErr)
	}
	_, err := c.service.store.Update(ctx, signInID(owner, c.key), changeRecord)
	return err
}

func (c *Client) describe(owner Owner, g *grant) SignIn {
	s := SignIn{
		Owner: owner, Key: c.key, Server: c.server.Name, Address: c.server.Address,
		Issuer: c.shown(g.Issuer), Scopes: g.Scopes, Since: g.Since, Ended: g.Ended,
	}
	if g.Refresh == "" {
		s.Until = g.Expiry
	}
	return s
}

// CanRefresh reports whether a person's token can be replaced without their help.
func (c *Client) CanRefresh(ctx context.Context, p Person) bool {
	if c.server.OAuth.Flow != lang.UserSignIn {
		return true
	}
	g, err := c.usable(ctx, p.Owner)
	return err == nil && g.Refresh != ""
}
