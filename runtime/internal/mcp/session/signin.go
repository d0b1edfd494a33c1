package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A sign-in begins and ends outside the session, perhaps in another process. So each request looks it up in the state,
// and the pool does so between requests, for the sessions that are in use.

const (
	pollSignIn = 30 * time.Second
	// For this long after a sign-in was asked for, the pool looks for it each second.
	expectSignIn = 10 * time.Minute
	// maxElicitations limits the links whose completion a client is still to be told of, for each server.
	maxElicitations = 8
)

// A signInID tells one sign-in from any other. The zero value means none.
type signInID struct {
	owner signin.Owner
	since int64
}

// A signInWatch is what a session knows of its person's sign-in to one server. It is guarded by Session.mu.
type signInWatch struct {
	current      signInID
	changed      chan struct{} // closed, and replaced, when current changes
	checked      time.Time     // when the lookup that found current began
	asked        time.Time
	elicitations []*jsonval.Value
}

// LacksToken reports whether a request failed because there is no token for its caller.
func LacksToken(err error) bool {
	_, needed := errors.AsType[*signin.NeededError](err)
	return needed || errors.Is(err, signin.ErrNoOwner) || errors.Is(err, signin.ErrNoCallerToken)
}

// refusesSignIn reports whether a server has refused a token that a refresh cannot mend. Trying again would only
// refresh it again.
func refusesSignIn(err error) bool {
	needed, ok := errors.AsType[*signin.NeededError](err)
	return ok && needed.Sent
}

// currentSignIn looks up the sign-in that a request goes by. It fails if the server needs one, and there is none.
func (s *Session) currentSignIn(ctx context.Context, srv *catalog.Server) (id signInID, err error) {
	if !srv.SignsIn() {
		return id, nil
	}
	return lookUpSignIn(ctx, srv, s.personFor(ctx).Owner, s)
}

// lookUpSignIn reads an owner's sign-in from the state, and tells sessions of that owner what it finds.
func lookUpSignIn(ctx context.Context, srv *catalog.Server, owner signin.Owner, tell ...*Session) (id signInID, err error) {
	client, err := srv.Upstream.OAuth()
	if err != nil {
		return id, err
	}
	began := time.Now()
	since, err := client.Since(ctx, owner)
	if err == nil {
		id = signInID{owner, since.UnixNano()}
	} else if !LacksToken(err) {
		return id, err
	}
	for _, s := range tell {
		s.noteSignIn(srv, id, began)
	}
	return id, err
}

// A signInError says which sign-in has given no good token, so that [Session.AwaitSignIn] waits for another.
type signInError struct {
	error
	signIn signInID
}

func (e *signInError) Unwrap() error { return e.error }

// withSignIn adds the link's sign-in to an error that is about its token.
func (l *Link) withSignIn(err error) error {
	if LacksToken(err) {
		return &signInError{err, l.signIn}
	}
	return err
}

// person returns whose token goes with a request on the link. It is never that of a later sign-in.
func (l *Link) person(ctx context.Context) signin.Person {
	if l.signIn != (signInID{}) {
		return signin.Person{Owner: l.signIn.owner, Since: time.Unix(0, l.signIn.since)}
	}
	return l.session.personFor(ctx)
}

// Authorize gets the token for a request, so that a call that cannot have one is not decided as if it were sent.
func (l *Link) Authorize(ctx context.Context) error {
	if !l.Server.Upstream.Personal() {
		return nil
	}
	return l.Server.Upstream.Authorize(ctx, l.person(ctx))
}

