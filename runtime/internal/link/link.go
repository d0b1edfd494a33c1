// Package link lets each subject of a shared gateway sign in to the servers that have `oauth: {flow: user}`. Start at
// [Service.URL].
package link

import (
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
)

// Path starts the paths of this package's pages.
const Path = "/link/"

// Lifetime is how long a link can be opened.
const Lifetime = time.Hour

// Options has what a [Service] needs.
type Options struct {
	Key    []byte // the same on all replicas
	Gate   *auth.Gate
	Engine func() *engine.Engine // returns the current engine
}

// Service makes links and serves their pages. It is safe for concurrent use.
type Service struct {
	Options
	sealer
	listening atomic.Pointer[string]
}

func New(o Options) *Service { return &Service{Options: o, sealer: sealer{o.Key}} }

// SetListener notes the gateway's own URL. On loopback, links lead there if the gateway has no public URL.
func (s *Service) SetListener(origin string) { s.listening.Store(&origin) }

// Errors of [Service.URL]. They name the remedy, and may be shown to the caller.
var (
	ErrNoSubject = errors.New("each person signs in to this server, and this call has no subject; " +
		"send a key from `mcpfw key new` or a token that has a subject, or use `mcpfw login` with `mcpfw serve --stdio`")
	ErrNoOrigin = errors.New("each person signs in to this server, but the gateway has no address for their link; " +
		"its operator must start it with a --public-url that is https or on loopback")
)

// origin returns where browsers reach the gateway. It never comes from a request.
func (s *Service) origin() (*url.URL, error) {
	text := s.Gate.Site.Public()
	listening := s.listening.Load()
	if text == "" && listening != nil {
		text = *listening
	}
	origin, err := url.Parse(text)
	if err != nil || !auth.IsLoopback(origin.Host) && (origin.Scheme != "https" || s.Gate.Site.Public() == "") {
		return nil, ErrNoOrigin
	}
	return origin, nil
}

// URL returns the link at which the subject of a call signs in to a server. It stores nothing and does no I/O. The link
// is no credential, and does not show whose it is.
func (s *Service) URL(id lang.Identity, server string) (string, error) {
	if id.Subject == "" {
		return "", ErrNoSubject
	}
	origin, err := s.origin()
	if err != nil {
		return "", err
	}
	context, ok := s.contextOf(server)
	if !ok {
		return "", fmt.Errorf("the policy has no server %q with `oauth: {flow: user}`", server)
	}
	kind := byKey
	if id.Claims != nil {
		kind = byToken
	}
	ticket := s.seal([]byte(kind+id.Caller+" "+id.Subject), time.Now().Add(Lifetime), context...)
	return origin.String() + Path + url.PathEscape(server) + "/" + ticket, nil
}

// A link's first byte says how its subject came in.
const (
	byKey   = "k"
	byToken = "t"
)

// contextOf returns what a link to a server is sealed for, so that an edit of the server ends its links.
func (s *Service) contextOf(name string) (context []string, ok bool) {
	server := s.Engine().Document().Servers[name]
	if server.Disabled || !server.UsesFlow(lang.UserSignIn) {
		return nil, false
	}
	oauth, err := json.Marshal(server.OAuth)
	return []string{"link", name, server.URL, string(oauth)}, err == nil
}
