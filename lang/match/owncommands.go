package match

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/shell"
)

// ownCommands are mcpfw's commands that an agent must not run.
type ownCommands struct {
	runs runs
	// inCode finds them in the code of another language.
	inCode func() *regexp.Regexp
}

func newOwnCommands(programs []string) *ownCommands {
	c := &ownCommands{runs: runs{bestEffort: true}}
	// The operands are well formed.
	c.runs.list, _ = newCommandList([]string{
		"mcpfw approvals", "mcpfw runs reset", "mcpfw events retain", "mcpfw init --agent", "mcpfw hook", "mcpfw apply",
		"mcpfw login", "mcpfw logout",
		"mcpfw init --from", // In a new clone, it would put a policy into effect for the committed entries.
		"mcpfw serve",       // With a policy of the agent's own, a gateway on the same state takes the agent for an approver.
	}, lang.Clause{})
	c.runs.except, _ = newCommandList([]string{"mcpfw hook status"}, lang.Clause{})
	c.inCode = sync.OnceValue(func() *regexp.Regexp {
		names := make([]string, len(programs))
		for i, name := range programs {
			names[i] = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
		}
		const gap = `["', \[]+`
		return regexp.MustCompile(`(?i)(^|[^\w-])(` + strings.Join(names, "|") + `)(\.exe|@\S+)?` + gap +
			`(approvals|apply|log(in|out)\b|runs` + gap + `reset|init\b.*-(agent|from)|hook` + gap + `(-|install|uninstall))`)
	})
	return c
}

// isStartedBy reports whether a command starts one of them from its code, or builds mcpfw to run one.
func (c *ownCommands) isStartedBy(command shell.Command) bool {
	texts := command.Code()
	if command.Program() == "go" && len(command.Words) > 1 && command.Words[1].Text == "run" {
		var line strings.Builder
		for _, word := range command.Words {
			line.WriteString(word.Text + " ")
		}
		texts = append(texts, line.String())
	}
	return slices.ContainsFunc(texts, func(text string) bool { return c.inCode().MatchString(text) })
}

// approvesHold reports whether a program that is not known, such as a copy of the binary, is told to approve a held call.
func approvesHold(command shell.Command) bool {
	has := func(test func(string, string) bool, text string) bool {
		return slices.ContainsFunc(command.Words[1:], func(w shell.Word) bool { return test(w.Text, text) })
	}
	return has(strings.HasPrefix, "apr_") && has(strings.EqualFold, "approve") && !shell.IsKnownProgram(command.Program())
}

type ownCommandTest struct{ *Protection }

func (t ownCommandTest) read(call *ParsedCall, at site) outcomeSet {
	set := Fail.asSet()
	if !call.mayBeCommand(at) {
		return set
	}
	own := t.commands()
	for _, text := range call.commandAt(at).lines {
		lines := []*parsedLine{call.parseLine(text.line)}
		if lines[0].Unparsed && !lines[0].OverLimit() && !text.guessed {
			lines = append(lines, lines[0].split())
		}
		for _, line := range lines {
			line = line.withOwnName(t.programs)
			set |= own.runs.testLine(call, at, &line.Line)
			for _, command := range line.Commands {
				if own.isStartedBy(command) || approvesHold(command) {
					set |= Pass.asSet()
				}
			}
		}
	}
	return set
}

// withOwnName returns the line with each of the programs called mcpfw, so that its options and subcommands are known.
func (l *parsedLine) withOwnName(programs []string) *parsedLine {
	if len(programs) == 0 {
		return l
	}
	renamed := l
	for i, c := range l.Commands {
		if name := c.Words[0]; name.Text == "mcpfw" || !slices.Contains(programs, c.Program()) {
			continue
		}
		if renamed == l {
			renamed = &parsedLine{Line: l.Line, text: l.text}
			renamed.Commands = slices.Clone(l.Commands)
		}
		renamed.Commands[i].Words = append([]shell.Word{{Text: "mcpfw"}}, c.Words[1:]...)
	}
	return renamed
}
