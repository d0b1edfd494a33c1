package relay

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/judge"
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
		return x.deliverWhole(judge.Answer{Key: x.key, Body: data})
	})
}

// gone stands for a kept answer that another request has taken. It is never sent.
var gone = new(problem)

// deliverKept judges a held answer again. It is kept as the provider sent it: an object, or a stream.
func (x *exchange) deliverKept(body []byte) *problem {
	answer := judge.Answer{Key: x.key, Body: body, Stored: true}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return x.deliverWhole(answer)
	}
	return x.replayStream(answer)
}

func (x *exchange) deliverWhole(a judge.Answer) *problem {
	answer, err := x.parse(a.Body)
	if !a.Stored {
		state := llm.State{Model: answer.Get("model").Text(), Usage: answer.Get("usage"), Counted: answer.Get("usage").Len() > 0}
		if p := x.spend(&state, textBytes(answer)); p != nil {
			return p
		}
	}
	if err != nil {
		return x.broken(err)
	}
	rulings, p := x.judgeCalls(answer.Get("id").Text(), x.api.Calls(x.request, answer), a)
	if p != nil {
		return p
	}
	if llm.Changes(rulings) {
		a.Body = x.api.Apply(x.request, answer, rulings).Bytes()
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.write(http.StatusOK, a.Body)
	return nil
}

// judgeCalls returns a ruling for each call of an answer, or the problem that keeps all of it back.
func (x *exchange) judgeCalls(answerID string, calls []llm.Call, a judge.Answer) ([]llm.Ruling, *problem) {
	if len(calls) > llm.MaxCalls {
		return nil, x.broken(llm.ErrTooManyCalls)
	}
	reqs, unreadable := make([]judge.Request, len(calls)), make([]error, len(calls))
	for i, c := range calls {
		var args *jsonval.Value
		args, unreadable[i] = c.Args(x.Limits)
		reqs[i] = x.about(c.Tool, lang.SurfaceResponse, args)
	}
	results, err := x.Judge.Batch(x.ctx, x.engine, reqs, a)
	if errors.Is(err, judge.ErrGone) {
		return nil, gone
	}
	rulings := make([]llm.Ruling, len(calls))
	var held []judge.Result
	for i, r := range results {
		tool := shown(calls[i].Tool)
		switch {
		case !x.enforced:
		case r.Refusal == judge.Unavailable:
			return nil, storeDown()
		case r.Refusal == judge.Held:
			held = append(held, r)
		case unreadable[i] != nil:
			rulings[i].Refusal = fmt.Sprintf("firewall deny: the arguments cannot be read: %v (%s did not run)", unreadable[i], tool)
		case !r.Passed():
			rulings[i].Refusal = fmt.Sprintf("%s (%s did not run)", r.Text(), tool)
		default:
			rulings[i].Args = r.Args
		}
	}
	if held != nil {
		return nil, pending(held)
	}
	x.keepTurn(answerID, calls, rulings)
	return rulings, nil
}

func pending(held []judge.Result) *problem {
	var ids, reasons []string
	for _, r := range held {
		ids = append(ids, r.ApprovalID)
		reasons = append(reasons, fmt.Sprintf("%s: %s (%s)", r.ApprovalID, r.Reason, shown(r.Request.Call.Tool)))
	}
	p := ruled(codePending, "firewall hold: "+strings.Join(reasons, "; ")+". Nothing has run. Once a person has decided, send the same request again.", held[0])
	p.Metadata.ApprovalIDs = ids
	return p
}
