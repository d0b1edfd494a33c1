package state

import (
	"bufio"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// The binary of commit 3f03dda made these states, whose keys were then deleted, and the transcripts of what its commands
// print for them. Each has a checkpoint, long arguments, a count, and events that are not indexed yet. They never change.
const schema1 = "testdata/schema1"

func readFixture(t *testing.T, name string) string {
	file := must.Get(os.Open(filepath.Join(schema1, name+".gz")))
	defer file.Close()
	text, err := io.ReadAll(must.Get(gzip.NewReader(file)))
	must.Succeed(t, err)
	return string(text)
}

func onBothStatesOfSchema1(t *testing.T, test func(t *testing.T, r *rig, transcript string)) {
	teststate.Each(t, func(t *testing.T, state string) {
		r := &rig{t: t, policy: must.Get(filepath.Abs(schema1)), state: state}
		if strings.Contains(state, "://") {
			must.Get(teststate.SQL(t, state).ExecContext(t.Context(), readFixture(t, "postgres.sql")))
			test(t, r, readFixture(t, "postgres.txt"))
			return
		}
		must.Succeed(t, os.WriteFile(filepath.Join(state, "state.db"), []byte(readFixture(t, "sqlite.db")), 0o600))
		test(t, r, readFixture(t, "sqlite.txt"))
	})
}

// The commands start together, so each may be the one that migrates.
func TestAMigratedStateReadsAsItDid(t *testing.T) {
	onBothStatesOfSchema1(t, func(t *testing.T, r *rig, transcript string) {
		var wg sync.WaitGroup
		for _, entry := range strings.Split("\n"+transcript, "\n$ ")[1:] {
			command, want, _ := strings.Cut(entry, "\n")
			cmd := harness.Command(t, append(strings.Fields(command), "--format", "json", "--state", r.state)...)
			wg.Go(func() {
				got, err := cmd.CombinedOutput()
				if err != nil || strings.TrimSpace(string(got)) != strings.TrimSpace(want) {
					t.Errorf("%s: %v\ngot  %.600s\nwant %.600s", command, err, got, want)
				}
			})
		}
		wg.Wait()
	})
}

func TestAMigratedStateGoesOn(t *testing.T) {
	onBothStatesOfSchema1(t, func(t *testing.T, r *rig, _ string) {
		verify := []string{"events", "verify", "--state", r.state}
		for _, head := range jsonval.MustParse(r.run("events", "verify", "--format", "json")).Get("heads").Children() {
			h := head.Value
			verify = append(verify, "--head", fmt.Sprintf("%s-%s:%s", h.Get("chain"), h.Get("seq"), h.Get("hash").Text()))
		}
		g := r.serve("--retain", "1s")
		g.WaitLog("keeps every event until")
		for _, want := range []string{`"verdict":"allow"`, `"rule":"two"`} { // one of the two calls was made before
			response{g.Do("POST", "/v1/evaluate", `{"tool": "db.export", "run": "run1"}`)}.wantText(t, want)
		}
		g.Stop()
		if got := harness.Run(t, verify...); !strings.Contains(got, "events checked: 551") {
			t.Errorf("verify: %s", got)
		}
		events := r.events("--run", "run1")
		for _, e := range []*jsonval.Value{events[0], events[len(events)-1]} {
			if found := r.events("--request", e.Get("request_id").Text()); len(found) != 1 || !found[0].Equal(e) {
				t.Errorf("by its request id, %s is found as %s", e, found)
			}
		}
		runs := r.run("runs", "--tool", "db.export", "--rule", "two", "--format", "json")
		if !strings.Contains(runs, `"calls": 57`) {
			t.Errorf("runs: %s", runs)
		}

		// These are what a gateway of schema 1 runs to record a call, to check its health, and before it indexes or prunes.
		db := teststate.SQL(t, r.state)
		for statement, want := range map[string]string{
			`INSERT INTO events (id, at, body, hash, long_args) VALUES (1, 1, '', '', NULL)`: "upgrade this mcpfw",
			`INSERT INTO notes VALUES ('', 'probe', '', 0, '')`:                              "upgrade this mcpfw",
			`SELECT seq FROM digested`:                                                       "digested",
		} {
			if _, err := db.ExecContext(t.Context(), statement); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", statement, err)
			}
		}

		editLastEvents(t, r.state, "deny", "pass")
		must.Get(db.ExecContext(t.Context(), `UPDATE single_events SET body = replace(body, 'a migration', 'the back door')`))
		out, err := harness.Command(t, verify...).Output()
		if edited := strings.Count(string(out), "it was edited"); err == nil || edited != 11+1 {
			t.Errorf("after edits on both sides of the migration: %v: %s", err, out)
		}
	})
}

func TestAMigratedStateKeepsSignIns(t *testing.T) {
	onBothStatesOfSchema1(t, func(t *testing.T, r *rig, _ string) {
		provider := oauthtest.NewProvider(t)
		dir := harness.Dir(t, map[string]string{
			"policy.yaml": fmt.Sprintf("version: 1\nservers: {docs: {url: %q, oauth: {flow: user}}}",
				provider.NewServer(t, nil).URL),
		})
		t.Setenv("MCPFW_TOKEN_KEY", rand.Text()+rand.Text())
		login := harness.Command(t, "login", "docs", dir, "--no-browser", "--state", r.state)
		keyboard, screen := must.Get(login.StdinPipe()), bufio.NewScanner(must.Get(login.StderrPipe()))
		must.Succeed(t, login.Start())
		for screen.Scan() {
			if line := strings.TrimSpace(screen.Text()); strings.HasPrefix(line, provider.URL) {
				fmt.Fprintln(keyboard, must.Get(provider.Approve(line, "ada")))
			}
		}
		must.Succeed(t, login.Wait())
		if got := r.run("pin", dir); !strings.Contains(got, "whoami") {
			t.Errorf("pin: %s", got)
		}
	})
}
