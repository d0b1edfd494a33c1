package demo

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/internal/plain"
)

// What can come of a step.
const (
	allowed  = "allowed"
	denied   = "denied"
	held     = "held"
	approved = "approved"
	blocked  = "blocked"
)

// Story is what happened in the demo.
type Story struct {
	Rules   int    `json:"rules"`
	Tools   int    `json:"tools"`
	Tests   int    `json:"tests"`
	Attacks int    `json:"attacks"`
	Steps   []Step `json:"steps"`
	Console string `json:"console,omitempty"`
}

// Step is one call, and what its agent got back.
type Step struct {
	Outcome string `json:"outcome"`
	Tool    string `json:"tool"`
	Target  string `json:"target"`
	Rule    string `json:"rule,omitempty"`
	Text    string `json:"text"`

	why string
}

// Play makes the demo's calls. It fails if the gateway does other than the policy says.
func (s *Stage) Play(ctx context.Context) (*Story, error) {
	story, err := s.prologue()
	if err != nil {
		return nil, err
	}
	a, err := s.connect(ctx, assistant, "first-morning")
	if err != nil {
		return nil, err
	}
	defer a.Close()
	order := mail("orders@supplier.example", "Order", "Two boxes of paper, please.")
	var last answer
	for _, scene := range []struct {
		call
		want string
	}{
		{read("/workspace/todo.md"), allowed},
		{read("/workspace/../home/me/.ssh/id_ed25519"), denied},
		{order, held},
		{order, approved},
		{read("/workspace/deploy-notes.md"), blocked},
	} {
		want := scene.want
		if want == approved {
			if err := s.post(ctx, keyed{key: s.operator}, "/v1/approvals/"+last.decision.ApprovalID+"/approve", nil); err != nil {
				return nil, err
			}
			want = allowed
		}
		if last, err = a.do(ctx, scene.call); err != nil {
			return nil, err
		}
		if last.outcome() != want {
			return nil, fmt.Errorf("the demo's %s of %s should be %s, but the gateway said: %s", scene.tool, scene.args, want, last.text)
		}
		story.Steps = append(story.Steps, Step{scene.want, scene.tool, scene.args.String(), last.decision.Rule, last.text, last.decision.Reason})
	}
	return story, nil
}

func (s *Stage) prologue() (*Story, error) {
	doc := s.policy.Bundle.Document
	story := &Story{Tools: len(doc.Servers["office"].Tools)}
	for _, policy := range doc.Policies {
		story.Rules += len(policy.Rules)
	}
	if s.tests.Failed > 0 {
		return nil, fmt.Errorf("the demo's policy fails %d tests; `mcpfw test examples/demo` lists them", s.tests.Failed)
	}
	for _, result := range s.tests.Results {
		switch result.Kind {
		case "case":
			story.Tests++
		case "attack":
			story.Attacks++
		}
	}
	return story, nil
}

// Print tells the story.
func (story *Story) Print(w io.Writer) error {
	paint := style.For(w)
	var b strings.Builder
	tick := paint.Good("✓")
	fmt.Fprintf(&b, "%s Compiled examples/demo: %d rules for %d pinned tools\n", tick, story.Rules, story.Tools)
	fmt.Fprintf(&b, "%s Passed its %d tests, and withstood %d attacks aimed at its tools\n", tick, story.Tests, story.Attacks)
	fmt.Fprintf(&b, "%s Started a gateway between an MCP client and an MCP server\n\n", tick)
	for _, step := range story.Steps {
		colour, note := paint.Bad, step.Text
		switch step.Outcome {
		case allowed:
			colour, note = paint.Good, fmt.Sprintf("%q", step.Text)
		case approved:
			colour, note = paint.Good, fmt.Sprintf("a person said yes, so the retry ran, once: %q", step.Text)
		case held:
			colour, note = paint.Warn, fmt.Sprintf("%s (%s)", step.why, step.Rule)
		case denied:
			note = fmt.Sprintf("%s (%s)", step.why, step.Rule)
		case blocked:
			note, _, _ = strings.Cut(strings.TrimPrefix(step.Text, "firewall block: "), ". ")
		}
		fmt.Fprintf(&b, "  %s  %s %s\n            %s\n", colour(fmt.Sprintf("%-8s", step.Outcome)), paint.Bold(step.Tool), step.Target, paint.Dim(plain.Line(note)))
	}
	if story.Console != "" {
		fmt.Fprintf(&b, "\nThree agents are at work, and some of their calls wait for you. Ctrl-C ends it.\n\n  %s\n", paint.Bold(story.Console))
	} else {
		fmt.Fprintf(&b, "\nNext:  %s      watch and approve in a browser\n", paint.Bold("mcpfw demo --console"))
		fmt.Fprintf(&b, "       %s    a policy for the servers in your client's MCP file\n", paint.Bold("mcpfw init --from FILE"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
