// Package demo implements `mcpfw demo`. Start at [Run], which puts a real gateway between real MCP clients and the
// made-up server in office.go. Only the calls are scripted: every verdict that the demo prints is the gateway's.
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

// Demo is a running gateway, with the keys that its clients need.
type Demo struct {
	policy      *compiler.Result
	tests       *corpus.Report
	url         string
	operatorKey string
	keys        map[string]string // by caller
}

// Run starts the server and the gateway, calls action, and then shuts them down.
func Run(ctx context.Context, o Options, action func(*Demo) error) (err error) {
	d := &Demo{operatorKey: rand.Text(), keys: map[string]string{}}
	d.policy, err = compiler.CompileFS(examples.Demo, "demo")
	if err != nil {
		return err
	}
	b := d.policy.Bundle
	d.tests, err = corpus.Test(b.Document, b.Digest, corpus.Options{Tests: d.policy.Tests, Accept: d.policy.Accept})
	if err != nil {
		return err
	}
	office, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer office.Close()

	cfg := gateway.Defaults()
	cfg.Source, cfg.OperatorToken = source{d.document(office.Addr())}, d.operatorKey
	cfg.Log = slog.New(slog.NewTextHandler(o.Log, &slog.HandlerOptions{Level: slog.LevelError}))
	cfg.Limits.DrainTimeout = time.Second
	cfg.State, err = os.MkdirTemp("", "mcpfw-demo-")
	if err != nil {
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
	d.url = "http://" + l.Addr().String()

	serving, stop := context.WithCancel(ctx)
	var parts errgroup.Group
	parts.Go(func() error { return ServeHTTP(serving, office) })
	parts.Go(func() error { return g.Serve(serving, l) })
	parts.Go(func() error { defer stop(); return action(d) })
	return parts.Wait()
}

// document returns the demo's policy, pointed at the server in this process. It generates a key for each agent.
func (d *Demo) document(office net.Addr) *lang.Document {
	doc := *d.policy.Bundle.Document
	server := doc.Servers["office"]
	server.Command, server.URL = nil, "http://"+office.String()+"/mcp"
	doc.Servers, doc.Callers = map[string]lang.Server{"office": server}, map[string]lang.Caller{}
	for _, name := range []string{assistant, support, finance} {
		d.keys[name] = rand.Text()
		hash := sha256.Sum256([]byte(d.keys[name]))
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

// ConsoleURL returns a link that signs in to the console. The key is in the fragment, which browsers do not send.
func (d *Demo) ConsoleURL() string { return d.url + "/console#key=" + d.operatorKey }

// source implements gateway.Source for a fixed document.
type source struct{ doc *lang.Document }

func (s source) Load() (*bundle.Bundle, error) { return bundle.New(s.doc) }
func (source) Files() []string                 { return nil }
