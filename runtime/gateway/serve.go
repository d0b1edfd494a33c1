package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/transport"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

const (
	maxHeaderBytes = 64 << 10
	idleTimeout    = 2 * time.Minute
)

// Listen opens the address for [Gateway.Serve], unless that would let strangers in without a key.
func (g *Gateway) Listen(address string) (net.Listener, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen: %w; write it as 127.0.0.1:8787", err)
	}
	if _, err := g.expose(at); err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --listen", err)
	}
	return l, nil
}

// expose notes where the gateway listens, for reloads too, and reports whether agents need no key.
func (g *Gateway) expose(at net.Addr) (open bool, err error) {
	g.loading.Lock()
	defer g.loading.Unlock()
	g.exposed = !auth.IsLoopback(at.String())
	if _, open, err = g.callersOf(g.engine().Document()); err != nil {
		return false, fmt.Errorf("refusing to listen on %s: %w", at, err)
	}
	return open, nil
}

// Serve answers HTTP on l until ctx ends. It then takes no new request, and
// gives those in flight the drain timeout to finish.
func (g *Gateway) Serve(ctx context.Context, l net.Listener) error {
	defer l.Close()
	open, err := g.expose(l.Addr())
	if err != nil {
		return err
	}
	log, limits, url := g.cfg.Log, g.cfg.Limits, "http://"+l.Addr().String()
	l = bound(l, limits.Connections, limits.ClientTimeout, log)
	if g.keyPair != nil {
		l, url = tls.NewListener(l, g.keyPair.config()), "https://"+l.Addr().String()
	}
	server := &http.Server{
		Handler:        g.handler(),
		BaseContext:    func(net.Listener) context.Context { return g.life },
		ReadTimeout:    limits.ClientTimeout, // lifted once the body is in, so it ends no stream
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       stdlog.New(serverLog{log}, "", 0),
	}
	g.background.Go(func() { g.proxy.Watch(g.life) })
	if g.gate.Issuer != nil {
		g.background.Go(func() { g.gate.Issuer.Warm(g.life) })
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	log.Info("listening", "url", url, "mcp", url+"/mcp", "console", url+"/console", "keys", !open, "shadow", g.cfg.Shadow)

	select {
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	case <-ctx.Done():
	}
	log.Info("draining")
	g.proxy.Drain()
	g.enforcer.Drain()
	grace, cancel := context.WithTimeout(g.life, limits.DrainTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		log.Warn("requests were still open after --drain-timeout, and are cut off")
		return server.Close()
	}
	return nil
}

// serverLog takes net/http's complaints. Any stranger or port probe can fail a handshake, so those are not errors.
type serverLog struct{ log *slog.Logger }

func (l serverLog) Write(p []byte) (int, error) {
	if line := strings.TrimSpace(string(p)); strings.HasPrefix(line, "http: TLS handshake error") {
		l.log.Debug(line)
	} else {
		l.log.Error(line)
	}
	return len(p), nil
}

// Stdio is one MCP client on a pair of streams.
type Stdio struct {
	In     io.Reader
	Out    io.Writer
	Server string // serve only this one, as /mcp/NAME does
	Caller string // an agent of the policy; anonymous unless set
}

// ServeStdio answers one client until its input or ctx ends.
func (g *Gateway) ServeStdio(ctx context.Context, s Stdio) error {
	known := func() error {
		// Checked on each request, since a reload may withdraw the caller.
		if callers := g.engine().Document().Callers; s.Caller != "" && callers[s.Caller].Role != auth.Agent {
			return fmt.Errorf("the policy has no agent %q among its callers", s.Caller)
		}
		return nil
	}
	if err := known(); err != nil {
		return err
	}
	caller := cmp.Or(s.Caller, auth.Anonymous)
	admit := func() error {
		if wait, ok := g.limiter.Allow(ctx, caller); !ok {
			return auth.OverLimit(wait)
		}
		return known()
	}
	g.cfg.Log.Info("serving on stdio", "shadow", g.cfg.Shadow)
	return g.proxy.ServeStdio(telemetry.With(ctx, g.telemetry), transport.Stdio{In: s.In, Out: s.Out, Caller: caller, Server: s.Server, Admit: admit})
}