// noteSignIn retires the link of an earlier sign-in, and tells the client what has changed.
func (s *Session) noteSignIn(srv *catalog.Server, id signInID, checked time.Time) {
	s.mu.Lock()
	w := s.signIns[srv.Name]
	if w == nil {
		w = &signInWatch{current: id, changed: make(chan struct{})}
		s.signIns[srv.Name] = w
	}
	isNews := id != w.current && !checked.Before(w.checked)
	if checked.After(w.checked) {
		w.checked = checked
	}
	if !isNews {
		s.mu.Unlock()
		return
	}
	if l := s.links[srv.Name]; l != nil && l.signIn != id {
		l.retireLocked()
	}
	var completed []*jsonval.Value
	if id != (signInID{}) {
		completed, w.elicitations, w.asked = w.elicitations, nil, time.Time{}
	}
	close(w.changed)
	w.current, w.changed = id, make(chan struct{})
	s.mu.Unlock()

	for _, elicitation := range completed {
		s.publish(ServerMessage{Event: upstream.Event{Message: ElicitationComplete(elicitation)}})
	}
	for _, changed := range []string{lang.ToolsChanged, lang.PromptsChanged, lang.ResourcesChanged} {
		s.Announce(changed)
	}
}

// ElicitationComplete returns the notification that the user has finished at the link of a URL elicitation.
func ElicitationComplete(id *jsonval.Value) wire.Message {
	return wire.NewRequest(nil, "notifications/elicitation/complete", jsonval.NewObject(jsonval.Field("elicitationId", id)))
}

// ExpectSignIn makes the session watch closely for a new sign-in. If there is an elicitation that the client has
// accepted, it is then told that this is complete.
func (s *Session) ExpectSignIn(srv *catalog.Server, elicitation *jsonval.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.signIns[srv.Name]
	if w == nil {
		return
	}
	w.asked = time.Now()
	if elicitation != nil {
		w.elicitations = append(w.elicitations[max(0, len(w.elicitations)-maxElicitations+1):], elicitation)
	}
}

// AwaitSignIn waits for a sign-in other than the one, if any, with which a link has met `cause`. It may be there
// already. It reports false if ctx ends first.
func (s *Session) AwaitSignIn(ctx context.Context, srv *catalog.Server, cause error) bool {
	var failed signInID
	if e, ok := errors.AsType[*signInError](cause); ok {
		failed = e.signIn
	}
	for {
		s.mu.Lock()
		w := *cmp.Or(s.signIns[srv.Name], new(signInWatch))
		s.mu.Unlock()
		if w.current != (signInID{}) && w.current != failed {
			return true
		}
		select {
		case <-w.changed:
		case <-ctx.Done():
			return false
		}
	}
}

// watchSignIns looks up, at an interval, the sign-ins that sessions expect, or else the others that matter to them.
// It makes one lookup at a time, and one for all of a person's sessions, so that it cannot crowd calls out of the store.
func (p *Pool) watchSignIns(interval time.Duration, expected bool) {
	type key struct {
		server *catalog.Server
		owner  signin.Owner
	}
	for ; p.ctx.Err() == nil; wait.Sleep(p.ctx, interval) {
		if !p.Catalog().AnySignsIn {
			continue
		}
		watchers := map[key][]*Session{}
		for _, s := range p.sessions.all() {
			for _, srv := range s.watchedServers(expected) {
				k := key{srv, s.personFor(s.Ctx).Owner}
				watchers[k] = append(watchers[k], s)
			}
		}
		for k, sessions := range watchers {
			_, _ = lookUpSignIn(p.ctx, k.server, k.owner, sessions...) // The next request meets the error again.
		}
	}
}

// watchedServers returns the servers whose sign-in the session expects, or else the others whose sign-in matters.
func (s *Session) watchedServers(expected bool) (servers []*catalog.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.Catalog()
	for name, w := range s.signIns {
		// Most clients leave without ending their session, which is then kept for hours.
		matters := s.active > 0 || s.Stdio || s.links[name] != nil && time.Since(s.idleSince) < LinkIdle
		// `mcpfw login` may be run at any time, and its state is on the same machine.
		isExpected := time.Since(w.asked) < expectSignIn || s.Stdio && w.current == signInID{}
		if matters && isExpected == expected && c.SignsIn(name) {
			servers = append(servers, c.Server(name))
		}
	}
	return servers
}
