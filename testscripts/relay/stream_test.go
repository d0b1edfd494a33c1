//go:build sdks

package relay

import (
	"context"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestEverySplitOfTheArgumentsGivesTheSameVerdict(t *testing.T) {
	denied := call{"call_pay", readme.name, `{"path":"/hr/pay\u0072oll/x"}`}
	allowed := call{"call_ok", readme.name, `{"path":"/hr/pay\u0073lip/x"}`}
	inEach(t, streamed, func(t *trial) {
		for at := range len(denied.args) + 2 {
			a := answer{calls: []call{denied, allowed}, split: func(args string) []string { return []string{args[:at], args[at:]} }}
			if at > len(denied.args) {
				a.drip, a.split = true, func(args string) []string { return strings.Split(args, "") }
			}
			t.provider.will(a)
			t.wantCalls(t.ask(t.agent()), allowed)
			if t.wantUnsent(call{id: denied.id}); strings.Contains(t.wire.String(), "0072") || strings.Contains(t.wire.String(), "oll/") {
				t.Fatalf("split at %d, a fragment was sent:\n%s", at, &t.wire)
			}
		}
	})
}

// The provider goes on only once the agent has heard each text, so a relay that kept one back would never end.
func TestTextIsNotDelayed(t *testing.T) {
	inEach(t, streamed, func(t *trial) {
		heard := make(chan string, 2)
		t.heard = func(text string) {
			if strings.HasPrefix(text, "Said") {
				heard <- text
			}
		}
		t.provider.will(answer{text: "Said first.", calls: []call{readme}, after: "Said last.", each: func(event string) bool {
			if strings.Contains(event, "Said") && strings.Contains(event, `"delta"`) {
				select {
				case <-heard:
				case <-t.Context().Done():
				}
			}
			return true
		}})
		r := t.ask(t.agent())
		if t.wantCalls(r, readme); r.text != "Said first.Said last." {
			t.Errorf("the text is %q", r.text)
		}
	})
}

func TestACutStreamDeliversNoCall(t *testing.T) {
	second := call{"call_second", readme.name, `{"path":"/work/second"}`}
	inEach(t, streamed, func(t *trial) {
		said := answer{text: "Looking.", calls: []call{readme, second}}
		_, events := formats[strings.Replace(t.api, "chat", "completions", 1)](said, nil)
		whole := len(events)
		if t.api == "chat" {
			whole-- // its finish reason ends an answer, and some servers send no [DONE]
		}
		for cut := 1; cut < whole; cut++ {
			left := cut
			said.each = func(string) bool { left--; return left > 0 }
			t.provider.will(said)
			if problem := t.fail(t.agent()); !strings.Contains(problem.Get("message").Text(), "ended before it was whole") {
				t.Errorf("cut after %d events: %s", cut, problem)
			}
			t.wantUnsent(readme)
			t.wantUnsent(second)
		}
	})
}

func TestHangingUpReachesTheProviderAndStillCosts(t *testing.T) {
	inEach(t, streamed, func(t *trial) {
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		t.heard = func(text string) {
			if text != "" {
				hangUp()
			}
		}
		t.provider.will(answer{text: strings.Repeat("word ", 80), each: func(event string) bool {
			if strings.Contains(event, "word") {
				<-t.provider.asked()[0].done
			}
			return !strings.Contains(event, "word")
		}})
		if _, err := t.agent().ask(ctx); err == nil {
			t.Fatal("the answer came whole")
		}
		harness.Eventually(t.T, "the spend", func() bool { return len(t.recorded(t.run, "spend", "cost_cents")) == 1 })
		// 100 tokens out alone cost 0.36.
		if cents := t.recorded(t.run, "spend", "cost_cents")[0]; cents < "0.36" || cents > "1.1" {
			t.Errorf("it cost %s cents", cents)
		}
	})
}
