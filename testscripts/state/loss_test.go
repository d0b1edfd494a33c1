package state

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// wantLoss checks that a gateway runs no more calls, and says why in the denial, its health and its log.
func wantLoss(t *testing.T, r *rig, g *harness.Gateway) {
	t.Helper()
	before := len(r.up.Received("tools/call"))
	for _, tool := range []string{"echo", "five", "echo"} {
		call(g, tool, `{}`).wantText(t, denied).wantText(t, "deleted, replaced or damaged")
	}
	if ran := len(r.up.Received("tools/call")) - before; ran > 0 {
		t.Errorf("%d calls ran", ran)
	}
	health := response{g.Do("GET", "/health", "")}.wantText(t, "deleted, replaced or damaged")
	if health.Status != http.StatusServiceUnavailable {
		t.Errorf("health = %d", health.Status)
	}
	g.WaitLog(`level=ERROR msg="the state is lost`)
}

// The store's own tests have the other ways to lose a file.
func TestAStateThatIsLostUnderAGateway(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows protects open files")
	}
	for name, lose := range map[string]func(state string) error{
		"directory deleted": os.RemoveAll,
		"mapped file cut":   func(state string) error { return os.Truncate(filepath.Join(state, "state.db-shm"), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, t.TempDir())
			g := r.serve()
			call(g, "five", `{}`).wantText(t, done)
			must.Succeed(t, lose(r.state))
			wantLoss(t, r, g)
			g.Stop()
		})
	}
}

func TestAnEmptiedFileDoesNotBecomeANewState(t *testing.T) {
	r := newRig(t, t.TempDir())
	g := r.serve()
	g.Stop()
	must.Succeed(t, os.Truncate(filepath.Join(r.state, "state.db"), 0))
	cmd := harness.Command(t, "serve", r.policy, "--state", r.state, "--listen", "127.0.0.1:0")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	out, err := cmd.CombinedOutput()
	if err == nil || !regexp.MustCompile(`(?s)was cut to 0 bytes.*move the directory`).Match(out) {
		t.Fatalf("serve: %v: %s", err, out)
	}
	must.Succeed(t, os.Rename(r.state, filepath.Join(t.TempDir(), "cut")))
	r.serve().WaitLog("created a new state")
}

func TestADatabaseThatIsMadeAnewUnderAGateway(t *testing.T) {
	r := newRig(t, teststate.Postgres(t))
	g := r.serve()
	call(g, "five", `{}`).wantText(t, done)
	// The drop can deadlock with the gateway's background work, and PostgreSQL may then cancel the drop.
	db := teststate.SQL(t, r.state)
	harness.Eventually(t, "the schema to be dropped", func() bool {
		_, err := db.ExecContext(t.Context(), `DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
		return err == nil
	})
	r.serve().WaitLog("created a new state")
	wantLoss(t, r, g)
}
