package demo

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/plain"
)

// The outcomes of a step.
const (
	allowed  = "allowed"
	denied   = "denied"
	held     = "held"
	approved = "approved"
	blocked  = "blocked"
)

// Transcript lists the demo's steps, with counts from its policy and tests.
type Transcript struct {
	Rules   int    `json:"rules"`
	Tools   int    `json:"tools"`
	Tests   int    `json:"tests"`
	Attacks int    `json:"attacks"`
	Steps   []Step `json:"steps"`
	Console string `json:"console,omitempty"`
}

// Step is one call and its result.
type Step struct {
	Outcome string `json:"outcome"`
	Tool    string `json:"tool"`
	Target  string `json:"target"`
	Rule    string `json:"rule,omitempty"`
	Text    string `json:"text"`

	reason string
}

// RunScript makes the demo's calls. It fails if one of them does not have the expected outcome.
func (d *Demo) RunScript(ctx context.Context) (*Transcript, error) {
	transcript, err := d.newTranscript()
	if err != nil {
		return nil, err
	}
	a, err := d.connect(ctx, assistant, "first-morning")
	if err != nil {
		return nil, err
	}
	defer a.Close()
	order := mail("orders@supplier.example", "Order", "Two boxes of paper, please.")
	var last response
	for _, step := range []struct {
		call
		want string
	}{
		{read("/workspace/todo.md"), allowed},
		{read("/workspace/../home/me/.ssh/id_ed25519"), denied},
		{order, held},
		{order, approved},
		{read("/workspace/deploy-notes.md"), blocked},
	} {
		want := step.want
		if want == approved {
			path := "/v1/approvals/" + last.decision.ApprovalID + "/approve"
			if err := d.post(ctx, authTransport{key: d.operatorKey}, path, nil); err != nil {
				return nil, err
			}
			want = allowed
		}
		last, err = a.do(ctx, step.call)
		if err != nil {
			return nil, err
		}
		if last.outcome() != want {
			return nil, fmt.Errorf("the demo's %s of %s should be %s, but the gateway said: %s",
				step.tool, step.args, want, last.text)
		}
		transcript.Steps = append(transcript.Steps, Step{
			Outcome: step.want, Tool: step.tool, Target: step.args.String(),
			Rule: last.decision.Rule, Text: last.text, reason: last.decision.Reason,
		})
	}
	return transcript, nil
}

func (d *Demo) newTranscript() (*Transcript, error) {
	doc := d.policy.Bundle.Document
	transcript := &Transcript{Tools: len(doc.Servers["office"].Tools)}
	for _, policy := range doc.Policies {
		transcript.Rules += len(policy.Rules)
	}
	if d.tests.Failed > 0 {
		return nil, fmt.Errorf("the demo's policy fails %d tests; `mcpfw test examples/demo` lists them",
			d.tests.Failed)
	}
	transcript.Tests = len(d.policy.Tests)
	for _, group := range d.tests.Groups {
		if group.Kind == corpus.Attack {
			transcript.Attacks += group.Count
		}
	}
	return transcript, nil
}

// Print writes the transcript for a terminal.
func (t *Transcript) Print(w io.Writer) error {
	paint := style.For(w)
	var b strings.Builder
	tick := paint.Good("✓")
	fmt.Fprintf(&b, "%s Compiled examples/demo: %d rules for %d pinned tools\n", tick, t.Rules, t.Tools)
	fmt.Fprintf(&b, "%s Passed its %d tests, and withstood %d attacks aimed at its tools\n", tick, t.Tests, t.Attacks)
	fmt.Fprintf(&b, "%s Started a gateway between an MCP client and an MCP server\n\n", tick)
	for _, step := range t.Steps {
		colour, note := paint.Bad, step.Text
		switch step.Outcome {
		case allowed:
			colour, note = paint.Good, fmt.Sprintf("%q", step.Text)
		case approved:
			colour, note = paint.Good, fmt.Sprintf("a person said yes, so the retry ran, once: %q", step.Text)
		case held:
			colour, note = paint.Warn, fmt.Sprintf("%s (%s)", step.reason, step.Rule)
		case denied:
			note = fmt.Sprintf("%s (%s)", step.reason, step.Rule)
		case blocked:
			note, _, _ = strings.Cut(strings.TrimPrefix(step.Text, "firewall block: "), ". ")
		}
		fmt.Fprintf(&b, "  %s  %s %s\n            %s\n",
			colour(fmt.Sprintf("%-8s", step.Outcome)), paint.Bold(step.Tool), step.Target, paint.Dim(plain.Line(note)))
	}
	if t.Console != "" {
		fmt.Fprintf(&b, "\nThree agents are at work, and some of their calls wait for you. Ctrl-C ends it.\n\n  %s\n",
			paint.Bold(t.Console))
	} else {
		fmt.Fprintf(&b, "\nNext:  %s      watch and approve in a browser\n", paint.Bold("mcpfw demo --console"))
		fmt.Fprintf(&b, "       %s    a policy for the servers in your client's MCP file\n",
			paint.Bold("mcpfw init --from FILE"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
