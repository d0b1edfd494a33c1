// Package bigproject writes a seeded policy directory of any size, for tests and benchmarks of how the toolchain scales.
//
// Start with [Project.Files]. The project is that of a company. Each team has a caller, a policy that extends one base,
// rules for the tools of two servers, and two test cases. The base is at level tight, and has guards of its own.
// The servers have made-up addresses, so the project is for checking, not for serving.
package bigproject

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/lockfile"
)

// Project says what to write. Projects with the same seed and size differ only where their other fields do.
type Project struct {
	Seed uint64
	// Rules counts the rules and guards that the teams write. Each team also inherits those of the base.
	Rules, Tools, Policies int
	CUE                    bool // write the policies in CUE, not in YAML
	// Open makes the base allow every read-only tool, so that each policy lets about half of all tools through.
	Open bool
	Edit Edit
}

// Edit is a small change to a project, as a pull request would make.
type Edit string

// The edits.
const (
	LeafNumber Edit = "leaf-number" // one team may refund more
	BaseNumber Edit = "base-number" // the base's limit on every server's refunds rises
	BaseRate   Edit = "base-rate"   // the base's limit on the calls of all tools rises
	NewTool    Edit = "new-tool"    // a server gains a tool
)

// Files returns the text of each file of the project, by name.
func (p Project) Files() map[string]string {
	random := rand.New(rand.NewPCG(p.Seed, 0))
	servers := newServers(random, p.Tools)
	var declared, callers, tests []string
	for _, s := range servers {
		declared = append(declared, fmt.Sprintf(`%q: {"url": "https://%[1]s.corp.example/mcp"}`, s.name))
	}
	files := map[string]string{}
	p.addPolicy(files, "base", p.base())
	for i := range p.Policies {
		t := team{
			name: fmt.Sprintf("team%03d", i), random: random, maxRefund: 50,
			servers: [2]server{servers[i%len(servers)], servers[random.IntN(len(servers))]},
		}
		if p.Edit == LeafNumber && i == p.Policies/2 {
			t.maxRefund = 80
		}
		p.addPolicy(files, t.name, t.policy(p.Rules/p.Policies))
		callers = append(callers,
			fmt.Sprintf(`"%s-bot": {"policy": %[1]q, "key_sha256": "%x"}`, t.name, sha256.Sum256([]byte(t.name))))
		tests = append(tests, t.tests()...)
	}
	files["servers.yaml"] = `{"servers": {` + lines(declared) + "}}\n"
	files["callers.yaml"] = `{"callers": {` + lines(callers) + "}}\n"
	files["teams_test.yaml"] = `{"tests": [` + lines(tests) + `], "accept": [` +
		`{"attack": "exfiltration/destination-*", "tool": ["fetch_*", "send_*"], "reason": "any site may be named"}]}` + "\n"
	if p.Edit == NewTool {
		servers[0].tools = append(servers[0].tools, tool{"get_summary", readsRecord})
	}
	files[lockfile.Name] = lock(servers)
	return files
}

// addPolicy gives a policy a file of its own. The text is JSON, which is both YAML and CUE.
func (p Project) addPolicy(files map[string]string, name, policy string) {
	text := fmt.Sprintf(`"policies": {%q: %s}`, name, policy)
	if p.CUE {
		files[name+".cue"] = "package policy\n\n" + text + "\n"
	} else {
		files[name+".yaml"] = "{" + text + "}\n"
	}
}

func (p Project) base() string {
	maxRefund, maxCalls := 500, 60
	switch p.Edit {
	case BaseNumber:
		maxRefund = 800
	case BaseRate:
		maxCalls = 90
	}
	rules := []string{
		`{"id": "no-purge", "tool": "purge_*", "verdict": "deny"}`,
		`{"id": "no-admin", "tool": "admin_*", "verdict": "deny"}`,
	}
	if p.Open {
		rules = append(rules, `{"id": "reads", "read_only": true, "verdict": "allow"}`)
	}
	guards := []string{
		fmt.Sprintf(`{"id": "huge-refund", "tool": "refund", "args": [{"arg": "$.amount", "gt": %d}], "verdict": "deny"}`,
			maxRefund),
		fmt.Sprintf(`{"id": "slow-down", "rate": {"max": %d, "within": "1m"}, "verdict": "deny"}`, maxCalls),
		`{"id": "no-payroll", "args": [{"kind": "path", "path_glob": "/srv/payroll/**"}], "verdict": "deny"}`,
		`{"id": "budget", "verdict": "cap_cost", "cap_cents": 5000}`,
	}
	return fmt.Sprintf(`{"default": true, "level": "tight", "rules": [%s], "guards": [%s]}`, lines(rules), lines(guards))
}

func lines(items []string) string { return "\n  " + strings.Join(items, ",\n  ") }
