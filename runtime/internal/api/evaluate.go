package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const maxPlanSteps = 1000

// agentCall parses a call. Its identity is always that of the agent who sent the request, whatever the JSON says.
// It has folders and a prompt only if the policy trusts that agent's client.
func agentCall(r *http.Request, e *engine.Engine, object *jsonval.Value) (enforce.Request, error) {
	call, prompt, err := parseCall(object.With("subject", nil).With("claims", nil))
	call = call.MadeBy(auth.From(r.Context()).Identity)
	call.Run = cmp.Or(r.Header.Get("Mcp-Firewall-Run"), call.Run)
	call.MayRunAsSent = true // the client runs the tool, and may not read `args` unless the verdict is sanitize
	if !e.Document().TrustsClient(call.Caller) {
		call.Folders, prompt = lang.Folders{}, ""
	}
	return enforce.Request{Call: call, Route: enforce.RouteEvaluate, Prompt: prompt}, err
}

type evaluation struct {
	lang.Decision
	Request string `json:"request_id"`
}

func (a *API) evaluate(r *http.Request) (evaluation, error) {
	ctx, span := telemetry.StartRequest(r.Context(), telemetry.RouteEvaluate, "", telemetry.FromHeader(r.Header))
	defer span.End()
	body, err := a.readObject(r, callFields...)
	if err != nil {
		return evaluation{}, err
	}
	e := a.Engine()
	req, err := agentCall(r, e, body)
	if err != nil {
		return evaluation{}, err
	}
	req.Conversation, req.Receipt = r.Header.Get("Mcp-Firewall-Conversation"), r.Header.Get("Mcp-Firewall-Approval")
	result := a.Enforcer.Decide(ctx, e, req)
	if result.Refusal == enforce.StoreUnavailable {
		span.Fail()
	}
	return evaluation{withConvertedArgs(e, req.Call, result.Decision), result.Request.ID}, nil
}

// withConvertedArgs gives the client the arguments that fit the schema, if the call may go on and needs converting.
func withConvertedArgs(e *engine.Engine, call lang.Call, d lang.Decision) lang.Decision {
	if d.Coerced != nil && d.Args == nil && d.Verdict != lang.Deny {
		call.MayRunAsSent = false
		if converted := e.Coerce(call).Args; converted != call.Args {
			d.Args = converted
		}
	}
	return d
}

func (a *API) evaluatePlan(r *http.Request) (plan enforce.Plan, err error) {
	body, err := a.readObject(r, "steps")
	if err != nil {
		return plan, err
	}
	steps := body.Get("steps").Elems()
	if len(steps) == 0 || len(steps) > maxPlanSteps {
		return plan, badRequestf(`"steps": send a list of 1 to %d calls`, maxPlanSteps)
	}
	e, calls := a.Engine(), make([]enforce.Request, len(steps))
	for i, step := range steps {
		err := checkFields(step, callFields)
		if err == nil {
			calls[i], err = agentCall(r, e, step)
		}
		if err != nil {
			return plan, badRequestf("steps[%d]: %w", i, err)
		}
	}
	plan, err = a.Enforcer.Plan(r.Context(), e, calls)
	for i, d := range plan.Steps {
		plan.Steps[i] = withConvertedArgs(e, calls[i].Call, d)
	}
	return plan, err
}

type dryRunResult struct {
	lang.Decision
	Trials []engine.RuleResult `json:"trials"`
	// Untrusted is for a person, who has sent these values themselves.
	Untrusted []lang.Untrusted `json:"untrusted,omitempty"`
}

// dryRun decides a call with no history, and no trust but that of its prompt, so that a caller with the member role
// cannot learn what agents have done.
func (a *API) dryRun(r *http.Request) (dryRunResult, error) {
	body, err := a.readObject(r, callFieldsWith("policy")...)
	if err != nil {
		return dryRunResult{}, err
	}
	call, prompt, err := parseCall(body)
	if err != nil {
		return dryRunResult{}, err
	}
	e := a.Engine()
	policies := e.Document().Policies
	if _, known := policies[call.Policy]; !known && call.Policy != "" {
		return dryRunResult{}, unknownError("policy", call.Policy, sortedKeys(policies))
	}
	call.At = time.Now().UTC()
	session := replay.New(e)
	session.Prompt(call, prompt)
	d := session.Peek(call).Decision
	return dryRunResult{d, session.Explain(call), d.Untrusted}, nil
}
