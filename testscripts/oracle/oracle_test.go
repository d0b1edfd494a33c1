package oracle

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/diff"
)

// trial is a generated change, and messages to send under both of its sides.
type trial struct {
	*rig
	old, new *bundle.Bundle
	report   *diff.Report
	messages []message
}

func newTrial(t *testing.T, seed uint64) *trial {
	s := arbitrary.New(seed)
	old, new := s.Histories()
	if seed%4 != 0 {
		old = s.Document()
		new = s.Edit(old)
	}
	if s.Chance(2) {
		old, new = new, old
	}
	r := newRig(t)
	tr := &trial{rig: r, old: r.runnable(old), new: r.runnable(new), messages: messages(s, 48)}
	var err error
	if tr.report, err = diff.Compare(tr.old, tr.new); err != nil {
		t.Fatal(err)
	}
	return tr
}

// contradict runs the messages under the given bundles, and then under the old one alone. It describes
// the first that got further in the first run or, if the two must be equal, in either.
func (tr *trial) contradict(equal bool, seen *tally, bundles ...*bundle.Bundle) string {
	// Where the sides may differ, the old one is sent only what passed, so that both have one history.
	var messages []message
	var now []fate
	all := tr.run(tr.messages, bundles...)
	for i, f := range all {
		m := tr.messages[i]
		if seen.add(m, f); equal || f.passage != stopped {
			m.followsUp = m.followsUp && (equal || all[i-1].passage != stopped)
			messages, now = append(messages, m), append(now, f)
		}
	}
	was := tr.run(messages, tr.old)
	for i, m := range messages {
		// An approval covers a follow-up request, so these compare only if the call was approved for the same rule.
		if m.followsUp && was[i-1].heldBy != now[i-1].heldBy && was[i].passage != stopped && now[i].passage != stopped {
			continue
		}
		if further(now[i], was[i]) || equal && further(was[i], now[i]) {
			var lines []string
			for j, m := range messages[:i+1] {
				lines = append(lines, fmt.Sprintf("%s\n\twas %s, now %s", m, was[j], now[j]))
			}
			return strings.Join(lines, "\n") + "\n" + textdiff.Unified("old", "new", bundle.Text(tr.old.Document), bundle.Text(tr.new.Document))
		}
	}
	return ""
}

func further(a, b fate) bool {
	return a.passage > b.passage || a.passage != stopped && b.redacted && !a.redacted
}

// tally counts what became of each kind of message, to show that the runs mean something.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) count(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what]++
}

func (c *tally) add(m message, f fate) {
	kind := "method"
	if m.followsUp {
		kind = "follow-up"
	} else if lang.IsCall(m.method) {
		kind = "call"
	}
	c.count(kind + " " + f.String())
}

func TestGatewaysNeverContradictAProof(t *testing.T) {
	seen := &tally{counts: map[string]int{}}
	t.Run("seeds", func(t *testing.T) {
		for seed := range arbitrary.Seeds(40) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				tr := newTrial(t, seed)
				switch result := tr.report.Result; {
				case tr.old.Digest == tr.new.Digest || result == diff.Unknown:
				case result == diff.Wider:
					// The oracle must be able to see a widening, or its silence would say nothing.
					if seed%2 == 0 && tr.contradict(false, seen, tr.new) != "" {
						seen.count("wider caught")
					}
				default:
					tr.check(seen)
				}
			})
		}
	})
	t.Log(seen.counts)
	for _, what := range []string{
		"same", "narrower", "reload", "wider caught", "call passed", "call approved", "call stopped",
		"follow-up passed", "follow-up stopped", "method passed", "method stopped",
	} {
		if seen.counts[what] == 0 {
			t.Errorf("no trial has %q", what)
		}
	}
}

func (tr *trial) check(seen *tally) {
	result := tr.report.Result
	seen.count(string(result))
	if fault := tr.contradict(result == diff.Same, seen, tr.new); fault != "" {
		tr.t.Fatalf("it is called %s, but:\n%s", result, fault)
	}
	// A reported reset says that a reload may let more through, once. More flagged results would change the history too.
	if len(tr.report.Resets) > 0 || slices.ContainsFunc(tr.report.Changes, func(c diff.Change) bool { return c.Kind == diff.Output }) {
		return
	}
	seen.count("reload")
	if fault := tr.contradict(false, seen, tr.old, tr.new); fault != "" {
		tr.t.Fatalf("it is called %s with no reset, but with a reload halfway:\n%s", result, fault)
	}
}
