package harness

import (
	"bufio"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
)

var loopbackURL = regexp.MustCompile(`http://(localhost|127\.0\.0\.1):\S+`)

// ServeNode runs a script of testscripts/node until the test ends, and returns the address that it prints. The script must
// end with its input.
func ServeNode(t *testing.T, script string, args ...string) string {
	t.Helper()
	var log strings.Builder
	cmd := exec.Command("node", append([]string{script}, args...)...)
	cmd.Dir, cmd.Stderr = testenv.Node(t), &log
	in, out := must.Get(cmd.StdinPipe()), must.Get(cmd.StdoutPipe())
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s ended with %v:\n%s", script, err, &log)
		}
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address := loopbackURL.FindString(lines.Text()); address != "" {
			return address
		}
	}
	t.Fatalf("%s printed no address", script)
	return ""
}
