package audit

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
)

// appendDenials appends n denials, a minute apart. Numbers 7, 107 and so on are stored as single events.
func appendDenials(t *testing.T, l *Log, n int) {
	events := make([]Event, n)
	for i := range events {
		events[i] = call(epoch.Add(time.Duration(i)*time.Minute), "a", fmt.Sprint("tool", i%2), lang.Deny)
		events[i].Run = fmt.Sprint("run", i/100)
		if i%100 == 6 {
			events[i].Destination = strings.Repeat("x", maxReason) // too large for a segment
		}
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
		tables := []string{"segments", "single_events", "chains", "postings", "blocks", "checkpoints"}
		for _, table := range tables {
			run(fmt.Sprintf(`CREATE TABLE saved_%s AS SELECT * FROM %[1]s`, table))
		}
		term := fmt.Sprint(Condition{"tool", "tool1"}.Term())
		for script, want := range map[string]string{
			`UPDATE single_events SET body = replace(body, 'deny', 'allow')`: "1-7 it does not match its hash",
			`UPDATE single_events SET body = 'x' WHERE id = #507`:            "1-507 it does not match its hash",
			`UPDATE single_events SET at = at + 1 WHERE id = #107`:           "1-107 it does not match its hash",
			`UPDATE single_events SET long_args = '{}' WHERE id = #7`:        "1-7 it does not match its hash",
			`UPDATE single_events SET hash = substr(hash, 1, 4)`:             "1-7 it does not match its hash",
			`UPDATE segments SET hash = substr(hash, 1, 4)`:                  "1-6 it does not match its hash",
			`UPDATE segments SET data = hash WHERE id = #6`:                  "1-1 it cannot be read, nor can any up to 1-6",
			`UPDATE segments SET id = #5 WHERE id = #6`:                      "1-1 it cannot be read",
			`DELETE FROM segments WHERE id = #6`:                             "1-1 it was removed, with all up to 1-6",
			`DELETE FROM single_events WHERE id = #7`:                        "1-7 it was removed",

			`DELETE FROM segments WHERE id > #507; UPDATE chains SET tail = NULL`: "1-508 it was removed, with all up to 1-600",

			`DELETE FROM segments; DELETE FROM single_events;
			DELETE FROM chains WHERE chain = 1`: "1-0 the chain's head was removed",

			`DELETE FROM blocks`:                          "1-1 the index was edited",
			`UPDATE blocks SET max_request = min_request`: "1-2 the index was edited",
			`DELETE FROM postings WHERE term = ` + term:   "1-2 the index was edited",

			`INSERT INTO checkpoints SELECT 1, 7, hash FROM single_events WHERE id = #7`: "1-6 it stands before",

			`INSERT INTO single_events SELECT #601, at, body, hash, NULL, 0
			FROM single_events WHERE id = #7`: "1-601 it was added",
			`INSERT INTO single_events SELECT #3, at, body, hash, NULL, 0
			FROM single_events WHERE id = #7`: "1-3 it is stored twice",

			`UPDATE single_events SET id = 0 WHERE id = #7; UPDATE single_events SET id = #7 WHERE id = #107;
			UPDATE single_events SET id = #107 WHERE id = 0`: "1-7 it does not match its hash",

			`DELETE FROM segments WHERE id > #507; UPDATE chains SET tail = NULL, seq = 507,
			head = (SELECT hash FROM single_events WHERE id = #507) WHERE chain = 1`: "1-600 the log names it",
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

func TestEveryByteOfASegmentIsProtected(t *testing.T) {
	state := t.TempDir()
	l, db := open(t, state), teststate.SQL(t, state)
	appendDenials(t, l, 4)
	var tail []byte
	must.Succeed(t, db.QueryRowContext(t.Context(), `SELECT tail FROM chains WHERE chain = 1`).Scan(&tail))
	// A skew says only when to prune, so compare the events without it.
	events := func(data []byte) string {
		rows := appendUnpacked(nil, eventID(1, 4), nil, data, fullBitmap.has)
		for i := range rows {
			rows[i].skew = 0
		}
		return fmt.Sprint(rows)
	}
	head := must.Get(l.heads(t.Context()))[0]
	for i := range tail {
		edited := slices.Clone(tail)
		edited[i] ^= 2
		v := verifier{result: &Verification{OK: true}, head: head}
		for _, r := range appendUnpacked(nil, eventID(1, 4), must.Get(hex.DecodeString(head.Hash)), edited, fullBitmap.has) {
			v.check(r, "", nil)
		}
		if v.result.OK && events(edited) != events(tail) {
			t.Errorf("an edit of byte %d passes", i)
		}
	}
	must.Get(db.ExecContext(t.Context(), `UPDATE chains SET tail = $1 WHERE chain = 1`,
		bytes.Replace(tail, []byte("tool1"), []byte("toolX"), 1)))
	appendDenials(t, l, 2)
	if v := must.Get(l.Verify(t.Context(), nil)); len(v.Problems) != 1 || v.Problems[0].Event != "1-2" {
		t.Errorf("verification = %+v, want the first event with that tool named", v)
	}
}

func TestPruningAtAnyEventKeepsTheRest(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, l *Log) {
		appendDenials(t, l, 600)
		heads := must.Get(l.heads(t.Context()))
		for _, n := range []int{1, 2, 6, 7, 30, 511, 512, 598, 599, 600} {
			must.Succeed(t, l.PruneBefore(t.Context(), epoch.Add(time.Duration(n)*time.Minute-time.Second)))
			v, left := must.Get(l.Verify(t.Context(), heads)), must.Get(l.Search(t.Context(), Filter{Limit: 1000})).Events
			if !v.OK || v.Checkpoints[0].Seq != int64(n) || int(v.Events) != 600-n || len(left) != 600-n {
				t.Fatalf("after %d: %d events are left, and verification = %+v", n, len(left), v)
			}
		}
		if size := must.Get(l.Size(t.Context())); size != 0 {
			t.Errorf("an empty log takes %d bytes", size)
		}
	})
}

func TestVerifyingWhileAGatewayWritesAndPrunes(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		gateway, reader := open(t, state), open(t, state)
		appendDenials(t, gateway, 600)
		var done atomic.Bool
		var wg sync.WaitGroup
		wg.Go(func() {
			for !done.Load() {
				if v, err := reader.Verify(t.Context(), nil); err != nil || !v.OK {
					t.Errorf("verification = %+v, %v", v, err)
					return
				}
			}
		})
		for n := range 40 {
			must.Succeed(t, gateway.Append(t.Context(), call(time.Now(), "a", "t", lang.Allow)))
			must.Succeed(t, gateway.PruneBefore(t.Context(), epoch.Add(time.Duration(15*n)*time.Minute)))
		}
		done.Store(true)
		wg.Wait()
	})
}

func TestPruningToASizeTakesTheOldestOfEveryChain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, l *Log) {
		add := func(chain, n int, ago time.Duration, tool string) {
			appendTo(t, l, chain, slices.Repeat([]Event{call(time.Now().Add(-ago), "a", tool, lang.Allow)}, n))
			must.Succeed(t, l.CatchUp(t.Context()))
		}
		add(3, 1, 4*time.Hour, "first")
		add(2, blockSize-1, 3*time.Hour, "second")
		add(1, blockSize-1, 2*time.Hour, "third")
		add(3, 1, time.Hour, "fourth")
		must.Succeed(t, l.PruneToSize(t.Context(), must.Get(l.Size(t.Context()))-1))
		oldest := must.Get(l.Search(t.Context(), Filter{Oldest: true, Limit: 1})).Events[0]
		if v := must.Get(l.Verify(t.Context(), nil)); !v.OK || v.Events != blockSize || oldest.Tool != "third" {
			t.Errorf("the oldest event is the %s; verification = %+v", oldest.Tool, v)
		}
	})
}
