package testscripts

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["serve"] = serve }

var listening = regexp.MustCompile(`listening.*?(https?://[\d.:]+)`)

// serve [NAME=VALUE...] ARGS... runs `mcpfw serve ARGS` on a free port until the script ends.
// It sets $GATEWAY to the gateway's URL.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	env := []string{"PATH=" + ts.Getenv("PATH"), "HOME=" + ts.Getenv("HOME"), "MCPFW_LISTEN=127.0.0.1:0"}
	for len(args) > 0 && args[0][0] != '-' && strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.Command(filepath.Join(ts.Getenv("ROOT"), ".bin", "mcpfw"), append([]string{"serve"}, args...)...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), env
	log, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Signal(os.Interrupt) // so that the gateway stops its children
		defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		ts.Logf("%s", lines.Text())
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			ts.Setenv("GATEWAY", match[1])
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	ts.Fatalf("the gateway ended before it listened")
}
