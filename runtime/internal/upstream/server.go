// Package upstream connects to MCP servers, over Streamable HTTP or as child processes.
//
// [List] fetches a server's tools in one step. The gateway makes a [Server], a [Conn] for each
// client that needs its own, and an [Exchange] for each request. Nothing here judges a message.
package upstream

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Options are the settings that all servers share. The zero value works.
type Options struct {
	Lookup   func(name string) (string, bool) // for ${NAME}; the environment unless set
	Log      *slog.Logger
	Version  string // of mcpfw, to introduce it with
	MaxBytes int    // of one message; 16 MiB unless set
	Limits   jsonval.Limits
}

// defaultTimeout is how long a request may go with no message, unless its server sets `timeout`.
const defaultTimeout = 5 * time.Minute

// A Server is a configured server, to which any number of connections can be made at once.
type Server struct {
	name    string
	config  lang.Server
	options Options
	timeout time.Duration
	http    *http.Transport
	tokens  tokenCache
	secrets sync.Map // the values that ${NAME} gave, to their names
}

// New returns a server without contacting it.
func New(name string, config lang.Server, o Options) *Server {
	if o.Lookup == nil {
		o.Lookup = os.LookupEnv
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("server", name)
	o.Version = cmp.Or(o.Version, "devel")
	o.MaxBytes = cmp.Or(o.MaxBytes, 16<<20)
	o.Limits.LoneSurrogates = true
	return &Server{
		name: name, config: config, options: o,
		timeout: cmp.Or(time.Duration(config.Timeout), defaultTimeout),
		http:    NewTransport(),
		tokens:  tokenCache{turn: make(chan struct{}, 1)},
	}
}

// Close drops the idle HTTP connections. Each [Conn] is closed by its user.
func (s *Server) Close() { s.http.CloseIdleConnections() }

// A shorter value is no secret, and masking it would garble every line.
const shortestSecret = 6

// An expander fills in one field after another, and keeps the first error.
type expander struct {
	server *Server
	err    error
}

func (x *expander) expand(text string) string {
	expanded, err := Expand(text, func(name string) (string, bool) {
		value, ok := x.server.options.Lookup(name)
		if len(value) >= shortestSecret {
			x.server.secrets.Store(value, name)
		}
		return value, ok
	})
	x.err = cmp.Or(x.err, err)
	return expanded
}

// mask makes text that a server, or an error about it, supplied fit for a log or a message.
func (s *Server) mask(text string) string {
	text, _ = detect.Redact(s.unexpand(text), detect.Secret|detect.PII)
	return plain.Line(plain.Cut(text, 500))
}

// unexpand takes out the values that the server was given, which no detector may know for secrets.
func (s *Server) unexpand(text string) string {
	s.secrets.Range(func(value, name any) bool {
		text = strings.ReplaceAll(text, value.(string), fmt.Sprintf("${%s}", name))
		return true
	})
	if token := s.tokens.token.Load(); token != nil && len(token.AccessToken) >= shortestSecret {
		text = strings.ReplaceAll(text, token.AccessToken, "[redacted]")
	}
	return text
}
