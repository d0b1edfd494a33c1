package state

import (
	"bufio"
	"bytes"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestEventsFollowsARunningGateway(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		g := r.serve()
		call(g, "echo", `{}`, "Mcp-Firewall-Run", "first")
		cmd := harness.Command(t, "events", "--follow", "--tool", "up.echo", "--state", r.state)
		out, err := cmd.StdoutPipe()
		if err = errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		lines := bufio.NewScanner(out)
		for _, run := range []string{"first", "second"} {
			if !lines.Scan() || !strings.HasSuffix(lines.Text(), "(run "+run+")") {
				t.Fatalf("got %q, want run %s", lines.Text(), run)
			}
			call(g, "read", `{}`)
			call(g, "echo", `{}`, "Mcp-Firewall-Run", "second")
		}
	})
}

func TestVerifyPassesPruningAndFailsAnEdit(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		g := r.serve()
		call(g, "read", `{}`).wantText(t, done)
		g.Stop()
		r.run("events", "retain", "--age", "1s")
		time.Sleep(2500 * time.Millisecond)
		pruning := r.serve()
		pruning.WaitLog("pruned events")
		pruning.Stop()
		r.run("events", "retain", "--age", "30d")
		g.Restart()
		call(g, "mail", `{}`).wantText(t, denied) // history is not pruned
		g.Stop()

		verify := []string{"events", "verify"}
		for _, m := range regexp.MustCompile(`head=(\S+)`).FindAllStringSubmatch(g.Log(), -1) {
			verify = append(verify, "--head", m[1])
		}
		verified := r.run(verify...)
		if len(verify) == 2 || !strings.Contains(verified, "pruned to") || len(r.events("--tool", "up.read")) > 0 {
			t.Fatalf("%q: %s", verify, verified)
		}
		editLastEvents(t, r.state, "deny", "pass")
		out, err := harness.Command(t, "events", "verify", "--state", r.state).Output()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || exit.ExitCode() != 1 || !strings.Contains(string(out), "edited") {
			t.Errorf("after an edit: %v: %s", err, out)
		}
	})
}

// editLastEvents replaces a text in the newest events of each chain, as someone who can write to the database could.
func editLastEvents(t *testing.T, state, old, replacement string) {
	db := teststate.SQL(t, state)
	for chain := 1; chain <= 64; chain++ {
		var tail []byte
		must.Succeed(t, db.QueryRowContext(t.Context(), `SELECT tail FROM chains WHERE chain = $1`, chain).Scan(&tail))
		if edited := bytes.ReplaceAll(tail, []byte(old), []byte(replacement)); !bytes.Equal(edited, tail) {
			must.Get(db.ExecContext(t.Context(), `UPDATE chains SET tail = $1 WHERE chain = $2`, edited, chain))
		}
	}
}

func TestOnlyACommandShortensRetention(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		wantRetention := func(want string) {
			t.Helper()
			if got := r.run("events", "retain"); !strings.Contains(got, "keeps: "+want+".") {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		r.serve("--retain", "90d", "--retain-size", "1GB")
		r.serve().WaitLog("the state's retention is in force")
		r.serve("--retain", "1s", "--retain-size", "1MB").WaitLog("is not in force")
		wantRetention("90d, up to 1.0 GB")
		r.serve("--retain", "0")
		wantRetention("any age, up to 1.0 GB")
		r.run("events", "retain", "--age", "7d", "--as", "ann")
		wantRetention("7d, up to 1.0 GB")

		var got []string
		for _, e := range r.events("--kind", "retention") {
			got = append(got, e.Get("by").Text()+": "+e.Get("reason").Text())
		}
		const want = "serve: any age, up to 1.0 GB (was 90d, up to 1.0 GB); ann: 7d, up to 1.0 GB (was any age, up to 1.0 GB)"
		if strings.Join(got, "; ") != want {
			t.Errorf("recorded: %q", got)
		}
	})
}
