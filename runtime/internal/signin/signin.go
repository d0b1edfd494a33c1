// Package signin gets the access tokens that servers with `oauth` need: from a person's sign-in, by token exchange, or
// with the gateway's client credentials.
//
// A process has one [Service], and a [Client] for each server. A request needs [Client.Token], and [Client.Refused] if
// the server rejects that token. A sign-in is [Client.Begin], a visit in a browser, and [Client.Finish].
//
// Of the Go SDK it uses the types, the challenge parser and registration. The rest would turn real providers away:
// the functions that fetch metadata refuse Entra, Atlassian, a trailing slash in `resource`, and a private address that
// the policy names; ExchangeToken insists on both `audience` and `resource`; and the handler in `auth` holds one token,
// and blocks while a person signs in.
//
// No error contains a token or a secret. Each is worded to follow "server NAME: ".
package signin

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// An Owner is whom a sign-in belongs to. The zero value is nobody.
type Owner struct{ key string }

const subjectPrefix = "subject:"

// Login returns the owner of the sign-ins of `mcpfw login`. It differs from every subject.
func Login() Owner { return Owner{"login"} }

// Subject returns the owner of a subject's sign-ins on a shared gateway, or nobody for "".
func Subject(subject string) Owner {
	if subject == "" {
		return Owner{}
	}
	return Owner{subjectPrefix + subject}
}

// Subject returns the owner's subject, or "" if it is none.
func (o Owner) Subject() string {
	if subject, ok := strings.CutPrefix(o.key, subjectPrefix); ok {
		return subject
	}
	return ""
}

// A Person is whom a request is made for. The zero value is nobody.
type Person struct {
	Owner Owner // for `flow: user`
	// Since, if set, names one sign-in of the owner's, so that a later one does not continue what that one began.
	Since time.Time
	// Token is the caller's own verified bearer token, for `flow: exchange`. It is never a key.
	Token  string
	Expiry time.Time // of Token; zero if it is not known
}

// Errors of [Client.Token] for a person whom a flow cannot serve.
var (
	ErrNoOwner = errors.New("each person signs in to it, and this call has no subject; " +
		"send a key from `mcpfw key new` or a token that has a subject, or use `mcpfw login` with `mcpfw serve --stdio`")
	ErrNoCallerToken = errors.New("it gets a token in exchange for the caller's, and this caller has none; " +
		"call over HTTP with a token from the gateway's --oidc-issuer that has a subject, not with a key or on stdio")
)

// ErrReplaced says that the owner has signed in again since the request began.
var ErrReplaced = errors.New("its sign-in has just been replaced by a new one; make the request again")

// A Reason says why a sign-in is needed. Its text may be shown.
type Reason string

// The reasons.
const (
	NotSignedIn Reason = "it needs a sign-in"
	Expired     Reason = "the sign-in has expired"
	Revoked     Reason = "the sign-in is no longer accepted"
	MoreScopes  Reason = "it needs a sign-in with more scopes"
)

// NeededError says that the owner must sign in, and that doing so may help.
type NeededError struct {
	Reason Reason
	Detail string // the missing scopes, or what a server said; it is masked, and may be empty
	// Sent says that the server got the request and refused it. A client must not be made to repeat such a call.
	Sent bool
}

func (e *NeededError) Error() string {
	if e.Detail == "" {
		return string(e.Reason)
	}
	return string(e.Reason) + " (" + e.Detail + ")"
}

// The kinds of records in the store.
const (
	kindSignIn        tokens.Kind = "signin"
	kindRegistration  tokens.Kind = "client"
	kindIssuer        tokens.Kind = "issuer"
	kindRefusedScopes tokens.Kind = "scopes"
)

// A Service keeps the sign-ins of all servers. It is safe for concurrent use.
type Service struct{ store *tokens.Store }

func New(store *tokens.Store) *Service { return &Service{store} }

// A SignIn is what may be shown of a sign-in. Reading it needs no key.
type SignIn struct {
	Owner   Owner     `json:"-"`
	Key     string    `json:"-"`      // the server's [Client.Key]
	Server  string    `json:"server"` // its name at the time, which may have changed
	Address string    `json:"address"`
	Issuer  string    `json:"issuer"`
	Scopes  []string  `json:"scopes,omitempty"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until,omitzero"`  // when it expires, if it cannot be refreshed
	Ended   Reason    `json:"ended,omitempty"` // why it can no longer be used
}

// List returns an owner's sign-ins, those that have ended too.
func (s *Service) List(ctx context.Context, owner Owner) ([]SignIn, error) {
	return signInsOf(s.store.List(ctx, kindSignIn, owner.key))
}

// ListAll returns a page of everyone's sign-ins, by owner. `after` is the last of the page before, or the zero value.
func (s *Service) ListAll(ctx context.Context, after SignIn, limit int) ([]SignIn, error) {
	return signInsOf(s.store.ListAll(ctx, signInID(after.Owner, after.Key), limit))
}

// CountSubjects returns how many subjects have a sign-in, also one that has ended, for each [Client.Key].
func (s *Service) CountSubjects(ctx context.Context) (map[string]int, error) {
	return s.store.Count(ctx, kindSignIn, Login().key)
}

// Forget deletes a sign-in whose server is no longer in the policy. Unlike [Client.SignOut], it revokes nothing.
func (s *Service) Forget(ctx context.Context, owner Owner, key string) (found bool, err error) {
	return s.store.Delete(ctx, signInID(owner, key))
}

func signInID(owner Owner, key string) tokens.ID {
	return tokens.ID{Kind: kindSignIn, Owner: owner.key, Server: key}
}

func signInsOf(records []tokens.Record, err error) ([]SignIn, error) {
	all := make([]SignIn, len(records))
	for i, r := range records {
		_ = json.Unmarshal([]byte(r.Label), &all[i]) // A damaged record is listed too, so that it can be deleted.
		all[i].Owner, all[i].Key = Owner{r.Owner}, r.Server
		if all[i].Ended == "" && isPast(all[i].Until) {
			all[i].Ended = Expired
		}
	}
	return all, err
}
