package starter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A candidateTest is a call, and the decision that the new policy should give it.
type candidateTest struct {
	name    string
	call    lang.Call
	verdict lang.Verdict
	rule    string
}

const (
	privateKey = "/home/me/.ssh/id_ed25519"
	protected  = lang.PresetPrefix + "protected-paths"
)

func (s *Starter) testText(b *bundle.Bundle) (string, error) {
	e, err := engine.New(b.Document, b.Digest, engine.Options{})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString(
		"# `mcpfw test` runs these, then aims its own attacks at the pinned tools. It calls no server.\ntests:\n")
	var candidates []candidateTest
	if len(s.Agents) > 0 {
		s.writeAgentTests(&text, e)
		if candidates = serverTests(b.Document, mcpRule); candidates != nil {
			text.WriteString("\n  # The servers' tools.\n")
		}
	} else if candidates = serverTests(b.Document, holdRule); candidates == nil {
		candidates = exampleTests()
	}
	written := map[string]bool{}
	for _, c := range candidates {
		// For each server and rule, keep the first candidate that gets the intended decision.
		server, _ := lang.SplitTool(c.call.Tool)
		if !written[server+c.rule] && c.passes(e) {
			written[server+c.rule] = true
			c.write(&text)
		}
	}
	s.writeOffTests(&text, b.Document, e)
	return text.String(), nil
}

func (c candidateTest) passes(e *engine.Engine) bool {
	got := replay.New(e).Step(lang.Step{Call: &c.call})
	return got.Verdict == c.verdict && got.Rule == c.rule
}

func (c candidateTest) write(text *strings.Builder) {
	where := ""
	if c.call.Project != "" {
		where += ", project: " + yamltext.String(c.call.Project)
	}
	if c.call.Surface != "" {
		where += ", surface: " + string(c.call.Surface)
	}
	fmt.Fprintf(text, "  - name: %s\n    call: {tool: %s, args: %s%s}\n    expect: {verdict: %s, rule: %s}\n",
		yamltext.String(c.name), yamltext.String(c.call.Tool), yamltext.Value(c.call.Args), where,
		c.verdict, yamltext.String(c.rule))
}

func serverTests(doc *lang.Document, hold string) []candidateTest {
	var list []candidateTest
	for _, server := range slices.Sorted(maps.Keys(doc.Servers)) {
		tools := doc.Servers[server].Tools
		names := slices.SortedFunc(maps.Keys(tools), func(a, b string) int {
			return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
		})
		for _, name := range names {
			schema, tool := witness.NewSchema(tools[name].InputSchema()), server+"."+name
			args, _ := schema.Args()
			if !tools[name].ReadOnly {
				list = append(list, candidateTest{
					tool + " waits for a person", lang.Call{Tool: tool, Args: args}, lang.PendingApproval, hold,
				})
				continue
			}
			list = append(list, candidateTest{tool + " only reads", lang.Call{Tool: tool, Args: args}, lang.Allow, readRule})
			places := schema.Places()
			i := slices.IndexFunc(places, func(p witness.Place) bool {
				return p.Kind == lang.KindPath && p.Type == jsonval.String
			})
			if i >= 0 {
				args, _ := schema.Args(witness.Setting{Path: places[i].Path, Value: jsonval.NewString(privateKey)})
				list = append(list, candidateTest{
					tool + " cannot reach a private key", lang.Call{Tool: tool, Args: args}, lang.Deny, protected,
				})
			}
		}
	}
	return list
}

// exampleTests is for a policy that knows no tool yet.
func exampleTests() []candidateTest {
	at := func(path string) lang.Call { return callOf("example.read_file", jsonval.TextField("path", path)) }
	return []candidateTest{
		{"a tool that is not pinned as read-only waits for a person", at("notes.txt"), lang.PendingApproval, holdRule},
		{"keys stay private", at(privateKey), lang.Deny, protected},
	}
}
