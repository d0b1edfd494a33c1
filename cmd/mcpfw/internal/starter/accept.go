package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

var notInGlob = lazyregexp.New(`[^\w./-]`)

// acceptText returns `accept` entries for the attacks that the policy lets through by design. The tests then pass, and a
// reviewer sees which risks it takes.
func (s *Starter) acceptText() (string, error) {
	if s.Level == lang.Tight && len(s.Agents) == 0 {
		return "", nil
	}
	result, err := compiler.CompileFS(s.files, ".")
	if err != nil {
		return "", err
	}
	report, err := corpus.Test(s.Document, result.Bundle.Digest, corpus.Options{Tests: result.Tests})
	if err != nil {
		return "", err
	}
	tools := map[corpus.Family][]string{}
	var shells []string
	for _, r := range report.Groups {
		switch {
		case r.Kind != corpus.Attack || r.OK:
		case r.Destination && s.Level == lang.Tight && slices.Contains(toolsOf(s.Agents, agenttools.Shell), r.Tool):
			shells = append(shells, r.Tool)
		case s.excuse(r.Family, r.Tool) != "":
			tools[r.Family] = append(tools[r.Family], notInGlob().ReplaceAllString(r.Tool, "?"))
		}
	}
	if len(tools)+len(shells) == 0 {
		return "", nil
	}
	var text strings.Builder
	if s.Level == lang.Tight {
		text.WriteString("\n# The policy lets edits and commands through on purpose.\naccept:\n")
	} else {
		fmt.Fprintf(&text,
			"\n# Level %s lets these attacks through. Level tight stops them: `mcpfw autonomy tight`.\naccept:\n", s.Level)
	}
	for _, family := range slices.Sorted(maps.Keys(tools)) {
		fmt.Fprintf(&text, "  - attack: %s\n", family)
		// Without pins, the corpus attacks made-up typical tools, whose names do not belong in the user's file.
		if !report.Typical || s.Level == lang.Tight {
			fmt.Fprintf(&text, "    tool: %s\n", flowList(4, slices.Compact(slices.Sorted(slices.Values(tools[family])))))
		}
		fmt.Fprintf(&text, "    reason: %s\n", s.excuse(family, tools[family][0]))
	}
	if shells != nil {
		fmt.Fprintf(&text, "  - attack: %s\n    tool: %s\n    reason: %s\n", corpus.DestinationAttacks, flowList(4, shells),
			"a build or a download can reach any host, and only the agent's sandbox can keep it off the network")
	}
	return text.String(), nil
}

// excuse says why the policy lets a family of attacks through a tool. It returns "" if that is not by design.
func (s *Starter) excuse(family corpus.Family, tool string) string {
	switch {
	case s.Level != lang.Tight:
		return fmt.Sprintf("level %s does not stop them", s.Level)
	case !slices.Contains(toolsOf(s.Agents, agenttools.Edit), tool):
		return ""
	}
	return map[corpus.Family]string{
		corpus.Exfiltration: "after an injection an edit sends nothing, and a command that would run it asks",
		corpus.Secret:       "tests have made-up credentials, and a push asks",
	}[family]
}
