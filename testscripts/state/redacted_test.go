package state

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestAMarkerIsRefusedAcrossGatewaysRestartsAndSimulations(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		const write = `{"path": "compose.yaml", "content": "DATABASE_URL=postgres://app:[redacted:url_password]@db/app"}`
		r.up.Tool("read", func(*peer.Call) string { return peer.Text(sample.Secret("url_password")) })
		first, second := r.serve("--record-args"), r.serve("--record-args")
		call(first, "echo", write).wantText(t, done)
		call(first, "read", `{}`).wantText(t, "[redacted:url_password]")
		call(second, "echo", write).wantText(t, "edit around the marker")
		first.Restart()
		call(first, "echo", write).wantText(t, `"rule":"output:redacted"`)
		res := first.Do("POST", "/v1/evaluate", `{"tool": "up.echo", "args": `+write+`}`, "Authorization", "Bearer key-of-bot")
		response{res}.wantText(t, `"rule":"output:redacted"`)
		call(first, "echo", write, "Authorization", "Bearer key-of-other").wantText(t, done)
		r.wantCalls("echo", 2)

		simulated := harness.Response{Body: r.run("simulate", r.policy, "--format", "json")}
		if report := simulated.JSON(); report.Get("calls").Literal() != "6" || report.Get("changed").Literal() != "0" {
			t.Errorf("the same policy decides the record differently: %s", report)
		}

		r.run("runs", "reset", "bot")
		call(second, "echo", write).wantText(t, done)
	})
}
