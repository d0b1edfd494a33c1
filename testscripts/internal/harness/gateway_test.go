package harness

import (
	"fmt"
	"testing"
)

// recorder is a test whose failure and cleanup another test can inspect.
type recorder struct {
	testing.TB
	failed  bool
	cleanup func()
}

func (r *recorder) Cleanup(f func())      { r.cleanup = f }
func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestARaceInTheGatewayFailsTheTest(t *testing.T) {
	for text, want := range map[string]bool{
		"msg=listening\n": false,
		"msg=listening\n==================\nWARNING: DATA RACE\nWrite at 0x00c0 by goroutine 7:\n": true,
	} {
		test := &recorder{TB: t}
		fmt.Fprint(newLog(test), text)
		test.cleanup()
		if test.failed != want {
			t.Errorf("with the log %q, failed is %t", text, test.failed)
		}
	}
}
