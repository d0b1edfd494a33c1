package operator

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/link"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// These are documented where they are defined.
type (
	SignIn  = signin.SignIn
	SignOut = signin.SignOut
	Removal = link.Removal
)

// SignInLifetime is how long a person has to finish a sign-in.
const SignInLifetime = signin.Lifetime

// Logins are a state's sign-ins to servers. Those that are made here belong to `mcpfw login`, and to no subject.
type Logins struct {
	store   *store.Store
	service *signin.Service
}

// OpenLogins opens or creates a state. The keys are those of --token-key.
func OpenLogins(ctx context.Context, state string, keys []string, options StoreOptions) (*Logins, error) {
	parsed, err := tokens.ParseKeys(keys)
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, state, options)
	if err != nil {
		return nil, err
	}
	st.Tokens.UseKeys(parsed)
	return &Logins{st, signin.New(st.Tokens)}, nil
}

// Close waits a little for a refresh that is under way, and closes the state.
func (l *Logins) Close() error { return l.store.Close() }

// Use returns options with which a [NewServer] asks as the person who has signed in.
func (l *Logins) Use(o ServerOptions) ServerOptions {
	o.SignIn, o.Lister.Owner = l.service, signin.Login()
	return o
}

// All returns every sign-in of the state, the subjects' too. It needs no key.
func (l *Logins) All(ctx context.Context) (all []SignIn, err error) {
	for last := (SignIn{}); ; last = all[len(all)-1] {
		page, err := l.service.ListAll(ctx, last, 1000)
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}

// Forget deletes the sign-ins that were made under a server's name or at an address, and returns them. It revokes nothing.
func (l *Logins) Forget(ctx context.Context, nameOrAddress string) (forgotten []SignIn, err error) {
	all, err := l.service.List(ctx, signin.Login())
	for _, s := range all {
		if err == nil && (s.Server == nameOrAddress || s.Address == nameOrAddress) {
			_, err = l.service.Forget(ctx, s.Owner, s.Key)
			forgotten = append(forgotten, s)
		}
	}
	return forgotten, err
}

// ForgetKey deletes all that a lost key has encrypted, for every owner, and returns how many records that was.
func (l *Logins) ForgetKey(ctx context.Context, keyID string) (int, error) {
	return l.store.Tokens.ForgetKey(ctx, keyID)
}

// SignOutSubject ends a subject's sign-in to a server, or to all if that is "". It revokes the tokens of those whose
// server is among the given ones. With an error, it also returns those that it has removed.
func (l *Logins) SignOutSubject(
	ctx context.Context, subject, server string, servers map[string]lang.Server, o ServerOptions,
) ([]Removal, error) {
	registry := link.Registry{Store: l.store, Servers: func() map[string]lang.Server { return servers }, Upstream: l.Use(o)}
	return registry.Remove(ctx, subject, server, lang.Approver{Caller: DefaultApprover})
}

// A Login is the sign-in to one server with `flow: user`.
type Login struct{ client *signin.Client }

// To returns the sign-in to a server. It contacts nothing.
func (l *Logins) To(name string, server lang.Server, o ServerOptions) (Login, error) {
	client, err := upstream.New(name, server, l.Use(o)).OAuth()
	return Login{client}, err
}

// Begin returns the address for the browser, and the function that takes the query with which the browser comes back.
func (l Login) Begin(ctx context.Context, redirectURI string) (string, func(url.Values) (SignIn, error), error) {
	address, pending, err := l.client.Begin(ctx, signin.Login(), signin.Redirect{URI: redirectURI})
	finish := func(query url.Values) (SignIn, error) { return l.client.Finish(ctx, signin.Login(), pending, query) }
	return address, finish, err
}

// RegisteredURI returns the redirect URI with which mcpfw has last registered itself, on whatever port, or "".
func (l Login) RegisteredURI(ctx context.Context, redirectURI string) string {
	return l.client.RegisteredURI(ctx, redirectURI)
}

// SignOut deletes the sign-in, and asks the authorization server to revoke its tokens.
func (l Login) SignOut(ctx context.Context) (SignOut, error) {
	return l.client.SignOut(ctx, signin.Login())
}

// NeedsLogin reports whether an error from listing tools means that the person must sign in.
func NeedsLogin(err error) bool {
	_, needed := errors.AsType[*signin.NeededError](err)
	return needed
}

// LacksKey reports whether an error is for lack of the key that encrypts sign-ins.
func LacksKey(err error) bool { return errors.Is(err, tokens.ErrKey) }

// OffersSignIn reports whether a server without `oauth`, whose listing has failed with that error, needs
// `flow: user`. A server that takes only API keys sends a Bearer challenge too, but it has no OAuth metadata.
func OffersSignIn(ctx context.Context, name string, server lang.Server, o ServerOptions, listErr error) bool {
	refusal, ok := errors.AsType[*upstream.StatusError](listErr)
	if !ok || refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusForbidden {
		return false
	}
	for header := range server.Headers {
		if http.CanonicalHeaderKey(header) == "Authorization" {
			return false // the person has chosen a token, which is wrong
		}
	}
	if params, _ := refusal.Bearer(); params["resource_metadata"] != "" {
		return true
	}
	server.OAuth = &lang.OAuth{Flow: lang.UserSignIn}
	client, err := upstream.New(name, server, o).OAuth()
	return err == nil && client.HasMetadata(ctx)
}
