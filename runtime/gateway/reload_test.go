package gateway

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/must"
)

// A dirSource is a directory that includes the directory "team" in it.
type dirSource struct {
	t        *testing.T
	dir      string
	failures atomic.Int64 // the number of loads that are to fail
}

func (s *dirSource) Load() (*bundle.Bundle, error) {
	if s.failures.Add(-1) >= 0 {
		return nil, errors.New("too many open files")
	}
	result, err := compiler.Compile(s.dir)
	if err != nil {
		return nil, err
	}
	return result.Bundle, nil
}

func (s *dirSource) Files() []string {
	return append(must.Get(filepath.Glob(filepath.Join(s.dir, "*.*"))), filepath.Join(s.dir, "team", "guards.yaml"))
}

func (s *dirSource) write(name, text string) {
	path := filepath.Join(s.dir, name)
	must.Succeed(s.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

var (
	anAgent = "callers: {a: {key_sha256: " + strings.Repeat("a", 64) + "}}\n"
	aPerson = "callers: {p: {role: developer, key_sha256: " + strings.Repeat("b", 64) + "}}\n"
)

func watching(t *testing.T, test func(t *testing.T, g *Gateway, source *dirSource)) {
	synctest.Test(t, func(t *testing.T) {
		source := &dirSource{t: t, dir: t.TempDir()}
		source.write("policy.yaml", "version: 1\ninclude: [team]\npolicies: {main: {default: true}}\n")
		source.write("costs.yaml", "costs: [{tool: s.*, cents: 1}]\n")
		source.write("callers.yaml", anAgent)
		source.write("blank.yaml", "")
		source.write("team/guards.yaml", "policies: {base: {guards: [{id: no, tool: s.wipe, verdict: deny}]}}\n")
		cfg := Defaults()
		cfg.Source, cfg.State, cfg.Log = source, t.TempDir(), slog.New(slog.DiscardHandler)
		g := must.Get(Open(t.Context(), cfg))
		defer g.Close()
		test(t, g, source)
	})
}

func TestWhatLooksLikeAFailedSaveWaitsForASignal(t *testing.T) {
	const deleted = "deleted"
	for _, c := range []struct {
		file, text string
		refused    bool
	}{
		{"costs.yaml", "", true},
		{"costs.yaml", " \r\n\n", true},
		{"costs.yaml", "\xef\xbb\xbf\n", true},
		{"costs.yaml", "\xff\xfe\n\x00", true},
		{"team/guards.yaml", "", true},
		{"callers.yaml", "# nobody\n", true},
		{"callers.yaml", deleted, true},
		{"callers.yaml", aPerson, true},
		{"costs.yaml", "# none\n", false},
		{"costs.yaml", deleted, false},
		{"callers.yaml", strings.Replace(anAgent, "{a:", "{other:", 1), false},
	} {
		watching(t, func(t *testing.T, g *Gateway, source *dirSource) {
			first := g.engine()
			source.write(c.file, c.text)
			if c.text == deleted {
				must.Succeed(t, os.Remove(filepath.Join(source.dir, c.file)))
			}
			time.Sleep(time.Second)
			source.write("other.yaml", "observe: true\n") // a later edit does not confirm the loss
			time.Sleep(time.Second)
			if refused := g.engine() == first; refused != c.refused || g.gate.AllowsAnonymous() {
				t.Errorf("%s as %q: refused = %v", c.file, c.text, refused)
			}
			if err := g.Reload(); err != nil || g.engine() == first {
				t.Errorf("%s as %q: a signal does not load it: %v", c.file, c.text, err)
			}
		})
	}
}

func TestALoadThatFailsIsRepeated(t *testing.T) {
	for _, why := range []cause{onChange, onSignal} {
		watching(t, func(t *testing.T, g *Gateway, source *dirSource) {
			source.failures.Store(3)
			if why == onChange {
				source.write("costs.yaml", "# none\n")
			} else {
				source.write("costs.yaml", "") // which only a signal loads
				_ = g.Reload()
			}
			time.Sleep(5 * time.Second)
			if costs := g.engine().Document().Costs; len(costs) > 0 {
				t.Errorf("after a %s, the costs are still %v", why, costs)
			}
		})
	}
}
