// Package demo is `mcpfw demo`. Start at Run: it puts a real gateway between
// real MCP clients and the server in office.go. Nothing that it prints is
// scripted but the calls.
package demo

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/examples"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/gateway"
)

// Options say how to run the demo's gateway.
type Options struct {
	Open   func(context.Context, gateway.Config) (*gateway.Gateway, error)
	Listen string
	Log    io.Writer // for the gateway's errors
}

// Stage is a running gateway, and what its clients need.
type Stage struct {
	policy   *compiler.Result
	tests    *corpus.Report
	url      string
	operator string
	keys     map[string]string // by caller
}

// Run sets the stage, calls play, and clears up.
func Run(ctx context.Context, o Options, play func(*Stage) error) (err error) {
	s := &Stage{operator: rand.Text(), keys: map[string]string{}}
	if s.policy, err = compiler.CompileFS(examples.Demo, "demo"); err != nil {
		return err
	}
	b := s.policy.Bundle
	if s.tests, err = corpus.Test(b.Document, b.Digest, corpus.Options{Tests: s.policy.Tests, Accept: s.policy.Accept}); err != nil {
		return err
	}
	office, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer office.Close()

	cfg := gateway.Defaults()
	cfg.Source, cfg.OperatorToken = source{s.cast(office.Addr())}, s.operator
	cfg.Log = slog.New(slog.NewTextHandler(o.Log, &slog.HandlerOptions{Level: slog.LevelError}))
	cfg.Limits.DrainTimeout = time.Second
	if cfg.State, err = os.MkdirTemp("", "mcpfw-demo-"); err != nil {
		return fmt.Errorf("make the demo's state: %w", err)
	}
	defer os.RemoveAll(cfg.State)
	g, err := o.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	l, err := g.Listen(o.Listen)
	if err != nil {
		return err
	}
	s.url = "http://" + l.Addr().String()

	serving, stop := context.WithCancel(ctx)
	var parts errgroup.Group
	parts.Go(func() error { return ServeHTTP(serving, office) })
	parts.Go(func() error { return g.Serve(serving, l) })
	parts.Go(func() error { defer stop(); return play(s) })
	return parts.Wait()
}

// cast points the policy at the server in this process, and gives each agent a key.
func (s *Stage) cast(office net.Addr) *lang.Document {
	doc := *s.policy.Bundle.Document
	server := doc.Servers["office"]
	server.Command, server.URL = nil, "http://"+office.String()+"/mcp"
	doc.Servers, doc.Callers = map[string]lang.Server{"office": server}, map[string]lang.Caller{}
	for _, name := range []string{assistant, support, finance} {
		s.keys[name] = rand.Text()
		hash := sha256.Sum256([]byte(s.keys[name]))
		doc.Callers[name] = lang.Caller{Role: lang.Agent, KeySHA256: []string{hex.EncodeToString(hash[:])}}
	}
	return &doc
}

// The demo's agents.
const (
	assistant = "assistant"
	support   = "support-bot"
	finance   = "finance-bot"
)

// ConsoleURL signs its visitor in. Browsers send no fragment, so the key is in no request line.
func (s *Stage) ConsoleURL() string { return s.url + "/console#key=" + s.operator }

type source struct{ doc *lang.Document }

func (s source) Load() (*bundle.Bundle, error) { return bundle.New(s.doc) }
func (source) Files() []string                 { return nil }
