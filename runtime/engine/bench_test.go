package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// BenchmarkDefaultDenial compares a denied call, whose reason names the nearest rule, with one that the last rule allows.
func BenchmarkDefaultDenial(b *testing.B) {
	const rule = "  - {id: r%[1]d, tool: pay, args: [{arg: $.to, eq: t%[1]d}, {arg: $.amount, lte: 100}], verdict: allow}\n"
	for _, rules := range []int{1, 10, 5_000} {
		var source strings.Builder
		source.WriteString("policies:\n p:\n  default_verdict: deny\n  rules:\n")
		for n := range rules {
			fmt.Fprintf(&source, rule, n+1)
		}
		e := load(b, source.String(), engine.Options{})
		for i, want := range []lang.Verdict{lang.Allow, lang.Deny} {
			call := lang.Call{Tool: "pay", Args: jsonval.MustParse(fmt.Sprintf(`{"to": "t%d", "amount": %d}`, rules, 100+i))}
			b.Run(fmt.Sprint(want, rules), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if e.Match(call).Decide(nil).Verdict != want {
						b.Fatal("the verdict is not", want)
					}
				}
			})
		}
	}
}

// BenchmarkDecision is for profiling. testscripts/bench measures the same beside its peers.
func BenchmarkDecision(b *testing.B) {
	const (
		numberedRule = "  - {id: r%[1]d, tool: svc%[1]d.*, args: [{arg: $.amount, lte: 100}], verdict: audit}\n"
		readRule     = "  - {id: read, tool: files.*, args: [{kind: path, path_glob: /workspace/**}], verdict: audit}\n"
	)
	for _, c := range []struct {
		level      string
		rules      int
		tool, args string
	}{
		{"permissive", 10, "svc7.transfer", `{"amount": 5}`},
		{"permissive", 10_000, "svc7777.transfer", `{"amount": 5}`},
		{"tight", 100, "files.read", `{"path": "/workspace/net/http/server.go"}`},
		{"tight", 101, "files.write", `{"path": "/workspace/net/http/server.go", "text": "package http"}`},
		{"tight", 102, "svc7.transfer", `{"amount": 5}`},
	} {
		b.Run(fmt.Sprint(c.level, c.rules), func(b *testing.B) {
			var source strings.Builder
			fmt.Fprintf(&source, "policies:\n p:\n  level: %s\n  rules:\n", c.level)
			for n := range c.rules {
				fmt.Fprintf(&source, numberedRule, n)
			}
			source.WriteString(readRule)
			e, err := engine.New(compilertest.Compile(b, source.String(), files).Bundle.Document, "", engine.Options{})
			if err != nil {
				b.Fatal(err)
			}
			call := lang.Call{Tool: c.tool, Args: jsonval.MustParse(c.args)}
			b.ReportAllocs()
			for b.Loop() {
				if e.Match(call).Decide(nil).Verdict != lang.Audit {
					b.Fatal("the call's rule did not decide it")
				}
			}
		})
	}
}
