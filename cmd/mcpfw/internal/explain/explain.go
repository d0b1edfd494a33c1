// Package explain shows a decision with the rules that led to it.
package explain

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Answer is what eval prints.
type Answer struct {
	lang.Decision
	Output        lang.OutputOutcome `json:"output,omitempty"`
	OutputWould   lang.OutputOutcome `json:"output_would,omitempty"`
	OutputSignals []string           `json:"output_signals,omitempty"`
	Trace         []trial            `json:"trace,omitempty"`
}

type trial struct {
	engine.Trial
	Place lang.Place `json:"place,omitzero"` // of the condition that failed, or else of the rule
}

// New gives each trial its place in the sources.
func New(result replay.Result, trials []engine.Trial, sources lang.Sources) Answer {
	a := Answer{Decision: result.Decision}
	if out := result.Output; out != nil {
		a.Output, a.OutputWould, a.OutputSignals = out.Outcome, out.Would, out.Signals
	}
	for _, t := range trials {
		a.Trace = append(a.Trace, trial{t, sources.Rule(a.Policy, t.Rule, t.Field...)})
	}
	return a
}

// WriteLine writes the decision on one line.
func (a Answer) WriteLine(w io.Writer, tool string) error {
	line := fmt.Sprintf("%s  %s: %s", tool, a.Rule, a.Reason)
	if a.Would != "" {
		line += fmt.Sprintf(" (would: %s)", a.Would)
	}
	if a.Output != "" {
		line += fmt.Sprintf(" (output: %s)", a.Output)
	}
	_, err := fmt.Fprintf(w, "%s  %s\n", style.For(w).Verdict(a.Verdict, fmt.Sprintf("%-16s", a.Verdict)), plain.Line(line))
	return err
}

// Write writes the decision, and under it each rule that was tried.
func (a Answer) Write(w io.Writer, doc *lang.Document, tool string) error {
	var b strings.Builder
	paint := style.For(w)
	fmt.Fprintf(&b, "%s  %s\n", paint.Verdict(a.Verdict, string(a.Verdict)), plain.Line(tool))
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&b, "  %s %s\n", paint.Dim(fmt.Sprintf("%-8s", name)), plain.Line(value))
		}
	}
	field("rule", a.Rule)
	field("reason", a.Reason)
	field("policy", a.Policy)
	if a.Would != "" {
		field("would", fmt.Sprintf("%s, by %s", a.Would, a.WouldRule))
	}
	if a.Args != nil {
		field("args", a.Args.String())
	}
	field("signals", strings.Join(a.Signals, ", "))
	field("note", pinNote(doc, tool))

	firstGuard := slices.IndexFunc(a.Trace, func(t trial) bool { return t.Guard })
	if firstGuard < 0 {
		firstGuard = len(a.Trace)
	}
	writeTrials(&b, paint, "Rules, until one decides", a.Trace[:firstGuard])
	writeTrials(&b, paint, "Guards, which all apply", wholePresets(a.Trace[firstGuard:]))
	_, err := io.WriteString(w, b.String())
	return err
}

// pinNote points out a slip in the tool's name, which would otherwise look like the policy's doing.
func pinNote(doc *lang.Document, tool string) string {
	server, name := lang.SplitTool(tool)
	if _, ok := doc.Tool(tool); ok || lang.IsMethodTool(name) {
		return ""
	}
	if doc.Servers[server].Pinned {
		return "no tool of this name is pinned" + spell.Hint(name, slices.Collect(maps.Keys(doc.Servers[server].Tools)))
	}
	servers := slices.Sorted(maps.Keys(doc.Servers))
	// Clients show a tool as server__tool, or as mcp__server__tool.
	meant := []string{strings.Replace(strings.TrimPrefix(tool, "mcp__"), "__", ".", 1), spell.Nearest(server, servers) + "." + name}
	for _, other := range servers {
		meant = append(meant, other+"."+tool)
	}
	for _, full := range meant {
		if _, ok := doc.Tool(full); ok {
			return fmt.Sprintf("a server's tools are named server.tool; did you mean %q?", full)
		}
	}
	return ""
}

// wholePresets gives each preset one line: its guards are not the user's own.
func wholePresets(guards []trial) (shown []trial) {
	for _, t := range guards {
		if !lang.IsPreset(t.Rule) {
			shown = append(shown, t)
			continue
		}
		t.Field, t.Why = nil, ""
		if last := len(shown) - 1; last < 0 || shown[last].Rule != t.Rule {
			shown = append(shown, t)
		} else if t.Matched && !shown[last].Matched {
			shown[last] = t
		}
	}
	return shown
}

// crowd is how many trials are listed before those of other tools are only counted.
const crowd = 25

func writeTrials(b *strings.Builder, paint style.Style, heading string, trials []trial) {
	if len(trials) == 0 {
		return
	}
	shown := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool {
		return len(trials) > crowd && slices.Equal(t.Field, []string{"tool"})
	})
	fmt.Fprintf(b, "\n%s\n", paint.Bold(heading))
	for _, t := range shown {
		mark, name := paint.Dim("no   "), plain.Line(t.Rule)
		if t.Matched {
			mark, name = paint.Verdict(t.Verdict, "match"), name+": "+string(t.Verdict)
		}
		if t.Shadow {
			name += " (in shadow)"
		}
		fmt.Fprintln(b, strings.TrimRight(fmt.Sprintf("  %s %s  %s", mark, name, paint.Dim(plain.Line(t.Place.String()))), " "))
		if t.Why != "" {
			fmt.Fprintf(b, "          %s\n", plain.Line(t.Why))
		}
	}
	if others := len(trials) - len(shown); others > 0 {
		fmt.Fprintf(b, "  %s\n", paint.Dim(fmt.Sprintf("and %d for other tools; --format json lists them", others)))
	}
}
