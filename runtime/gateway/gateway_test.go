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

type fakeSource struct{ *bundle.Bundle }

func (s *fakeSource) Load() (*bundle.Bundle, error) { return s.Bundle, nil }
func (*fakeSource) Files() []string                 { return nil }

// publicListener listens on loopback, but reports a public address.
type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 8787} }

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
			source := &fakeSource{compilertest.Compile(t, policy+c.first).Bundle}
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
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			err = g.Serve(cancelled, publicListener{l})
			if err == nil {
				source.Bundle = compilertest.Compile(t, policy+c.then).Bundle
				err = g.Reload()
			}
			if errors.Is(err, errExposed) != c.refused || err != nil && !c.refused {
				t.Errorf("got %v", err)
			}
			if g.gate.AllowsAnonymous() != c.open || g.engine().Digest() != source.Digest {
				t.Errorf("open to all: %v, under %s", g.gate.AllowsAnonymous(), g.engine().Digest())
			}
		})
	}
}

// Kubernetes updates a mounted bundle by swapping a link to a folder.
func TestASnapshotSeesASwappedLink(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "data")
	files := []string{filepath.Join(link, "bundle.json")}
	var snapshots []snapshot
	for _, version := range []string{t.TempDir(), t.TempDir()} {
		file := filepath.Join(version, "bundle.json")
		err := errors.Join(os.WriteFile(file, []byte("{}"), 0o600), os.Chtimes(file, epoch, epoch), os.RemoveAll(link))
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(version, link); err != nil {
			t.Skip(err)
		}
		snapshots = append(snapshots, snapshotOf(files))
	}
	if snapshots[0].equal(snapshots[1]) || !snapshots[1].equal(snapshotOf(files)) {
		t.Error("the snapshot does not follow the link")
	}
}

var epoch = time.Unix(1, 0)
