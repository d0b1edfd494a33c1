package relay

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

// ask puts the request to the provider, and delivers its answer.
func (x *exchange) ask(outgoing *jsonval.Value) *problem {
	return x.dispatch(outgoing.Bytes(), func(res *http.Response) *problem {
		kind := strings.ToLower(res.Header.Get("Content-Type"))
		if strings.Contains(kind, "event-stream") || x.request.Get("stream").True() && !strings.Contains(kind, "json") {
			return x.relayStream(res.Body)
		}
		data, p := x.readAnswer(res)
		if p != nil {
			_ = x.spend(&llm.State{}, 0) // the client has a problem to hear of already
			return p
		}
		return x.deliverWhole(answer{body: data})
	})
}

func (x *exchange) deliverWhole(a answer) *problem {
	whole, err := x.parse(a.body)
	if a.sealed == nil {
		state := llm.State{Model: whole.Get("model").Text(), Usage: whole.Get("usage"), Counted: whole.Get("usage").Len() > 0}
		if p := x.spend(&state, textBytes(whole)); p != nil {
			return p
		}
	}
	if err != nil {
		return x.broken(err)
	}
	if failure := whole.Get("error"); failure.Kind() > jsonval.Null {
		whole = whole.With("error", x.scrubbed(failure))
		a.body = whole.Bytes()
	}
	rulings, p := x.judgeCalls(whole.Get("id").Text(), x.api.Calls(x.request, whole), a)
	if p != nil {
		return p
	}
	if llm.Changes(rulings) {
		a.body = x.api.Apply(x.request, whole, rulings).Bytes()
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.write(http.StatusOK, a.body)
	return nil
}

// judgeCalls returns a ruling for each call of an answer, or the problem that keeps all of it back.
func (x *exchange) judgeCalls(answerID string, calls []llm.Call, a answer) ([]llm.Ruling, *problem) {
	if len(calls) > llm.MaxCalls {
		return nil, x.broken(llm.ErrTooManyCalls)
	}
	reqs, unreadable := make([]enforce.Request, len(calls)), make([]error, len(calls))
	for i, c := range calls {
		var args *jsonval.Value
		args, unreadable[i] = c.Args(x.Limits)
		reqs[i] = x.about(c.Tool, lang.SurfaceResponse, args)
	}
	results, p := x.batch(reqs, a)
	if p != nil {
		return nil, p
	}
	rulings := make([]llm.Ruling, len(calls))
	for i, r := range results {
		tool := shown(calls[i].Tool)
		switch {
		case r.Refusal == enforce.StoreUnavailable:
			return nil, storeDown()
		case !x.enforced:
		case unreadable[i] != nil:
			rulings[i].Refusal = fmt.Sprintf("firewall deny: the arguments cannot be read: %v (%s did not run)", unreadable[i], tool)
		case !r.Passed():
			rulings[i].Refusal = fmt.Sprintf("%s (%s did not run)", r.RefusalText(), tool)
		default:
			rulings[i].Args = r.Args
		}
	}
	x.keepTurn(answerID, calls, rulings)
	return rulings, nil
}
