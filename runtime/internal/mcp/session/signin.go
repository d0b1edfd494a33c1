package session

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A sign-in begins and ends outside the session, perhaps in another process. So each request looks it up in the state,
// and a session that has a link or a listening client also does so between requests.

const (
	pollSignIn = 30 * time.Second
	// For this long after a sign-in was asked for, the session looks for it each second.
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
	polled       time.Time
	polling      bool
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
	client, err := srv.Upstream.OAuth()
	if err != nil {
		return id, err
	}
	owner, began := s.personFor(ctx).Owner, time.Now()
	since, err := client.Since(ctx, owner)
	if err == nil {
		id = signInID{owner, since.UnixNano()}
	}
	if err == nil || LacksToken(err) {
		s.noteSignIn(srv, id, began)
	}
	return id, err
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
		w.checked, w.polled = checked, checked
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

// AwaitSignIn waits for a sign-in other than the one that the session last saw, and reports false if ctx ends first.
func (s *Session) AwaitSignIn(ctx context.Context, srv *catalog.Server) bool {
	for isNew := false; ; isNew = true {
		var changed chan struct{}
		s.mu.Lock()
		w := s.signIns[srv.Name]
		signedIn := w != nil && w.current != signInID{}
		if w != nil {
			changed = w.changed
		}
		s.mu.Unlock()
		if isNew && signedIn {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// pollSignIns starts the lookups that are due.
func (s *Session) pollSignIns() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, w := range s.signIns {
		srv, matters := s.Catalog().Server(name), s.active > 0 || s.Stdio || s.links[name] != nil
		// `mcpfw login` may be run at any time, and its state is on the same machine.
		expected := time.Since(w.asked) < expectSignIn || s.Stdio && w.current == signInID{}
		if srv == nil || !matters || w.polling || !expected && time.Since(w.polled) < pollSignIn {
			continue
		}
		w.polled = time.Now()
		w.polling = s.pool.spawn(func() {
			_, _ = s.currentSignIn(s.Ctx, srv) // The next request meets the error again.
			s.mu.Lock()
			defer s.mu.Unlock()
			w.polling = false
		})
	}
}
