package detect

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func (s *scanner) shell(text string) {
	for command := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(";&\n", r) }) {
		downloaded := false
		for stage := range strings.SplitSeq(command, "|") {
			if words := strings.Fields(stage); len(words) > 0 {
				if wipes(words, "") || downloaded && runsInput(words) {
					s.add(DestructiveShell, 0, len(text))
				}
				downloaded = downloaded || downloads(words)
			}
		}
	}
}

func (s *scanner) argv(v *jsonval.Value) bool {
	var words []string
	for _, m := range v.Children() {
		words = append(words, m.Value.Literal())
	}
	if len(words) == 0 || !wipes(words, "") {
		return false
	}
	s.add(DestructiveShell, 0, 0)
	return true
}
