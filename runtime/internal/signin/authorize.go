package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// Lifetime is how long a person has to finish a sign-in.
const Lifetime = 15 * time.Minute

// A Pending is a sign-in that has begun. Any process on the same state can finish it. Its JSON has secrets, so keep it
// encrypted. It usually has under 1 KB, and may have 20.
type Pending struct {
	State   string    `json:"state"` // comes back in the redirect's query
	Expires time.Time `json:"expires"`
	Attempt attempt   `json:"attempt"`
}

type attempt struct {
	Key         string `json:"key"`
	Owner       string `json:"owner"`
	RedirectURI string `json:"redirect_uri"`
	Verifier    string `json:"verifier"`
	SendsIssuer bool   `json:"sends_issuer,omitzero"`
	Terms       terms  `json:"terms"`
}

// Errors of [Client.Begin] and [Client.Finish].
var (
	ErrTooOften = errors.New("too many sign-ins were begun; try again in a minute")
	// ErrWrongState says that a redirect is not the answer to this sign-in, which may still get its own.
	ErrWrongState = errors.New("the answer belongs to another sign-in")
	errNoFlow     = errors.New("it has no `oauth: {flow: user}`")
	errNoState    = errors.New("each person signs in to it, and this command has no state to keep sign-ins in")
)

// canSignIn returns why the owner can have no sign-in, or nil.
func (c *Client) canSignIn(owner Owner) error {
	switch {
	case c.server.OAuth.Flow != lang.UserSignIn:
		return errNoFlow
	case owner == Owner{}:
		return ErrNoOwner
	case c.service == nil:
		return errNoState
	}
	return nil
}

// Begin starts a sign-in, and returns the address that the owner's browser must visit.
func (c *Client) Begin(ctx context.Context, owner Owner, r Redirect) (address string, p *Pending, err error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	d, scopes, err := c.prepare(ctx, owner)
	if err != nil {
		return "", nil, err
	}
	m := d.provider
	client, err := c.identify(ctx, m, r, scopes)
	if err != nil && d.isGuessed {
		err = fmt.Errorf("it has no OAuth metadata, so it may want a key in `headers` instead of `oauth`: %w", err)
	}
	if err != nil {
		return "", nil, err
	}
	a := attempt{
		Key: c.key, Owner: owner.key, RedirectURI: r.URI, Verifier: oauth2.GenerateVerifier(),
		SendsIssuer: m.AuthorizationResponseIssParameterSupported,
		Terms: terms{
			Issuer: m.Issuer, RevocationURL: m.RevocationEndpoint, Asked: scopes,
			Endpoint: endpoint{URL: m.TokenEndpoint, Client: client, Resource: c.resource(d.resource)},
		},
	}
	p = &Pending{State: rand.Text(), Expires: time.Now().Add(Lifetime), Attempt: a}
	address, err = authorizationURL(m.AuthorizationEndpoint, c.server.OAuth.Audience, p)
	return address, p, err
}

const prepareTimeout = time.Minute

// prepare finds the authorization server, and the scopes to ask of it.
func (c *Client) prepare(ctx context.Context, owner Owner) (d discovery, scopes []string, err error) {
	if err := c.canSignIn(owner); err != nil {
		return d, nil, err
	}
	if !c.limitsOf(owner).begins.Allow() {
		return d, nil, ErrTooOften
	}
	before, err := c.load(ctx, owner)
	if err != nil {
		return d, nil, err
	}
	d, err = c.discover(ctx)
	if err != nil {
		return d, nil, err
	}
	return d, c.scopesToAsk(ctx, owner, d, before), nil
}

// An Ask is what a sign-in asks for, as it may be shown.
type Ask struct {
	Address, Issuer string
	Scopes          []string
}

// Preview returns what [Client.Begin] would ask for now. It stores and registers nothing.
func (c *Client) Preview(ctx context.Context, owner Owner) (Ask, error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	d, scopes, err := c.prepare(ctx, owner)
	if err != nil {
		return Ask{}, err
	}
	return Ask{c.server.Address, c.shown(d.provider.Issuer), scopes}, nil
}

// AskOf returns what a sign-in that has begun asks for.
func (c *Client) AskOf(p *Pending) Ask {
	return Ask{c.server.Address, c.shown(p.Attempt.Terms.Issuer), p.Attempt.Terms.Asked}
}

