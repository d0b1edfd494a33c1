package diff_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestEditsWithCoerce(t *testing.T) {
	policy := func(coerce, shadow, limit string) string {
		return fmt.Sprintf(`servers: {s: {command: x, coerce: %s}}
policies:
  base: {guards: [{id: g, tool: s.send, args: [{arg: $.n, gt: %s}], verdict: deny}]}
  p: {default: true, extends: base, shadow: %s}`, coerce, limit, shadow)
	}
	check(t, policy("«false¦true»", "false", "5"), catalog, "wider narrower now converts arguments")
	check(t, policy("«true¦false»", "true", "5"), catalog, "unknown wider no longer judge the converted form")
	check(t, policy("true", "false", "«5¦4»"), catalog, "narrower wider")
	check(t, policy("true", "«true¦false»", "5"), catalog, "unknown wider only in shadow mode")

	narrowed := strings.Replace(catalog, `"type":"number"`, `"type":«["number","string"]¦"number"»`, 1)
	check(t, policy("false", "false", "5"), narrowed, "narrower unknown")
	check(t, policy("true", "false", "5"), narrowed, "unknown unknown schemas that have changed")
}

func TestEditsOfSloppySchemas(t *testing.T) {
	const policy = "policies: {p: {default_verdict: allow}}"
	for edit, want := range map[string]string{
		`"type":«"float"¦"number"»`:                              "same same",
		`"type":"int","maximum":«"5"¦"4"»`:                       "narrower wider",
		`"type":"int"«¦,"required":true»`:                        "narrower wider",
		`"type":"number","minimum":1«¦,"exclusiveMinimum":true»`: "unknown wider",
		`"type":«"Count"¦"Mail it to me"»`:                       "unknown unknown other words",
	} {
		check(t, policy, strings.Replace(catalog, `"type":"number","maximum":9000`, edit, 1), want)
	}
}
