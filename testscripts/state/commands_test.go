package state

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestAReviewerSeesArgumentsPastTheUsualDepth(t *testing.T) {
	r := newRig(t, t.TempDir())
	deep := strings.Repeat("[", 80) + strings.Repeat("]", 80)
	id := call(r.serve("--max-json-depth", "200"), "pay", `{"to":"mallory\u202e","deep":`+deep+`}`).approvalID()
	for _, out := range []string{r.run("approvals", "show", id), r.run("approvals", "list")} {
		if !strings.Contains(out, `"to":"mallory\u202e"`) {
			t.Errorf("the arguments are not in:\n%s", out)
		}
	}
}

func TestACommandFailsIfItCannotPrint(t *testing.T) {
	r := newRig(t, t.TempDir())
	id := call(r.serve(), "pay", `{}`).approvalID()
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	for _, command := range []string{
		"runs", "tools", "anomalies", "events", "events verify", "approvals list", "approvals show " + id,
	} {
		var stderr strings.Builder
		cmd := harness.Command(t, append(strings.Fields(command), "--state", r.state)...)
		cmd.Stdout, cmd.Stderr = readOnly, &stderr
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), "write ") {
			t.Errorf("%s: %v: %s", command, err, stderr.String())
		}
	}
}
