// Package explain prints a decision together with the rules that led to it, for `mcpfw eval`. Start at [New].
package explain

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Explanation is a decision with the rules that were tried for it.
type Explanation struct {
	lang.Decision
	// Requirements says what it takes to release a held call.
	Requirements engine.Requirements `json:"requirements,omitempty"`
	Untrusted    []lang.Untrusted    `json:"untrusted,omitempty"`
	// Subject and At are those that the call was decided with, which the user may have left to defaults.
	Subject string    `json:"subject,omitempty"`
	At      time.Time `json:"at,omitzero"`

	Output        lang.OutputOutcome `json:"output,omitempty"`
	OutputWould   lang.OutputOutcome `json:"output_would,omitempty"`
	OutputSignals []string           `json:"output_signals,omitempty"`
	Vouches       []string           `json:"vouches,omitempty"`
	Echoes        []string           `json:"echoes,omitempty"`
	Result        *jsonval.Value     `json:"result,omitzero"` // as it is delivered, if it was redacted
	Trace         []triedRule        `json:"trace,omitempty"`
}

type triedRule struct {
	engine.RuleResult
	Place lang.Place `json:"place,omitzero"` // where the failed condition is written, or the rule if none failed
}

// New explains a result. It looks up where each rule that was tried is written.
func New(result replay.Result, tried []engine.RuleResult, sources lang.Sources) Explanation {
	e := Explanation{Decision: result.Decision, Requirements: result.Requirements, Untrusted: result.Untrusted}
	e.Vouches, e.Echoes = result.Vouched.Values, result.Vouched.Echoes
	if out := result.Output; out != nil {
		e.Output, e.OutputWould, e.OutputSignals = out.Outcome, out.Would, out.Signals
		if out.Outcome == lang.Redacted {
			e.Result = out.Value
		}
	}
	for _, t := range tried {
		e.Trace = append(e.Trace, triedRule{t, sources.Rule(e.Policy, t.Rule, t.Field...)})
	}
	return e
}

// WriteLine writes the decision on one line.
func (e Explanation) WriteLine(w io.Writer, tool string) error {
	line := fmt.Sprintf("%s  %s: %s", tool, e.Rule, e.Reason)
	if e.Would != "" {
		line += fmt.Sprintf(" (would: %s)", e.Would)
	}
	if needs := e.needs(); needs != nil {
		line += fmt.Sprintf(" (needs: %s)", strings.Join(needs, "; "))
	}
	if e.Output != "" {
		line += fmt.Sprintf(" (output: %s)", e.describeOutput())
	}
	line += listed("untrusted", e.untrusted()) + listed("vouches for", e.Vouches) + listed("echoes", e.Echoes)
	_, err := fmt.Fprintf(w, "%s  %s\n",
		style.For(w).Verdict(e.Verdict, fmt.Sprintf("%-16s", e.Verdict)), plain.Line(line))
	return err
}

func (e Explanation) describeOutput() string {
	text := string(e.Output)
	if e.OutputWould != "" {
		text += ", would be " + string(e.OutputWould)
	}
	if e.OutputSignals != nil {
		text += "; " + engine.DescribeSignals(e.OutputSignals)
	}
	return text
}

func listed(name string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s: %s)", name, plain.Cut(strings.Join(values, "; "), 300))
}

func (e Explanation) untrusted() (lines []string) {
	for _, u := range e.Untrusted {
		lines = append(lines, u.Arg+": "+u.Value)
	}
	return lines
}

// Write writes the decision, and under it each rule that was tried.
func (e Explanation) Write(w io.Writer, doc *lang.Document, tool string) error {
	var b strings.Builder
	paint := style.For(w)
	fmt.Fprintf(&b, "%s  %s\n", paint.Verdict(e.Verdict, string(e.Verdict)), plain.Line(tool))
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&b, "  %s %s\n", paint.Dim(fmt.Sprintf("%-8s", name)), plain.Line(value))
		}
	}
	field("rule", e.Rule)
	field("reason", e.Reason)
	field("policy", e.Policy)
	field("subject", e.Subject)
	if !e.At.IsZero() {
		field("at", e.At.Format(time.RFC3339+" (Monday)"))
	}
	for _, need := range e.needs() {
		field("needs", need)
	}
	for _, line := range e.untrusted() {
		field("untrusted", line)
	}
	if e.Would != "" {
		field("would", fmt.Sprintf("%s, by %s", e.Would, e.WouldRule))
	}
	field("coerced", strings.Join(e.Coerced, "; "))
	if e.Args != nil {
		field("args", e.Args.String())
	}
	field("signals", strings.Join(e.Signals, ", "))
	field("note", toolNameHint(doc, tool))

	firstGuard := slices.IndexFunc(e.Trace, func(t triedRule) bool { return t.Guard })
	if firstGuard < 0 {
		firstGuard = len(e.Trace)
	}
	writeTriedRules(&b, paint, "Rules, until one decides", e.Trace[:firstGuard])
	writeTriedRules(&b, paint, "Guards, which all apply", collapsePresets(e.Trace[firstGuard:]))
	_, err := io.WriteString(w, b.String())
	return err
}

