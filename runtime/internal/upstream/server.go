// Package upstream connects to MCP servers, over Streamable HTTP, over HTTP+SSE, or as child processes.
//
// [Server.List] fetches a server's tools in one step. The gateway makes a [Server] for each configured server, a [Conn]
// for each client that needs its own connection, and an [Exchange] for each request. This package applies no policy.
package upstream

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Options are the settings that all servers share. The zero value works.
type Options struct {
	Lookup   func(name string) (string, bool) // resolves ${NAME}; the default is the environment
	Log      *slog.Logger
	Version  string // of mcpfw, for clientInfo and User-Agent
	MaxBytes int    // of one message; the default is 16 MiB
	Limits   jsonval.Limits
	Budget   *budget.Budget
	SignIn   *signin.Service // keeps the sign-ins of `flow: user`
	// State is where the gateway keeps its state, so that no child inherits the password to it.
	State string
	// Lister is whom [Server.Catalog] asks as. A gateway leaves it empty.
	Lister signin.Person
	// StartProcess lets a test with a fake clock run children in memory. The default starts a real process.
	StartProcess func(*exec.Cmd) (Process, error)
}

// defaultTimeout is how long a request may go with no message, unless its server sets `timeout`.
const defaultTimeout = 5 * time.Minute

// A Server is a configured server, to which any number of connections can be made at once.
type Server struct {
	name     string
	config   lang.Server
	personal []string // the names of the headers that have placeholders
	options  Options
	timeout  time.Duration
	http     *http.Transport // trusts `ca_file` too
	secrets  sync.Map        // maps each value that a ${NAME} expanded to back to its NAME

	caCertificates string // those of `ca_file`
	caErr          error  // why they could not be read

	httpTransport atomic.Int32 // which one it was last seen to speak
	sseClosedAt   atomic.Pointer[time.Time]
	redirected    atomic.Pointer[url.URL] // its URL with or without a final slash, if it wants that

	// failureHint is the output line that most likely says why the last child failed. Only [Server.List] shows it.
	failureHint atomic.Pointer[string]

	oauth atomic.Pointer[signin.Client] // made at first use
}

func (o Options) WithDefaults() Options {
	if o.Lookup == nil {
		o.Lookup = os.LookupEnv
	}
	if o.StartProcess == nil {
		o.StartProcess = startProcess
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Version = cmp.Or(o.Version, "devel")
	o.MaxBytes = cmp.Or(o.MaxBytes, 16<<20)
	return o
}

// New returns a server without contacting it.
func New(name string, config lang.Server, o Options) *Server {
	o = o.WithDefaults()
	o.Log, o.Limits.LoneSurrogates = o.Log.With("server", name), true
	s := &Server{
		name: name, config: config, options: o, personal: personalHeaderNames(config),
		timeout: cmp.Or(time.Duration(config.Timeout), defaultTimeout),
		http:    NewTransport(),
	}
	s.trustCAFile()
	return s
}

// Input returns the reader of the server's messages to an owner.
func (s *Server) Input(owner string) wire.Input {
	o := &s.options
	return wire.Input{MaxBytes: o.MaxBytes, JSON: o.Limits, Account: o.Budget.Account(owner), FromServer: true}
}

// Close drops the idle HTTP connections. It closes no [Conn]; the code that opened a Conn must close it.
func (s *Server) Close() { s.http.CloseIdleConnections() }

// An expander expands ${NAME} in a server's settings. It keeps the first error.
type expander struct {
	server *Server
	err    error
}

func (x *expander) expand(text string) string {
	expanded, err := lang.ExpandEnv(text, x.server.lookUpSecret)
	x.err = cmp.Or(x.err, err)
	return expanded
}
