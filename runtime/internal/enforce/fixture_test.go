package enforce

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// The fixture is a state of schema version 1, made by writeFixture at the moment at which a fake clock starts. It never changes.
const fixture = "testdata/state-v1.db.gz"

func TestAStateOfVersion1StillWorks(t *testing.T) {
	e := load(t, holdSend+`, guards: [{id: two, tool: s.get, rate: {max: 2, within: 1h}, verdict: deny}]`)
	synctest.Test(t, func(t *testing.T) {
		if _, err := os.Stat(fixture); errors.Is(err, fs.ErrNotExist) && os.Getenv("MCPFW_TEST_UPDATE") != "" {
			writeFixture(t, newCourt(t, t.TempDir(), e, approval.Options{}))
		}
		dir := t.TempDir()
		data := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(fixture)))))))
		if err := os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		c := newCourt(t, dir, e, approval.Options{})

		c.want(NotRefused, ask("s.get", `{"carried": true}`))
		c.want(Denied, ask("s.get", `{}`))
		c.want(NotRefused, ask("s.send", `{"approved": true}`))
		if pending := c.pending(); len(pending) != 1 || pending[0].RuleChanged || !pending[0].Args.Get("pending").True() {
			t.Errorf("pending = %+v", pending)
		}
		if found := c.events(audit.Filter{Run: "run3", Tool: "s.other"}); len(found) != 60 {
			t.Errorf("%d events of the run", len(found))
		}
		if runs := must(c.store.Analytics.Runs(t.Context(), analytics.ByRun, audit.Filter{Run: "bot"})).Runs; len(runs) != 1 || runs[0].Calls != 7 {
			t.Errorf("runs = %+v", runs)
		}
		if v := must(c.store.Audit.Verify(t.Context(), nil)); !v.OK || v.Events != 608 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func writeFixture(t *testing.T, c *court) {
	c.want(NotRefused, ask("s.get", `{}`))
	c.want(NotRefused, ask("s.get", `{"carried": true}`, via(RouteEvaluate)))
	c.approved(ask("s.send", `{"approved": true}`))
	c.want(Held, ask("s.send", `{"pending": true}`))
	for i := range 600 {
		c.want(NotRefused, ask("s.other", `{}`, in(fmt.Sprint("run", i%10))))
	}
	must(c.store.Analytics.Tools(t.Context(), audit.Filter{})) // which digests
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	c.store.Close()
	must(w.Write(must(os.ReadFile(filepath.Join(c.state, "state.db")))))
	if err := errors.Join(w.Close(), os.MkdirAll(filepath.Dir(fixture), 0o750), os.WriteFile(fixture, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
}
