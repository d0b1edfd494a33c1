package relay

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

// A response is what the provider sent: a JSON object, or an event stream.
type response struct {
	body   []byte
	sealed []byte // the encrypted body, if the response came from the store
}

// deliver sends a model's response to the client, with its calls decided.
func (x *exchange) deliver(res *http.Response) *apiError {
	kind := strings.ToLower(res.Header.Get("Content-Type"))
	streams := strings.Contains(kind, "event-stream") || x.body.Get("stream").True() && !strings.Contains(kind, "json")
	if x.earlier != nil && streams != (x.stream != nil) {
		_ = x.recordSpend(&llm.StreamState{}, 0) // the client gets an error either way
		return x.badResponse(errors.New("only a part of it is streamed"))
	}
	if streams {
		return x.relayStream(res.Body)
	}
	data, err := x.fromProvider().ReadAll(x.ctx, res.Body, res.ContentLength)
	if err != nil {
		_ = x.recordSpend(&llm.StreamState{}, 0) // the client gets an error either way
		return x.badResponse(err)
	}
	return x.deliverJSON(response{body: data})
}

func (x *exchange) deliverJSON(res response) *apiError {
	parsed, err := x.parse(x.fromProvider(), res.body)
	if res.sealed == nil {
		usage := parsed.Get("usage")
		state := llm.StreamState{Model: parsed.Get("model").Text(), Usage: usage, UsageFinal: usage.Len() > 0}
		if apiErr := x.recordSpend(&state, textBytes(parsed)); apiErr != nil {
			return apiErr
		}
	}
	if err != nil {
		return x.badResponse(err)
	}
	if failure := parsed.Get("error"); failure.Kind() > jsonval.Null {
		parsed = parsed.With("error", x.scrubJSON(failure))
		res.body = parsed.Bytes()
	}
	own := parsed
	if x.earlier != nil {
		parsed = x.api.Join(x.earlier, own)
		res.body = parsed.Bytes()
	}
	edits, apiErr := x.editCalls(parsed.Get("id").Text(), x.api.Calls(x.body, parsed), res)
	if apiErr != nil {
		return apiErr
	}
	if x.leavesNoCall(edits) {
		if apiErr := x.askAgain(own, edits); apiErr != nil {
			return apiErr
		}
	}
	if llm.HasEdits(edits) {
		res.body = x.api.Apply(x.body, parsed, edits).Bytes()
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(http.StatusOK)
	_, _ = x.w.Write(res.body) // it fails only if the client has left
	return nil
}

// decideCalls returns what the policy makes of each call of a response, or the error that replaces the whole response.
func (x *exchange) decideCalls(calls []llm.Call, res response) ([]llm.Edit, *apiError) {
	if len(calls) > llm.MaxCalls {
		return nil, x.badResponse(llm.ErrTooManyCalls)
	}
	reqs, unreadable := make([]enforce.Request, len(calls)), make([]error, len(calls))
	for i, c := range calls {
		var args *jsonval.Value
		args, unreadable[i] = c.Args(x.Limits)
		reqs[i] = x.toolRequest(c.Tool, lang.SurfaceResponse, args)
		reqs[i].Hook.CallID = c.ID
	}
	results, apiErr := x.decideBatch(reqs, res)
	if apiErr != nil {
		return nil, apiErr
	}
	edits := make([]llm.Edit, len(calls))
	for i, r := range results {
		tool := displayName(reqs[i].Call.Tool)
		switch {
		case r.Refusal == enforce.StoreUnavailable:
			return nil, storeUnavailable()
		case !x.enforced:
		case unreadable[i] != nil:
			edits[i].Refusal = fmt.Sprintf("firewall deny: the arguments cannot be read: %v (%s did not run)",
				unreadable[i], tool)
		case !r.Passed():
			edits[i].Refusal = fmt.Sprintf("%s (%s did not run)", r.RefusalText(), tool)
		default:
			edits[i].Args = r.Args
		}
	}
	return edits, nil
}