// needs says who can release a held call. It returns nil if any one approver can, and nobody else.
func (e Explanation) needs() (lines []string) {
	if e.Requirements.Confirmable() {
		return []string{"the user's confirmation, or 1 approval"}
	}
	asksNothing := true
	for _, r := range e.Requirements {
		line := "1 approval"
		if r.Quorum > 1 {
			line = fmt.Sprintf("%d approvals by different people", r.Quorum)
		}
		if len(r.Approvers) > 0 {
			line += " from " + strings.Join(r.Approvers, " or ")
		}
		line += ", for " + r.Rule
		if r.Confirm != "" {
			line += "; the user cannot confirm, as another rule holds the call too"
		}
		lines = append(lines, line)
		asksNothing = asksNothing && r.Quorum <= 1 && len(r.Approvers) == 0 && r.Confirm == ""
	}
	if asksNothing {
		return nil
	}
	return lines
}

// toolNameHint returns a hint if the tool's name is probably mistyped. Without the hint, the user would look for a
// mistake in the policy.
func toolNameHint(doc *lang.Document, tool string) string {
	server, name := lang.SplitTool(tool)
	if _, ok := doc.Tool(tool); ok || lang.IsMethodTool(name) {
		return ""
	}
	if doc.Servers[server].Pinned {
		return "no tool of this name is pinned" + spell.Hint(name, slices.Collect(maps.Keys(doc.Servers[server].Tools)))
	}
	builtIn := agenttools.In(doc)
	if _, ok := builtIn[tool]; ok {
		return ""
	}
	if meant := spell.SlipOrCase(tool, slices.Sorted(maps.Keys(builtIn))); meant != "" {
		return fmt.Sprintf("no declared agent has a tool of this name; did you mean %q?", meant)
	}
	servers := slices.Sorted(maps.Keys(doc.Servers))
	// Clients show a tool as server__tool, or as mcp__server__tool.
	candidates := []string{
		strings.Replace(strings.TrimPrefix(tool, "mcp__"), "__", ".", 1), spell.Nearest(server, servers) + "." + name,
	}
	for _, other := range servers {
		candidates = append(candidates, other+"."+tool)
	}
	for _, full := range candidates {
		if _, ok := doc.Tool(full); ok {
			return fmt.Sprintf("a server's tools are named server.tool; did you mean %q?", full)
		}
	}
	return ""
}

// collapsePresets merges the guards of each preset into one entry, because the user did not write them one by one.
func collapsePresets(guards []triedRule) (shown []triedRule) {
	for _, t := range guards {
		if !lang.IsPreset(t.Rule) {
			shown = append(shown, t)
			continue
		}
		if !t.Matched {
			t.Field, t.Why = nil, ""
		}
		if last := len(shown) - 1; last < 0 || shown[last].Rule != t.Rule {
			shown = append(shown, t)
		} else if t.Matched && !shown[last].Matched {
			shown[last] = t
		}
	}
	return shown
}

// If more than maxListedRules rules were tried, the rules that name other tools are counted but not listed.
const maxListedRules = 25

func writeTriedRules(b *strings.Builder, paint style.Style, heading string, tried []triedRule) {
	if len(tried) == 0 {
		return
	}
	shown := slices.DeleteFunc(slices.Clone(tried), func(t triedRule) bool {
		return len(tried) > maxListedRules && slices.Equal(t.Field, []string{"tool"})
	})
	fmt.Fprintf(b, "\n%s\n", paint.Bold(heading))
	for _, t := range shown {
		label, name := paint.Dim("no   "), plain.Line(t.Rule)
		if t.Matched {
			label, name = paint.Verdict(t.Verdict, "match"), name+": "+string(t.Verdict)
		}
		if t.Shadow {
			name += " (in shadow)"
		}
		line := fmt.Sprintf("  %s %s  %s", label, name, paint.Dim(plain.Line(t.Place.String())))
		fmt.Fprintln(b, strings.TrimRight(line, " "))
		if t.Why != "" {
			fmt.Fprintf(b, "          %s\n", plain.Line(t.Why))
		}
	}
	if others := len(tried) - len(shown); others > 0 {
		fmt.Fprintf(b, "  %s\n", paint.Dim(fmt.Sprintf("and %d for other tools; --format json lists them", others)))
	}
}
