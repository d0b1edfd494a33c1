package relay

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

// maxResults limits the tool results in one request, since each can cause a commit to the store.
const maxResults = 10_000

func (x *exchange) listResults() ([]llm.ToolResult, *apiError) {
	var results []llm.ToolResult
	x.api.MapResults(x.body, func(r llm.ToolResult) *jsonval.Value {
		if len(results) <= maxResults {
			results = append(results, r)
		}
		return r.Content
	})
	if len(results) > maxResults {
		return nil, errorf(http.StatusBadRequest, "the request holds more than %d tool results", maxResults)
	}
	return results, nil
}

// inspectResults returns the request with its results as the model may have them. It replaces a blocked result and does
// not refuse the request, because every later request of the conversation contains that result too.
func (x *exchange) inspectResults(results []llm.ToolResult, previous turn) (*jsonval.Value, *apiError) {
	sent, err := x.findSent(results)
	if err != nil && x.enforced {
		return nil, storeUnavailable()
	}
	outputs := make([]enforce.Output, len(results))
	for i, r := range results {
		outputs[i] = x.outputOf(r, previous.call(r.CallID))
		if sent != nil {
			if outputs[i].Before, err = x.asSentBefore(sent[i], r); err != nil {
				return nil, storeUnavailable()
			}
		}
	}
	inspections, err := x.Enforcer.InspectAll(x.ctx, x.engine, outputs)
	if err != nil {
		return nil, storeUnavailable() // to withhold a result for that would change the history
	}
	x.setInspectionHeaders(inspections)
	i := -1
	return x.api.MapResults(x.body, func(r llm.ToolResult) *jsonval.Value {
		i++
		in := inspections[i]
		if in.Value == nil {
			in.Value = r.AsContent("firewall block: the tool ran, but its result is withheld (" + in.Cause() + ")")
		}
		if outputs[i].Before != nil && in.Outcome == lang.Flagged {
			in.Value = llm.WithoutCacheMarks(in.Value) // the marks need not be old, and the finding may be in one
		}
		if sent != nil {
			x.willSend(sent[i], in.Outcome, in.Value)
		}
		return in.Value
	}), nil
}

// outputOf describes a result to the enforcer. `stored` is its call, if the provider stores the conversation.
func (x *exchange) outputOf(r llm.ToolResult, stored llm.PastCall) enforce.Output {
	args, _ := r.Call.Args(x.Limits) // if the arguments are not JSON, args is their text
	req := x.toolRequest(cmp.Or(r.Call.Tool, stored.Tool, lang.UnknownTool), lang.SurfaceResponse, args)
	req.Hook.CallID = r.CallID
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%s", req.Call.Run, req.Call.Tool, r.CallID, r.Content))
	neverRan := r.Call.Tool == llm.StandInTool || stored.Refusal != ""
	_, marksFailures := x.api.(llm.Messages)
	return enforce.Output{
		Request: req, Message: r.Content, OnlyFindings: !r.Latest || neverRan, DedupKey: fmt.Sprintf("%x", sum),
		Source: hide.Source{Failed: r.Failed || neverRan}, MayHaveFailed: !marksFailures,
	}
}

var outcomesBySeverity = []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}

func (x *exchange) setInspectionHeaders(inspections []engine.Inspection) {
	worst, signals := -1, []string(nil)
	for _, in := range inspections {
		worst = max(worst, slices.Index(outcomesBySeverity, in.Outcome))
		if in.Outcome != lang.Clean {
			signals = append(signals, in.Signals...)
		}
	}
	if worst >= 0 {
		x.w.Header().Set("Mcp-Firewall-Output-Inspection", string(outcomesBySeverity[worst]))
	}
	if signals != nil {
		slices.Sort(signals)
		x.w.Header().Set("Mcp-Firewall-Output-Signals", strings.Join(slices.Compact(signals), ","))
	}
}
