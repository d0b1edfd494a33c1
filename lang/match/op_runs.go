package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/shell"
)

func init() {
	register(Operator{
		Name:           lang.OpRuns,
		Reads:          ReadsText,
		Kind:           lang.KindCommand,
		Patterns:       true,
		ReadsWordLists: true,
		compile:        newRuns,
	})
}

// runs is the operator `runs`.
type runs struct {
	prefixes   []shell.Command
	ignoreCase bool
}

func newRuns(c lang.Clause) (valueTest, error) {
	r := &runs{ignoreCase: c.IgnoreCase}
	for _, text := range c.Texts() {
		prefix, ok := shell.ParseWords(text)
		if !ok {
			return nil, fmt.Errorf("`runs` takes the first words of one command, as \"git status\", and %q is not that: "+
				"leave out wildcards, variables, pipes and redirects", text)
		}
		r.prefixes = append(r.prefixes, prefix)
	}
	return r, nil
}

func (r *runs) read(s *Subject, at site) outcomeSet {
	if kind := at.value.Kind(); kind != jsonval.String && kind != jsonval.Array {
		return Unreadable.asSet()
	}
	var set outcomeSet
	for _, text := range commandLines(at) {
		line := s.lines.get(text.line, shell.Parse)
		var marks Outcome
		if line.Unsafe {
			marks = Unsafe
		}
		if limit := cmp.Or(text.limit, line.Limit); limit != "" {
			set |= s.overLimit(commandOver(limit))
		} else if (line.Unreadable || len(line.Commands) == 0) && !text.guessed {
			set |= s.unreadable("a command cannot be parsed, or its script is known only at run time")
		}
		for _, command := range line.Commands {
			if o := r.test(command); o == Unreadable {
				set |= s.unreadable(cmp.Or(s.doubts.cause, "a command's program is known only at run time"))
			} else {
				set |= (o | marks).asSet()
			}
		}
	}
	return set
}

func (r *runs) test(command shell.Command) Outcome {
	if command.Words[0].Dynamic {
		return Unreadable
	}
	o := Fail
	for _, prefix := range r.prefixes {
		if r.hasPrefix(command.Words, prefix.Words) {
			return Pass
		}
		if command.Program() == prefix.Program() && mayStart(command.Words[1:], prefix.Words[1:], r.ignoreCase) {
			o |= Pass
		}
	}
	return o
}

func (r *runs) hasPrefix(words, prefix []shell.Word) bool {
	if len(words) < len(prefix) {
		return false
	}
	for i, want := range prefix {
		if words[i].Dynamic || !sameWord(words[i].Text, want.Text, r.ignoreCase) {
			return false
		}
	}
	return true
}

// mayStart reports whether a program's arguments might start with prefix. A word that is known only at run time, such
// as $x, may be anything, and options may come before a subcommand, as in `git -C dir push`.
func mayStart(args, prefix []shell.Word, ignoreCase bool) bool {
	for i := 0; ; i++ {
		if mayStartHere(args[i:], prefix, ignoreCase) {
			return true
		}
		if i == len(args) || !isOption(args[i]) && (i == 0 || !isOption(args[i-1]) || strings.Contains(args[i-1].Text, "=")) {
			return false
		}
	}
}

func mayStartHere(args, prefix []shell.Word, ignoreCase bool) bool {
	for i, want := range prefix {
		if i == len(args) || args[i].Dynamic ||
			!sameWord(args[i].Text, want.Text, ignoreCase) && !sameFlags(args[i].Text, want.Text) {
			return i < len(args) && args[i].Dynamic
		}
	}
	return true
}

func isOption(w shell.Word) bool { return strings.HasPrefix(w.Text, "-") }

func sameWord(a, b string, ignoreCase bool) bool {
	return a == b || ignoreCase && strings.EqualFold(a, b)
}

// sameFlags reports whether two words are the same short options in any order, such as -fr and -rf.
func sameFlags(a, b string) bool {
	return len(a) == len(b) && len(a) > 2 && a[0] == '-' && b[0] == '-' && a[1] != '-' &&
		slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
