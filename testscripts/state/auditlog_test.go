package state

import (
	"bufio"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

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
		time.Sleep(time.Second)
		pruning := r.serve("--retain", "1s")
		pruning.WaitLog("pruned events")
		pruning.Stop()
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
		const tamper = `UPDATE events SET body = replace(body, '"deny"', '"allow"')`
		if _, err := teststate.SQL(t, r.state).ExecContext(t.Context(), tamper); err != nil {
			t.Fatal(err)
		}
		out, err := harness.Command(t, "events", "verify", "--state", r.state).Output()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || exit.ExitCode() != 1 || !strings.Contains(string(out), "edited") {
			t.Errorf("after an edit: %v: %s", err, out)
		}
	})
}
