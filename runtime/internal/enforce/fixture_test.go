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

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// The fixture is a state of schema version 1, made by writeFixture at the fake clock's start. It never changes.
const fixture = "testdata/state-v1.db.gz"

func TestAStateOfVersion1StillWorks(t *testing.T) {
	e := load(t, holdSend+`, guards: [{id: two, tool: s.get, rate: {max: 2, within: 1h}, verdict: deny}]`)
	synctest.Test(t, func(t *testing.T) {
		if _, err := os.Stat(fixture); errors.Is(err, fs.ErrNotExist) && os.Getenv("MCPFW_TEST_UPDATE") != "" {
			writeFixture(t, newGateway(t, t.TempDir(), e, approval.Options{}))
		}
		dir := t.TempDir()
		data := must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(must.Get(os.ReadFile(fixture)))))))
		if err := os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		g := newGateway(t, dir, e, approval.Options{})

		g.want(NotRefused, request("s.get", `{"carried": true}`))
		g.want(Denied, request("s.get", `{}`))
		g.want(NotRefused, request("s.send", `{"approved": true}`))
		pending := g.pending()
		if len(pending) != 1 || pending[0].RuleChanged || string(pending[0].Args) != `{"pending":true}` {
			t.Errorf("pending = %+v", pending)
		}
		if found := g.events(audit.Filter{Run: "run3", Tool: "s.other"}); len(found) != 60 {
			t.Errorf("%d events of the run", len(found))
		}
		runs := must.Get(g.store.Analytics.Runs(t.Context(), analytics.ByRun, audit.Filter{Run: "bot"})).Runs
		if len(runs) != 1 || runs[0].Calls != 7 {
			t.Errorf("runs = %+v", runs)
		}
		if v := must.Get(g.store.Audit.Verify(t.Context(), nil)); !v.OK || v.Events != 608 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func writeFixture(t *testing.T, g *gateway) {
	g.want(NotRefused, request("s.get", `{}`))
	g.want(NotRefused, request("s.get", `{"carried": true}`, onRoute(RouteEvaluate)))
	g.holdAndApprove(request("s.send", `{"approved": true}`))
	g.want(Held, request("s.send", `{"pending": true}`))
	for i := range 600 {
		g.want(NotRefused, request("s.other", `{}`, inRun(fmt.Sprint("run", i%10))))
	}
	must.Get(g.store.Analytics.Tools(t.Context(), audit.Filter{})) // brings the analytics up to date
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	g.store.Close()
	must.Get(w.Write(must.Get(os.ReadFile(filepath.Join(g.state, "state.db")))))
	err := errors.Join(w.Close(), os.MkdirAll(filepath.Dir(fixture), 0o750), os.WriteFile(fixture, packed.Bytes(), 0o600))
	if err != nil {
		t.Fatal(err)
	}
}
