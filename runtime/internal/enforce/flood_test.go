package enforce

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

func TestAFloodOfFindingsIsCountedAndNotListed(t *testing.T) {
	e := load(t, `guards: [{id: taint, tool: s.send, verdict: deny,
		sequence: {after: [{tool: s.step}, {output: flagged}], within: 1h}}]`)
	secret := fmt.Sprintf(`{"text": %q}`, sample.Secret(sample.Kinds()[0]))
	for name, end := range map[string]func(*gateway, Request){
		"the call's response": func(g *gateway, req Request) {
			g.Inspect(g.t.Context(), e, Output{Request: req, Message: jsonval.MustParse(`{}`)})
		},
		"a minute": func(*gateway, Request) { time.Sleep(floodInterval) },
		"shutdown": func(g *gateway, _ Request) { g.Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			g, req := newGateway(t, t.TempDir(), e, approval.Options{}), request("s.", `{}`)
			if name == "the call's response" {
				req = g.want(NotRefused, request("s.fetch", `{}`)).Request
			}
			notify := func(times int, message string, want lang.OutputOutcome) {
				for range times {
					o := Output{Request: req, Message: jsonval.MustParse(message), OnlyFindings: true}
					if got := g.Inspect(t.Context(), e, o).Outcome; got != want {
						t.Fatalf("%s: got %s, want %s", name, got, want)
					}
				}
			}
			notify(30, injected, lang.Flagged)
			g.want(NotRefused, request("s.step", `{}`))
			notify(1, injected, lang.Flagged)
			g.want(Denied, request("s.send", `{}`)) // a message that is left out still counts in a sequence
			notify(5, secret, lang.Blocked)
			end(g, req)
			time.Sleep(time.Second)

			found := slices.DeleteFunc(g.events(audit.Filter{Kind: audit.KindOutput}), func(e audit.Event) bool {
				return e.Outcome == lang.Clean
			})
			const counted = "messages with findings that have no event of their own: 25"
			if len(found) != floodAfter+2 || found[0].Reason != counted || found[0].Outcome != lang.Blocked ||
				len(found[0].Signals) < 2 || found[1].Outcome != lang.Blocked {
				t.Errorf("after %s: %d events, the last two %+v", name, len(found), found[:2])
			}
		})
	}
}
