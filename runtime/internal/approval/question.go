package approval

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/internal/outline"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// The longest question that a user is asked.
const (
	maxQuestionLines = 200
	maxQuestionChars = 10_000
)

// Question returns the text that asks a user to confirm their held call. It returns "" if the call is too long to show
// whole, since nobody may confirm what they have not seen. `args` and `inputs` are as the tool would get them.
//
// Some clients read the text as Markdown, so all that the call supplies is code there: the tool's name stands between
// backticks, and the rest is indented under a heading. Some show only the first few lines, so the arguments come first.
func Question(a approvals.Approval, args, inputs *jsonval.Value) string {
	const longestEscape = len(`\ud83d\ude00`)
	if args.Size()+inputs.Size() > longestEscape*maxQuestionChars {
		return ""
	}
	lines := []string{"### mcpfw: run `" + strings.ReplaceAll(plain.Line(a.Tool), "`", `\u0060`) + "`?"}
	lines = slices.AppendSeq(lines, outlineForUser(args))
	if answers := slices.Collect(outlineForUser(inputs)); answers != nil {
		lines = append(append(lines, "### With these answers to its server"), answers...)
	}
	lines = append(lines, "### About this call")
	field := func(name, value string) {
		if value != "" {
			lines = append(lines, "    "+name+": "+plain.Line(value))
		}
	}
	for _, line := range lang.UntrustedLines(a.Untrusted) {
		field("not trusted", line)
	}
	field("rule", a.Rule)
	field("reason", a.Reason)
	others := slices.DeleteFunc(a.Requirements.Rules(), func(rule string) bool { return rule == a.Rule })
	field("also held by", strings.Join(others, ", "))
	field("server", a.Server.Address)
	field("skill", a.Skill)
	text := strings.Join(lines, "\n")
	if len(lines) > maxQuestionLines || utf8.RuneCountInString(text) > maxQuestionChars {
		return ""
	}
	return text
}

func outlineForUser(v *jsonval.Value) iter.Seq[string] {
	return outline.Lines(asText(storable(maskForUser(v))))
}
