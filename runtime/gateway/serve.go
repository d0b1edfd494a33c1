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

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/transport"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

// Listen opens the address for [Gateway.Serve], unless that would let other machines call tools without a key.
func (g *Gateway) Listen(address string) (net.Listener, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen: %w; write it as 127.0.0.1:8787", err)
	}
	if _, err := g.checkExposure(at); err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --listen", err)
	}
	return l, nil
}

// checkExposure notes whether the address is beyond loopback, and reports whether tools can be called without a key.
// It returns an error if both are true, unless --allow-anonymous is set.
func (g *Gateway) checkExposure(at net.Addr) (anonymous bool, err error) {
	g.loading.Lock()
	defer g.loading.Unlock()
	g.exposed = !auth.IsLoopback(at.String())
	_, anonymous, err = g.callersOf(g.engine().Document())
	if err != nil {
		return false, fmt.Errorf("refusing to listen on %s: %w", at, err)
	}
	return anonymous, nil
}

// Serve serves HTTP on l until ctx ends. It then takes no new request, and gives open ones the drain timeout to finish.
func (g *Gateway) Serve(ctx context.Context, l net.Listener) error {
	defer l.Close()
	anonymous, err := g.checkExposure(l.Addr())
	if err != nil {
		return err
	}
	log, limits, url := g.cfg.Log, g.cfg.Limits, "http://"+l.Addr().String()
	l = newListener(l, limits, g.budget.ForConnections(), g.keyPair != nil, log)
	if g.keyPair != nil {
		l, url = tls.NewListener(l, g.keyPair.config()), "https://"+l.Addr().String()
	}
	g.links.SetListener(url)
	if keepsSignIns(g.engine().Document()) {
		g.links.WarnIfUnreachable()
	}
	server := &http.Server{
		Handler:        g.handler(),
		BaseContext:    func(net.Listener) context.Context { return g.ctx },
		ConnContext:    withConnection,
		ConnState:      noteIdle,
		ReadTimeout:    limits.ClientTimeout, // applies only until the body is read, so it ends no stream
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       stdlog.New(serverLog{log}, "", 0),
	}
	g.background.Go(func() { g.proxy.Watch(g.ctx) })
	if g.gate.Issuer != nil {
		g.background.Go(func() { g.gate.Issuer.Prefetch(g.ctx) })
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	log.Info("listening", "url", url, "mcp", url+"/mcp", "console", url+"/console", "keys", !anonymous,
		"shadow", g.cfg.Shadow)

	select {
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	case <-ctx.Done():
	}
	log.Info("draining")
	g.proxy.Drain()
	g.enforcer.Drain()
	grace, cancel := context.WithTimeout(g.ctx, limits.DrainTimeout)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		log.Warn("requests were still open after --drain-timeout, and are cut off")
		return server.Close()
	}
	return nil
}

// serverLog logs net/http's errors. Failed TLS handshakes go to the debug level, because any port scan causes them.
type serverLog struct{ log *slog.Logger }

func (l serverLog) Write(p []byte) (int, error) {
	if line := strings.TrimSpace(string(p)); strings.HasPrefix(line, "http: TLS handshake error") {
		l.log.Debug(line)
	} else {
		l.log.Error(line)
	}
	return len(p), nil
}

// ServeStdio serves one client until its input or ctx ends. If `server` is not "", only that MCP server is offered, as
// on /mcp/NAME. `caller` names an agent among the policy's callers, or is "" for the anonymous agent.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, server, caller string) error {
	// Checked on each request, since a reload may remove the caller.
	checkCaller := func() error { return checkLocalCaller(g.engine().Document(), caller) }
	if err := checkCaller(); err != nil {
		return err
	}
	name := cmp.Or(caller, auth.Anonymous)
	admit := func() error {
		if seconds := g.limiter.retryAfter(ctx, name); seconds > 0 {
			return fmt.Errorf(overRateLimit, seconds)
		}
		return checkCaller()
	}
	folders := localFolders(g.cfg.StartFolder)
	g.cfg.Log.Info("serving on stdio", "shadow", g.cfg.Shadow, "home", folders.Home, "project", folders.Project)
	id := lang.Identity{Caller: name, Subject: localSubject()}
	client := transport.Stdio{In: in, Out: out, Identity: id, Folders: folders, Server: server, Admit: admit}
	return g.proxy.ServeStdio(telemetry.With(ctx, g.telemetry), client)
}

// checkLocalCaller checks the value of --caller, which is "" for the anonymous agent.
func checkLocalCaller(doc *lang.Document, caller string) error {
	if caller != "" && doc.Callers[caller].Role != lang.Agent {
		return fmt.Errorf("the policy has no agent %q among its callers", caller)
	}
	return nil
}
