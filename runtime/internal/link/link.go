// Package link lets each subject of a shared gateway sign in to the servers that have `oauth: {flow: user}`. Start at
// [Service.URL], which makes a link.
//
// A link is no credential. The browser first proves that it is the link's subject (prove.go). The person then consents
// (consent.go), visits the authorization server, and must come back in the same browser (callback.go). Any replica can
// serve any step. A [Registry] lists and removes the sign-ins.
package link

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
)

// Path starts the paths of this package's pages.
const Path = "/link/"

// lifetime is how long a link can be opened.
const lifetime = time.Hour

// Options has what a [Service] needs.
type Options struct {
	Key      []byte // the same on all replicas
	Gate     *auth.Gate
	Catalog  func() *catalog.Catalog // returns the current catalog
	Registry *Registry
	Log      *slog.Logger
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

var errNoOrigin = errors.New("each person signs in to it, but the gateway has no address for their link; " +
	"its operator must start it with a --public-url that is https or on loopback")

// origin returns where browsers reach the gateway. It never comes from a request.
func (s *Service) origin() (*url.URL, error) {
	text := s.Gate.Site.Public()
	listening := s.listening.Load()
	if text == "" && listening != nil {
		text = *listening
	}
	origin, err := url.Parse(text)
	if err != nil || !auth.IsLoopback(origin.Host) && (origin.Scheme != "https" || s.Gate.Site.Public() == "") {
		return nil, errNoOrigin
	}
	return origin, nil
}

// WarnIfUnreachable tells the operator, before any caller finds out, that no link can be made.
func (s *Service) WarnIfUnreachable() {
	if _, err := s.origin(); err != nil {
		s.Log.Warn("nobody can sign in to the servers with `flow: user` without a --public-url that is https or on loopback")
	}
}

// URL returns the link at which the subject of a call signs in to a server. It stores nothing and does no I/O. The link
// is no credential, and does not show whose it is. Errors name the remedy, and may be shown to the caller.
func (s *Service) URL(id lang.Identity, server string) (string, error) {
	if id.Subject == "" {
		return "", signin.ErrNoOwner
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
	sealed := s.seal([]byte(kind+" "+id.Caller+" "+id.Subject), time.Now().Add(lifetime), context...)
	return origin.String() + pathOf(server, sealed), nil
}

func pathOf(server, name string) string { return Path + url.PathEscape(server) + "/" + name }

// A ticket is the sealed end of a link: whom it was made for. It is not JSON there, since a model may have to copy it.
type ticket struct {
	Caller, Subject string
	ByToken         bool // and not by a key
}

const (
	byKey   = "k"
	byToken = "t"
)

// readTicket reports false if the link has expired, or its server or caller is no longer as it was.
func (s *Service) readTicket(server, sealed string) (t ticket, ok bool) {
	context, exists := s.contextOf(server)
	// A link in a sentence is often copied with the punctuation after it.
	data, opened := s.open(strings.TrimRight(sealed, ".,;:!)]>'\"`"), context...)
	kind, owner, _ := strings.Cut(string(data), " ")
	t.Caller, t.Subject = lang.SplitOwner(owner)
	t.ByToken = kind == byToken
	return t, exists && opened && s.Gate.HasAgent(t.Caller, t.Subject, t.ByToken)
}

// contextOf returns what a link to a server is sealed for, so that an edit of the server ends its links.
func (s *Service) contextOf(name string) (context []string, ok bool) {
	server := s.Catalog().Pins(name)
	if server.Disabled || !server.UsesFlow(lang.UserSignIn) {
		return nil, false
	}
	oauth, err := json.Marshal(server.OAuth)
	return []string{"link", name, server.URL, string(oauth)}, err == nil
}
