package lint_test

import (
	"fmt"
	"testing"
)

func TestExceptionsOfSSRF(t *testing.T) {
	const policy = `
egress: {dev: ["localhost:3000", go.dev]}
policies:
  base: {presets: [%s]}
  p: {default: true, extends: base, presets: [{name: ssrf, except: [%s]}]}`
	for _, c := range [][]string{
		{"", `"localhost:3000", "[::1]:3000", dev, 10.1.0.0/16, 0.0.0.0/0, "*.corp.internal", "*"`},
		{"", `wiki.corp.example, 11.0.0.0/8`, `^warning idle-exception: .*"wiki.corp.example".*not internal`, `"11.0.0.0/8"`},
		{"ssrf", `"localhost:3000"`, `^warning idle-exception: .*the base "base" has the preset too`},
		{`{name: ssrf, except: dev}`, `"localhost:3000", "localhost:4000"`, `"localhost:4000".*the base`},
		{`{name: ssrf, verdict: audit}`, `"localhost:3000"`},
	} {
		expect(t, c[0]+" "+c[1], findings(t, fmt.Sprintf(policy, c[0], c[1])), c[2:]...)
	}
}
