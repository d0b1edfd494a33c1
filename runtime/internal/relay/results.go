package relay

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

// unknownTool is the tool name for a result whose call is neither in the request nor in the saved turn.
const unknownTool = "unknown"

// maxResults bounds the commits that one request can cause.
const maxResults = 10_000

var outcomesBySeverity = []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}

// inspectResults returns the request to send to the provider. It replaces a blocked tool result and does not refuse the
// request, because every later request of the conversation contains that result too.
func (x *exchange) inspectResults() (*jsonval.Value, *apiError) {
	results := 0
	x.api.MapResults(x.body, func(r llm.ToolResult) *jsonval.Value {
		results++
		return r.Content
	})
	if results > maxResults {
		return nil, errorf(http.StatusBadRequest, "the request holds more than %d tool results", maxResults)
	}
	earlier, err := x.loadTurn()
	if err != nil && x.enforced {
		return nil, storeUnavailable()
	}
	worst, signals := -1, []string(nil)
	outgoing := x.api.MapResults(x.body, func(r llm.ToolResult) *jsonval.Value {
		args, _ := r.Call.Args(x.Limits) // if they are not JSON, this is their text
		req := x.toolRequest(cmp.Or(r.Call.Tool, earlier.tool(r.CallID), unknownTool), lang.SurfaceResponse, args)
		raw := r.Content.Bytes()
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%s", req.Call.Run, req.Call.Tool, r.CallID, raw))
		in := x.Enforcer.Inspect(x.ctx, x.engine, enforce.Output{
			Request: req, Message: r.Content, Raw: raw, OnlyFindings: !r.Latest, DedupKey: fmt.Sprintf("%x", sum),
		})
		worst = max(worst, slices.Index(outcomesBySeverity, in.Outcome))
		if in.Outcome != lang.Clean {
			signals = append(signals, in.Signals...)
		}
		if in.Outcome == lang.Blocked {
			why := strings.Join(in.Signals, ", ")
			return r.AsContent("firewall block: the tool ran, but its result is withheld (" + why + ")")
		}
		return in.Value
	})
	if worst >= 0 {
		x.w.Header().Set("Mcp-Firewall-Output-Inspection", string(outcomesBySeverity[worst]))
	}
	if signals != nil {
		slices.Sort(signals)
		x.w.Header().Set("Mcp-Firewall-Output-Signals", strings.Join(slices.Compact(signals), ","))
	}
	if stateful, ok := x.api.(llm.StatefulAPI); ok {
		outgoing = stateful.AddRefusals(outgoing, earlier.refused())
	}
	return outgoing, nil
}
