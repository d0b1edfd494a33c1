package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func TestAReasonSaysWhatCouldNotBeRead(t *testing.T) {
	const (
		own         = "the rule's own reason"
		destructive = `args: [{kind: command, detect: destructive_shell}]`
		runs        = `args: [{kind: command, runs: git push}]`
		egress      = `egress: {to: a.example}`
	)
	arg := func(name, text string) string { return fmt.Sprintf(`{%q: %q}`, name, text) }
	long := "cat > notes.txt <<EOF\n" + strings.Repeat("words\n", 44_000) + "EOF\n"
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint(i))
	}
	for _, c := range []struct{ condition, args, want string }{
		{destructive, arg("command", long), "a command is over the limit of 256 KiB, so rule r cannot check it and applies"},
		{destructive, arg("command", strings.Repeat("sudo ", 30)+"ls"), "limit of 24 nested wrappers"},
		{destructive, fmt.Sprintf(`{"command": "ls", "cwd": %q}`, strings.Repeat("a", 5000)), "of 4096 bytes each"},
		{destructive, arg("command", "rm -rf /"), own},
		{destructive, fmt.Sprintf(`{"command": %q, "script": "rm -rf /"}`, long), own},
		{`args: [{arg: $..*, detect: destructive_shell}]`, arg("text", long), "limit of 256 KiB"},
		{runs, arg("command", long), "limit of 256 KiB"},
		{runs, arg("command", "echo 'open"), "a command cannot be parsed"},
		{runs, arg("command", "$tool status"), "program is known only at run time"},
		{runs, arg("command", "$tool status; git push"), own},
		{`args: [{kind: command, not: true, runs: ls}]`, arg("command", long), "limit of 256 KiB"},
		{`args: [{kind: command, not: true, runs: ls}]`, arg("command", "pwd"), own},
		{egress, arg("url", "https://b.example/ https://"+strings.Join(many, ".example/ https://")), "limit of 32 hosts"},
		{egress, arg("url", "https://[b.example/"), "cannot be parsed as a URL"},
		{egress, arg("url", "https://a.example/"), own},
		{`args: [{arg: $.url, cidr: 10.0.0.0/8}]`, arg("url", "https://b.example/"), "not an IP address"},
		{`args: [{kind: path, path_glob: /etc/**}]`, arg("path", "a%"+strings.Repeat("25", 30)), "limit of 24 ways to decode"},
		{`args: [{kind: path, path_glob: /etc/**}]`, arg("options", deep), "JSON in a string is over the limit of 64 levels"},
		{`args: [{arg: $..force, exists: true}]`, arg("options", deep), "JSON in a string is over the limit"},
		{`args: [{arg: $.to, email_domain: a.example}]`, arg("to", "nobody"), "cannot be parsed as mail addresses"},
		{`args: [{arg: $.to, email_domain: a.example}]`, arg("to", "a@"+long), "limit of 128 KiB"},
		{`args: [{arg: $.n, gt: 5}]`, arg("n", "many"), "cannot be parsed as a number"},
		{`args: [{arg: $.n, gt: 5}]`, `{"n": ["many", 6]}`, own},
		{`args: [{arg: $.n, glob: "a*"}]`, `{"n": {}}`, "not of the type or form"},
		{`rate: {max: 5, sum: $.n, within: 1h}`, arg("n", "many"), "an amount to sum is missing or cannot be parsed"},
		{`rate: {max: 5, sum: $.n, within: 1h}`, `{"n": 6}`, own},
		{`rate: {max: 5, by: $.n, within: 1h}`, `{"n": [` + strings.Join(many, ",") + `]}`, "limit of 256 values"},
	} {
		policy := fmt.Sprintf(`policies: {p: {guards: [{id: r, %s, verdict: deny, reason: %q}]}}`, c.condition, own)
		d := load(t, policy, engine.Options{}).Match(lang.Call{Tool: "t", Args: jsonval.MustParse(c.args)}).Decide(nil)
		if d.Verdict != lang.Deny || d.Rule != "r" || !strings.Contains(d.Reason, c.want) {
			t.Errorf("%s on %.60s: got %s by %s: %s; want %q", c.condition, c.args, d.Verdict, d.Rule, d.Reason, c.want)
		}
	}
}
