package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/compilertest"
)

type swappable struct{ *bundle.Bundle }

func (s *swappable) Load() (*bundle.Bundle, error) { return s.Bundle, nil }
func (*swappable) Files() []string                 { return nil }

// public is a listener on loopback that claims an address beyond it.
type public struct{ net.Listener }

func (public) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 8787} }

func TestAPublicAddressNeedsKeysOrConsent(t *testing.T) {
	const policy = "policies: {main: {}}\n"
	hash := strings.Repeat("f", 64)
	agent, person := "callers: {a: {key_sha256: "+hash+"}}", "callers: {a: {role: developer, key_sha256: "+hash+"}}"
	for _, c := range []struct {
		name, first, then      string
		consent, refused, open bool
	}{
		{"no callers", "", "", false, true, true},
		{"only people", person, person, false, true, true},
		{"consent", "", person, true, false, true},
		{"an agent", agent, agent, false, false, false},
		{"the last agent is removed", agent, person, false, false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := &swappable{compilertest.Compile(t, policy+c.first).Bundle}
			cfg := Defaults()
			cfg.Source, cfg.State, cfg.AllowAnonymous, cfg.Log = source, t.TempDir(), c.consent, slog.New(slog.DiscardHandler)
			g, err := Open(t.Context(), cfg)
			if err != nil {
				t.Fatal(err)
			}
			defer g.Close()
			l, err := g.Listen("127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			over, cancel := context.WithCancel(t.Context())
			cancel()
			if err = g.Serve(over, public{l}); err == nil {
				source.Bundle = compilertest.Compile(t, policy+c.then).Bundle
				err = g.Reload()
			}
			if errors.Is(err, errExposed) != c.refused || err != nil && !c.refused {
				t.Errorf("got %v", err)
			}
			if g.gate.Open() != c.open || g.engine().Digest() != source.Digest {
				t.Errorf("open to all: %v, under %s", g.gate.Open(), g.engine().Digest())
			}
		})
	}
}

// Kubernetes updates a mounted bundle by swapping a link to a folder.
func TestAStampSeesASwappedLink(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "data")
	files := []string{filepath.Join(link, "bundle.json")}
	var stamps []stamp
	for _, version := range []string{t.TempDir(), t.TempDir()} {
		file := filepath.Join(version, "bundle.json")
		if err := errors.Join(os.WriteFile(file, []byte("{}"), 0o600), os.Chtimes(file, epoch, epoch), os.RemoveAll(link)); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(version, link); err != nil {
			t.Skip(err)
		}
		stamps = append(stamps, stampOf(files))
	}
	if stamps[0].equal(stamps[1]) || !stamps[1].equal(stampOf(files)) {
		t.Error("the stamp does not follow the link")
	}
}

var epoch = time.Unix(1, 0)
