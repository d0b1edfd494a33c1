package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// A Registry lists and removes the sign-ins of subjects, in a gateway or directly in a state. It never touches those of
// `mcpfw login`.
type Registry struct {
	Store    *store.Store
	Servers  func() map[string]lang.Server // returns the current policy's
	Upstream upstream.Options              // with SignIn set
}

// A SignIn is what may be shown of a subject's sign-in.
type SignIn struct {
	Subject string        `json:"subject"`
	Server  string        `json:"server"` // its name in the policy or, if it is gone, its last name
	Issuer  string        `json:"issuer"`
	Scopes  []string      `json:"scopes"`
	Since   time.Time     `json:"since"`
	Until   time.Time     `json:"until,omitzero"`
	Ended   signin.Reason `json:"ended,omitempty"`
}

// MaxLimit is the most sign-ins of one page.
const MaxLimit = 1000

// A Filter selects sign-ins. An empty field selects all.
type Filter struct {
	Subject, Server string
	Cursor          string // the Next of the page before
	Limit           int    // from 1 to MaxLimit
}

// A Page has sign-ins, sorted by subject.
type Page struct {
	SignIns []SignIn `json:"sign_ins"`
	Next    string   `json:"next,omitempty"`
}

// List returns a page of sign-ins. It needs no token key.
func (r *Registry) List(ctx context.Context, f Filter) (p Page, _ error) {
	servers := r.openClients()
	defer servers.close()
	key, subject, _ := strings.Cut(f.Cursor, ":")
	after := signin.SignIn{Owner: signin.Subject(subject), Key: key}
	if f.Subject != "" && f.Subject != subject {
		after = signin.SignIn{Owner: signin.Subject(f.Subject)}
	}
	var cursor string
	for {
		batch, err := r.Upstream.SignIn.ListAll(ctx, after, MaxLimit)
		if err != nil || len(batch) == 0 {
			return p, err
		}
		for _, after = range batch {
			shown, _ := servers.describe(after)
			switch {
			case f.Subject != "" && shown.Subject != f.Subject:
				return p, nil
			case shown.Subject == "" || !servers.fits(f.Server, after):
			case len(p.SignIns) == f.Limit:
				p.Next = cursor
				return p, nil
			default:
				p.SignIns, cursor = append(p.SignIns, shown), after.Key+":"+shown.Subject
			}
		}
	}
}

// Count returns how many subjects have a sign-in, by the name of each server with `flow: user`.
func (r *Registry) Count(ctx context.Context) (map[string]int, error) {
	servers := r.openClients()
	defer servers.close()
	if len(servers.byName) == 0 {
		return nil, nil
	}
	byKey, err := r.Upstream.SignIn.CountSubjects(ctx)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for name, client := range servers.byName {
		counts[name] = byKey[client.Key()]
	}
	return counts, nil
}

// A Removal is a sign-in that was deleted.
type Removal struct {
	SignIn
	NotRevoked string `json:"not_revoked,omitempty"` // why its tokens may still work at the provider
}

// Remove ends a subject's sign-in to a server, or to all if that is "", and those that they have only begun. It has
// their tokens revoked, and records who did it. With an error, it also returns those that it has removed.
func (r *Registry) Remove(ctx context.Context, subject, server string, by lang.Approver) (removed []Removal, _ error) {
	if subject == "" {
		return nil, errors.New("name the subject to sign out")
	}
	ctx = context.WithoutCancel(ctx) // A client that gives up on a slow provider must not leave the rest signed in.
	servers := r.openClients()
	defer servers.close()
	if err := r.dropAttempts(ctx, subject, server); err != nil {
		return nil, err
	}
	all, err := r.Upstream.SignIn.List(ctx, signin.Subject(subject))
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s signin.SignIn) bool { return !servers.fits(server, s) })
	// All providers are asked at once, so that one that hangs delays no other sign-out.
	results, errs := make([]*Removal, len(all)), make([]error, len(all))
	var removing sync.WaitGroup
	for i, s := range all {
		removing.Go(func() { results[i], errs[i] = r.remove(ctx, servers, s, by) })
	}
	removing.Wait()
	for _, result := range results {
		if result != nil {
			removed = append(removed, *result)
		}
	}
	return removed, errors.Join(errs...)
}

// remove returns nil if the sign-in stays, or another has removed it first.
func (r *Registry) remove(ctx context.Context, servers clients, s signin.SignIn, by lang.Approver) (_ *Removal, err error) {
	shown, client := servers.describe(s)
	out := signin.SignOut{Failure: errors.New(string(shown.Ended))}
	if client != nil {
		out, err = client.SignOut(ctx, s.Owner)
	} else {
		out.Found, err = r.Upstream.SignIn.Forget(ctx, s.Owner, s.Key)
	}
	if err != nil || !out.Found {
		return nil, err
	}
	removal := &Removal{SignIn: shown}
	switch {
	case out.Revoked || s.Ended != "":
	case out.Failure != nil:
		removal.NotRevoked = out.Failure.Error()
	default:
		removal.NotRevoked = "the authorization server offers no revocation"
	}
	event := eventOf(audit.SignedOut, s.Owner, shown.Server)
	if by.Subject != shown.Subject {
		event.By, event.BySubject = by.Caller, by.Subject
	}
	if removal.NotRevoked != "" {
		event.Reason = "not revoked: " + removal.NotRevoked
	}
	if err := r.Store.Audit.Append(ctx, event); err != nil {
		return removal, fmt.Errorf("record the sign-out from %s: %w", shown.Server, err)
	}
	return removal, nil
}

func (r *Registry) dropAttempts(ctx context.Context, subject, server string) error {
	attempts, err := r.Store.Tokens.List(ctx, kindAttempt, subject)
	for _, a := range attempts {
		if err == nil && (server == "" || a.Server == server) {
			_, err = r.Store.Tokens.Delete(ctx, a.ID)
		}
	}
	return err
}

func (r *Registry) recordSignIn(ctx context.Context, caller string, s signin.SignIn) error {
	event := eventOf(audit.SignedIn, s.Owner, s.Server)
	event.Caller, event.Reason = caller, "at "+s.Issuer
	if len(s.Scopes) > 0 {
		event.Reason += ", with the scopes " + strings.Join(s.Scopes, " ")
	}
	return r.Store.Audit.Append(ctx, event)
}

func eventOf(state string, owner signin.Owner, server string) audit.Event {
	return audit.Event{Kind: audit.KindSignIn, Time: time.Now(), State: state, Subject: owner.Subject(), Server: server}
}
