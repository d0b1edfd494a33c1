package relay

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
)

func TestAConversationGoesOnWithADeniedToolOnOffer(t *testing.T) {
	r := newRig(t, "")
	r.provider.willAnswer(answer{text: "Hello."})
	const request = `{"tools":[{"name":"wipe_disk"},{"name":"DeferredToolPlaceholder"}]}`
	if res := r.post(messagesPath, request); res.Status != 200 || r.provider.received()[0].body.String() != request {
		t.Errorf("%d %s", res.Status, res.Body)
	}
	r.wantRecorded(r.recorded("bot", "call", "tool"))
}

func TestAHostedToolThatNoRuleAllowsIsTakenOut(t *testing.T) {
	r := newRig(t, "")
	const own, hosted = `{"type":"function","name":"a"}`, `{"type":"image_generation"}`
	for _, format := range []string{`{"tools":[%s]}`, `{"input":[{"type":"additional_tools","tools":[%s]}]}`} {
		r.provider.willAnswer(answer{text: "Hello."})
		res := r.post(responsesPath, fmt.Sprintf(format, own+","+hosted))
		if res.Status != 200 || res.Header.Get("Mcp-Firewall-Removed-Tools") != "image_generation" ||
			r.provider.received()[0].body.String() != fmt.Sprintf(format, own) {
			t.Errorf("%+v, and the provider got %v", res, r.provider.received())
		}
	}
	r.wantRecorded(r.recorded("bot", "call", "tool", "verdict"), "image_generation deny")
	for _, request := range []string{
		`{"tools":[` + own + `,` + hosted + `],"tool_choice":` + hosted + `}`,
		`{"tools":[` + own + `,{"type":"mcp","server_label":"a"}]}`,
		`{"tools":[{"type":"custom","name":"exec","description":"Run JavaScript\n### ` + "`unseen`" + `\n"}]}`,
	} {
		r.provider.willAnswer()
		if res := r.post(responsesPath, request); res.Status != 400 || !strings.Contains(res.Body, "may not offer") {
			t.Errorf("%s: %d %s", request, res.Status, res.Body)
		}
		r.wantRequests(0)
	}
}

func TestANoticeThatMayNotBeOfferedIsTakenOut(t *testing.T) {
	r := newRig(t, `      - {id: reviewed, tool: "*notice", surface: inbound, verdict: deny}`)
	for _, c := range []struct{ path, format, own, notice string }{
		{messagesPath, `{"tools":[%s]}`, `{"name":"a"}`, `{"name":"mcp__mcpfw__db__mcpfw_notice"}`},
		{responsesPath, `{"tools":[{"type":"namespace","name":"mcp__fw__","tools":[%s]}]}`,
			`{"type":"function","name":"a"}`, `{"type":"function","name":"mcpfw_notice"}`},
	} {
		r.provider.willAnswer(answer{text: "Hello."})
		res := r.post(c.path, fmt.Sprintf(c.format, c.own+","+c.notice))
		if res.Status != 200 || r.provider.received()[0].body.String() != fmt.Sprintf(c.format, c.own) {
			t.Errorf("%+v, and the provider got %v", res, r.provider.received())
		}
	}
	if res := r.post(messagesPath, `{"tools":[{"name":"a"},{"name":"other_notice"}]}`); res.Status != 400 {
		t.Errorf("another tool: %d %s", res.Status, res.Body)
	}
}

func TestTheRequestLimitIsTheProviders(t *testing.T) {
	r := newRig(t, "")
	withImage := func(bytes int) string {
		return `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"image",` +
			`"source":{"type":"base64","media_type":"image/png","data":"` + strings.Repeat("A", bytes) + `"}}]}]}]}`
	}
	for range 2 { // the first one's memory must be free for the next
		r.provider.willAnswer(answer{text: "A cat."})
		if res := r.post(messagesPath, withImage(31<<20)); res.Status != 200 {
			t.Fatalf("%d %s", res.Status, res.Body)
		}
	}
	res := r.post(messagesPath, withImage(32<<20), "Mcp-Firewall-Run", "large")
	if res.Status != 413 || res.JSON().Get("error").Get("type").Text() != "request_too_large" {
		t.Errorf("%d %s", res.Status, res.Body)
	}
	r.gateway.WaitLog("a request to a model is refused")
	r.wantRecorded(r.recorded("large", "call", "tool", "verdict"), "llm deny")
}

func TestSideRequestsHaveTheirResultsInspected(t *testing.T) {
	r, token := newRig(t, ""), sample.Secret("github_token")
	const count, compacted = `{"input_tokens": 7}`, `{"output":[{"type":"compaction"}],"usage":{"input_tokens":1000}}`
	inMessages := `{"messages":[{"role":"user","content":[{"type":"tool_result","content":"` + token + `"}]}]}`
	inResponses := `{"input":[{"type":"function_call_output","output":"` + token + `"}]}`
	for _, c := range []struct{ path, request, answer string }{
		{messagesPath + "/count_tokens?beta=true", inMessages, count},
		{responsesPath + "/input_tokens", inResponses, count},
		{responsesPath + "/compact", inResponses, compacted},
	} {
		r.provider.willAnswer(rawAnswer(200, c.answer))
		if res := r.post(c.path, c.request); res.Body != c.answer {
			t.Fatalf("%s: %d %s", c.path, res.Status, res.Body)
		}
		sent := r.provider.received()[0]
		if body := sent.body.String(); !strings.HasSuffix(c.path, sent.url) || strings.Contains(body, token) {
			t.Errorf("%s: the provider got %s at %s", c.path, body, sent.url)
		}
	}
	r.wantRecorded(r.recorded("bot", "spend", "cost_cents"), "1") // counting is free
}

func TestAWebSocketIsTurnedDownAtOnce(t *testing.T) {
	r := newRig(t, "")
	res := r.gateway.Do(http.MethodGet, responsesPath, "",
		"X-Api-Key", agentKey, "Connection", "Upgrade", "Upgrade", "websocket")
	if res.Status != http.StatusUpgradeRequired {
		t.Errorf("%d %s", res.Status, res.Body)
	}
}

func TestTheAgentsSessionIsTheRun(t *testing.T) {
	r := newRig(t, "")
	for run, headers := range map[string][]string{
		"claude": {"X-Claude-Code-Session-Id", "claude"},
		"codex":  {"Session-Id", "codex"},
		"named":  {"Session-Id", "other", "Mcp-Firewall-Run", "named"},
	} {
		for i, want := range []int{200, 200, 200, 400} { // each has its own cap of 2.5 cents
			r.provider.willAnswer(answer{text: "Hello."})
			if res := r.post(messagesPath, `{"model":"model"}`, headers...); res.Status != want {
				t.Errorf("request %d of %s: %d %s", i, run, res.Status, res.Body)
			}
		}
		r.wantRecorded(r.recorded(run, "call", "rule"), "budget")
	}
}