// authorizationURL replaces the parameters that the endpoint's own query has too, which x/oauth2 would repeat.
func authorizationURL(endpoint, audience string, p *Pending) (string, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return "", err
	}
	a, query := p.Attempt, u.Query()
	for name, value := range map[string]string{
		"response_type": "code", "client_id": a.Terms.Endpoint.Client.ID, "redirect_uri": a.RedirectURI, "state": p.State,
		"code_challenge": oauth2.S256ChallengeFromVerifier(a.Verifier), "code_challenge_method": "S256",
		"scope": strings.Join(a.Terms.Asked, " "), "resource": a.Terms.Endpoint.Resource,
	} {
		query.Del(name)
		if value != "" {
			query.Set(name, value)
		}
	}
	if audience != "" { // Auth0 takes it in place of `resource`.
		query.Set("audience", audience)
	}
	switch {
	case hostOf(u) == "accounts.google.com": // It has no offline_access.
		query.Set("access_type", "offline")
		query.Set("prompt", "consent")
	case slices.Contains(a.Terms.Asked, offlineAccess) && !isEntra(endpoint):
		// OpenID Connect ignores that scope otherwise. Entra does not, and would turn away all who may not consent.
		query.Set("prompt", "consent")
	}
	u.RawQuery, u.Fragment = query.Encode(), ""
	return u.String(), nil
}

// Finish completes a sign-in with the query of the browser's redirect, and stores it in place of any before.
// Its caller must make sure that the browser is the owner's, and that a [Pending] is used once.
func (c *Client) Finish(ctx context.Context, owner Owner, p *Pending, query url.Values) (SignIn, error) {
	if err := c.canSignIn(owner); err != nil {
		return SignIn{}, err
	}
	if err := c.checkAnswer(owner, p, query); err != nil {
		return SignIn{}, err
	}
	a := p.Attempt
	if query.Has("error") || query.Get("code") == "" {
		return SignIn{}, c.denial(ctx, owner, a.Terms, query)
	}
	g := &grant{terms: a.Terms, Since: time.Now(), Scopes: a.Terms.Asked}
	err := c.update(ctx, owner, func(ctx context.Context, before *grant) (*grant, error) {
		token, err := c.requestToken(ctx, &g.Endpoint, g.withScopes(url.Values{
			"grant_type": {"authorization_code"}, "code": {query.Get("code")},
			"redirect_uri": {a.RedirectURI}, "code_verifier": {a.Verifier},
		}))
		if err != nil {
			return nil, err
		}
		g.take(token)
		// The tokens before are not revoked: many servers would end the new ones with them.
		if before != nil && before.Issuer == g.Issuer {
			g.Wanted = before.Wanted
		}
		return g, nil
	})
	if errors.Is(err, tokens.ErrChanged) {
		err = errors.New("the sign-in was removed meanwhile; sign in again")
	}
	// Keycloak refuses offline_access only now, to a person who lacks its role.
	refusal, isRefusal := errors.AsType[*tokenError](err)
	if isRefusal && (refusal.code == "not_allowed" || refusal.code == "invalid_scope") {
		err = fmt.Errorf("%w%s", err, c.dropOfflineAccess(ctx, owner, a.Terms.Asked))
	}
	if err != nil {
		return SignIn{}, err
	}
	return c.describe(owner, g), nil
}

func (c *Client) checkAnswer(owner Owner, p *Pending, query url.Values) error {
	a, issuers := p.Attempt, query["iss"]
	switch {
	case p.State == "" || subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(p.State)) != 1,
		a.Owner != owner.key:
		return ErrWrongState
	case a.Key != c.key:
		return errors.New("the sign-in was begun for another server, or its settings have changed since; sign in again")
	case isPast(p.Expires):
		return fmt.Errorf("the sign-in took longer than %d minutes; sign in again", Lifetime/time.Minute)
	case len(issuers) == 0 && a.SendsIssuer:
		return fmt.Errorf("the answer lacks `iss`, which %s always sends, so it may be another's", c.shown(a.Terms.Issuer))
	case len(issuers) > 1 || len(issuers) == 1 && !isIssuer(a.Terms.Issuer, issuers[0]):
		return fmt.Errorf("the answer is from the issuer %q, not from %q", c.mask(issuers[0]), c.mask(a.Terms.Issuer))
	}
	return nil
}

// denial explains a redirect that has no code.
func (c *Client) denial(ctx context.Context, owner Owner, t terms, query url.Values) error {
	code, description := query.Get("error"), query.Get("error_description")
	text := "the authorization server answered " + cmp.Or(c.words(code, description), "with no code")
	if remedy := resourceRemedy(code, description, t.Endpoint.Resource); remedy != "" {
		return errors.New(text + "; " + remedy)
	}
	if code != "invalid_scope" {
		return errors.New(text)
	}
	// Otherwise a scope that a server once asked for would spoil every sign-in.
	err := c.update(ctx, owner, func(_ context.Context, g *grant) (*grant, error) {
		if g != nil {
			wanted := g.Wanted
			g.Refused, g.Wanted = union(g.Refused, wanted), nil
			if len(without(wanted, g.Scopes)) > 0 { // Try once more with those that were granted before.
				g.Wanted = g.Scopes
			}
		}
		return g, nil
	})
	return errors.Join(fmt.Errorf("%s; the scopes were %q, and `scopes` in the server's `oauth` can name others%s",
		text, c.mask(strings.Join(t.Asked, " ")), c.dropOfflineAccess(ctx, owner, t.Asked)), err)
}
