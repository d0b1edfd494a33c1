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
	forEachAPI(t, streamed, func(t *trial) {
		for at := range len(denied.args) + 2 {
			a := answer{calls: []call{denied, allowed}, split: func(args string) []string {
				return []string{args[:at], args[at:]}
			}}
			if at > len(denied.args) {
				a.byteByByte, a.split = true, func(args string) []string { return strings.Split(args, "") }
			}
			t.provider.willAnswer(a)
			t.wantCalls(t.ask(t.agent()), allowed)
			t.wantUnsent(call{id: denied.id})
			if strings.Contains(t.wire.String(), "0072") || strings.Contains(t.wire.String(), "oll/") {
				t.Fatalf("split at %d, a fragment was sent:\n%s", at, &t.wire)
			}
		}
	})
}

// The provider continues only after the agent has received each text, so a relay that buffered text would hang.
func TestTextIsNotDelayed(t *testing.T) {
	forEachAPI(t, streamed, func(t *trial) {
		delivered := make(chan string, 2)
		t.onText = func(text string) {
			if strings.HasPrefix(text, "Said") {
				delivered <- text
			}
		}
		waitForAgent := func(event string) bool {
			if strings.Contains(event, "Said") && strings.Contains(event, `"delta"`) {
				select {
				case <-delivered:
				case <-t.Context().Done():
				}
			}
			return true
		}
		t.provider.willAnswer(answer{text: "Said first.", calls: []call{readme}, after: "Said last.", afterEvent: waitForAgent})
		r := t.ask(t.agent())
		t.wantCalls(r, readme)
		if r.text != "Said first.Said last." {
			t.Errorf("the text is %q", r.text)
		}
	})
}

func TestACutStreamDeliversNoCall(t *testing.T) {
	second := call{"call_second", readme.name, `{"path":"/work/second"}`}
	forEachAPI(t, streamed, func(t *trial) {
		said := answer{text: "Looking.", calls: []call{readme, second}}
		_, events := formats[strings.Replace(t.api, "chat", "completions", 1)](said, nil)
		whole := len(events)
		if t.api == "chat" {
			whole-- // the finish reason completes an answer, because some servers send no [DONE]
		}
		for cut := 1; cut < whole; cut++ {
			left := cut
			said.afterEvent = func(string) bool { left--; return left > 0 }
			t.provider.willAnswer(said)
			problem := t.askForError(t.agent())
			if !strings.Contains(problem.Get("message").Text(), "ended before it was whole") {
				t.Errorf("cut after %d events: %s", cut, problem)
			}
			t.wantUnsent(readme)
			t.wantUnsent(second)
		}
	})
}

func TestDisconnectingReachesTheProviderAndStillCosts(t *testing.T) {
	forEachAPI(t, streamed, func(t *trial) {
		ctx, disconnect := context.WithCancel(t.Context())
		defer disconnect()
		t.onText = func(text string) {
			if text != "" {
				disconnect()
			}
		}
		t.provider.willAnswer(answer{text: strings.Repeat("word ", 80), afterEvent: func(event string) bool {
			if strings.Contains(event, "word") {
				<-t.provider.received()[0].done
			}
			return !strings.Contains(event, "word")
		}})
		if _, err := t.agent().ask(ctx); err == nil {
			t.Fatal("the answer came whole")
		}
		harness.Eventually(t.T, "the spend", func() bool { return len(t.recorded(t.run, "spend", "cost_cents")) == 1 })
		// The 100 output tokens alone cost 0.36 cents.
		if cents := t.recorded(t.run, "spend", "cost_cents")[0]; cents < "0.36" || cents > "1.1" {
			t.Errorf("it cost %s cents", cents)
		}
	})
}
