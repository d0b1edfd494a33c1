package state

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// BenchmarkTrust makes each call through two gateways in turn, of which one has `trust`, and compares the medians.
func BenchmarkTrust(b *testing.B) {
	const policy = `version: 1
servers: {up: %s}
callers: {bot: {key_sha256: "%x"}}
policies:
  p:
    level: tight
    default_verdict: allow
    guards: [{id: strangers, tool: up.mail, args: [{arg: $.to, not: true, %s}], verdict: deny}]
    %s`
	r := rand.New(rand.NewPCG(1, 2))
	repeat := func(n int, format string, kinds int) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, r.IntN(kinds))
		}
		return strings.Join(parts, ", ")
	}
	up := peer.NewServer(b, peer.HTTP, peer.Stateless)
	for _, tool := range []string{"search", "mail"} {
		up.Tool(tool, func(*peer.Call) string { return peer.Text("done") })
	}
	up.Tool("read", func(*peer.Call) string {
		return peer.Text(`{"email": ["` + ana + `", ` + repeat(9, `"p%d@partner.example"`, 1e9) + `]}`)
	})
	const readOnly = `{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
	up.SetTools(fmt.Sprintf(readOnly, "search"), fmt.Sprintf(readOnly, "read"), peer.Definition("mail"))
	mailOf := func(words int) func() string {
		return func() string { return fmt.Sprintf(`{"to": %q, "body": %q}`, ana, repeat(words, "word%d", 50_000)) }
	}
	states := map[string]func(testing.TB) string{"sqlite": testing.TB.TempDir, "postgres": teststate.Postgres}
	for database, newState := range states {
		b.Run(database, func(b *testing.B) {
			serve := func(clause, trust string) *harness.Gateway {
				text := fmt.Sprintf(policy, up.Config(), sha256.Sum256([]byte("key-of-bot")), clause, trust)
				dir := harness.Dir(b, map[string]string{"policy.yaml": text})
				harness.Run(b, "pin", dir)
				return harness.Start(b, harness.Options{Policy: dir, State: newState(b), Args: []string{"--rate-limit", "0"}})
			}
			without := serve("email_domain: partner.example", "")
			with := serve("email_domain: corp.example, or_trusted: true", "trust: [{tool: up.read, fields: $.email}]")
			for _, c := range []struct {
				name, tool string
				args       func() string
			}{
				{"read-only", "search", mailOf(3)}, {"vouches for 10", "read", mailOf(3)},
				{"sends 100 words", "mail", mailOf(100)}, {"sends 10000 words", "mail", mailOf(10_000)},
			} {
				call(with, "read", `{}`)
				b.Run(c.name, func(b *testing.B) { compareCalls(b, without, with, c.tool, c.args) })
			}
		})
	}
}

func compareCalls(b *testing.B, base, g *harness.Gateway, tool string, newArgs func() string) {
	times := map[*harness.Gateway][]time.Duration{}
	for b.Loop() {
		args := newArgs()
		for _, side := range []*harness.Gateway{base, g} {
			start := time.Now()
			if answer := call(side, tool, args); answer.Status != 200 || strings.Contains(answer.Body, "firewall") {
				b.Fatalf("%d %s", answer.Status, answer.Body)
			}
			times[side] = append(times[side], time.Since(start))
		}
	}
	median := func(side *harness.Gateway) float64 {
		slices.Sort(times[side])
		return times[side][len(times[side])/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(g)*1000, "ms")
	b.ReportMetric(median(g)/median(base), "of-no-trust")
}
