package gateway

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

const inTheProject = `
version: 1
policies:
  main:
    default_verdict: deny
    rules: [{id: project, tool: Read, args: [{kind: path, path_glob: "{{project}}/**"}], verdict: allow}]
`

func TestOnlyATrustedClientReportsFolders(t *testing.T) {
	t.Parallel()
	const read = `{"tool":"Read","args":{"path":"a.go"},"cwd":"/w/app/src/","home":"/h","project":"/w/app"}`
	policy := func(callers string) string {
		return harness.Dir(t, map[string]string{"policy.yaml": inTheProject + callers})
	}
	want(t, "with no callers", harness.Serve(t, policy("")).Do("POST", "/v1/evaluate", read).Body, `"verdict":"allow"`)

	state, trusting := t.TempDir(), strings.Replace(callersWithKeys, "bot: {", "bot: {trusted_client: true, ", 1)
	g := harness.Start(t, harness.Options{Policy: policy(trusting), State: state, Args: []string{"--record-args"}})
	for caller, verdict := range map[string]string{"bot": `"verdict":"allow"`, "other": "{{project}} has no value"} {
		want(t, caller, g.Do("POST", "/v1/evaluate", read, as(caller)...).Body, verdict)
		want(t, caller+"'s plan", g.Do("POST", "/v1/evaluate_plan", `{"steps":[`+read+`]}`, as(caller)...).Body, verdict)
	}
	want(t, "a dry run", g.Operator("POST", "/v1/test", read).Body, `"verdict":"allow"`)
	want(t, "the event", g.Operator("GET", "/v1/audit?caller=bot", "").Body,
		`"cwd":"/w/app/src","home":"/h","project":"/w/app","folders_reported":true`)
	if events := g.Operator("GET", "/v1/audit?caller=other", "").Body; strings.Contains(events, "/w/app") {
		t.Errorf("ignored folders were recorded: %s", events)
	}
	if got := g.Operator("POST", "/v1/approvals/issue", `{"caller":"other",`+read[1:]); got.Status != http.StatusBadRequest {
		t.Errorf("a receipt that can fit no call: %s", got.Body)
	}

	want(t, "a replay", harness.Run(t, "simulate", policy(trusting), "--state", state, "--format", "json"), `"changes": []`)
	withoutTrust, _ := harness.Command(t, "simulate", policy(callersWithKeys), "--state", state).Output()
	want(t, "a replay without the trust", string(withoutTrust), "would go from allow by project to deny")
}
