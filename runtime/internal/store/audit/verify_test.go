package audit

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
)

// appendDenials appends n denials, a minute apart.
func appendDenials(t *testing.T, l *Log, n int) {
	events := make([]Event, n)
	for i := range events {
		events[i] = call(epoch.Add(time.Duration(i)*time.Minute), "a", fmt.Sprint("tool", i%2), lang.Deny)
		events[i].Run = fmt.Sprint("run", i/100)
	}
	must.Succeed(t, l.Append(t.Context(), events...))
	must.Succeed(t, l.CatchUp(t.Context()))
}

func TestTamperingFailsVerification(t *testing.T) {
	seq := regexp.MustCompile(`#(\d+)`)
	teststate.Each(t, func(t *testing.T, state string) {
		l, db := open(t, state), teststate.SQL(t, state)
		run := func(script string) {
			must.Get(db.ExecContext(t.Context(), seq.ReplaceAllString(script, fmt.Sprintf("(%d + $1)", eventID(1, 0)))))
		}
		appendDenials(t, l, 600)
		head := must.Get(l.Verify(t.Context(), nil)).Heads
		tables := []string{"events", "chains", "postings", "blocks", "checkpoints"}
		for _, table := range tables {
			run(fmt.Sprintf(`CREATE TABLE saved_%s AS SELECT * FROM %[1]s`, table))
		}
		term := fmt.Sprint(Condition{"tool", "tool1"}.Term())
		for script, want := range map[string]string{
			`UPDATE events SET body = replace(body, 'deny', 'allow') WHERE id = #7`: "1-7 it does not match its hash",
			`UPDATE events SET body = 'x' WHERE id = #600`:                          "1-600 it does not match its hash",
			`UPDATE events SET at = at + 1 WHERE id = #512`:                         "1-512 it does not match its hash",
			`UPDATE events SET long_args = '{}' WHERE id = #8`:                      "1-8 it does not match its hash",
			`DELETE FROM events WHERE id = #1`:                                      "1-1 it was removed",
			`DELETE FROM events WHERE id = #600`:                                    "1-600 it was removed",
			`DELETE FROM events WHERE id BETWEEN #500 AND #520`:                     "1-500 it was removed, with all up to 1-520",
			`DELETE FROM events`:                                                    "1-1 it was removed, with all up to 1-600",
			`DELETE FROM events; DELETE FROM chains WHERE chain = 1`:                "1-0 the chain's head was removed",
			`DELETE FROM blocks`:                                                    "1-1 the index was edited",
			`DELETE FROM postings WHERE term = ` + term:                             "1-2 the index was edited",
			`INSERT INTO checkpoints SELECT 1, 9, hash FROM events WHERE id = #9`:   "1-1 it stands before",

			`INSERT INTO events SELECT #601, at, body, hash, NULL FROM events WHERE id = #1`: "1-601 it was added",

			`UPDATE events SET id = 0 WHERE id = #3; UPDATE events SET id = #3 WHERE id = #4;
			UPDATE events SET id = #4 WHERE id = 0`: "1-3 it does not match its hash",

			`DELETE FROM events WHERE id > #590; UPDATE chains
			SET seq = 590, head = (SELECT hash FROM events WHERE id = #590) WHERE chain = 1`: "1-600 the log names it",
		} {
			run(script)
			v := must.Get(l.Verify(t.Context(), head))
			if v.OK || !strings.HasPrefix(v.Problems[0].Event+" "+v.Problems[0].Message, want) {
				t.Errorf("%s: got %.200v, want %q", script, fmt.Sprint(v.Problems), want)
			}
			for _, table := range tables {
				run(fmt.Sprintf(`DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM saved_%[1]s`, table))
			}
		}
		if v := must.Get(l.Verify(t.Context(), head)); !v.OK || v.Events != 600 {
			t.Errorf("restored: %+v", v)
		}
		head[0].Hash = strings.Repeat("0", 64)
		if v := must.Get(l.Verify(t.Context(), head)); v.OK {
			t.Error("a chain with another hash than the logged one passes")
		}
	})
}
