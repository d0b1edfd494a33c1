package testscripts

import (
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["capture"] = capture }

// capture NAME REGEXP sets $NAME to the first match in the last command's standard output.
func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: capture NAME REGEXP")
	}
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match)
}
