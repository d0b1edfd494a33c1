package relay

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestNoErrorLeaksTheProvidersKey(t *testing.T) {
	r := newRig(t, "")
	const failure = `{"type":"error","error":{"message":"bad key ` + providerKey + `"}}`
	for name, a := range map[string]answer{
		"a header":   rawAnswer(401, failure, "X-Error", providerKey),
		"status 200": rawAnswer(200, failure),
		"a stream":   rawAnswer(200, "event: error\ndata: "+failure+"\n\n", "Content-Type", "text/event-stream"),
	} {
		for _, path := range []string{chatPath, responsesPath, messagesPath} {
			r.provider.willAnswer(a)
			res := r.post(path, `{}`, "Mcp-Firewall-Run", name+path)
			if !strings.Contains(res.Body, "bad key [redacted]") || strings.Contains(res.Header.Get("X-Error"), providerKey) {
				t.Errorf("%s on %s: %+v", name, path, res)
			}
		}
	}
}

func TestAdvisorTokensArePricedByTheirModel(t *testing.T) {
	r := newRig(t, "")
	r.provider.willAnswer(rawAnswer(200, `{"model":"model","usage":{"input_tokens":1000,
		"iterations":[{"type":"message","input_tokens":1000},`+
		`{"type":"advisor_message","model":"model-large","input_tokens":3000}]}}`))
	r.post(messagesPath, `{}`)
	r.wantRecorded(r.recorded("bot", "spend", "cost_cents"), "4")
}

func TestDisconnectingBeforeTheAnswerIsNotFree(t *testing.T) {
	r := newRig(t, "")
	ctx, disconnect := context.WithCancel(t.Context())
	r.provider.willAnswer(answer{handler: func(_ http.ResponseWriter, req *http.Request) {
		disconnect()
		<-req.Context().Done()
	}})
	body := strings.NewReader(`{"input":"` + strings.Repeat("a", 4000) + `"}`)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.gateway.URL+responsesPath, body)
	if res, err := (authTransport{}).RoundTrip(req); err == nil {
		res.Body.Close()
		t.Fatal("there was an answer")
	}
	harness.Eventually(t, "the spend is recorded", func() bool { return r.recorded("bot", "spend") != nil })
	r.wantRecorded(r.recorded("bot", "spend", "cost_cents"), "1")
}

func TestUnusualArgumentsDoNotBreakTheApprovalQueue(t *testing.T) {
	r := newRig(t, "", "--max-json-depth", "200", "--record-args")
	for _, args := range []string{`{"to":"cut \ud83d"}`, `{"to":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`} {
		r.provider.willAnswer(rawAnswer(200, `{"content":[{"type":"tool_use","id":"1","name":"mail__send","input":`+args+`}]}`))
		id := approvalOf(r.post(messagesPath, `{"system":`+quote(args)+`}`).Body)
		for _, path := range []string{"/v1/approvals", "/v1/audit"} {
			res := r.gateway.Operator(http.MethodGet, path, "")
			if res.Status != http.StatusOK || !strings.Contains(res.Body, id) {
				t.Fatalf("%s after %.20s: %d %s", path, args, res.Status, res.Body)
			}
		}
		r.decide(id, "reject")
	}
}
