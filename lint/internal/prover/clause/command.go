package clause

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/shell"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

// commandSet is an operand of `runs`: the commands that start with its words.
type commandSet struct {
	text, program string
	words         []string
	ignoreCase    bool
}

func newCommandSet(text string, ignoreCase bool) *commandSet {
	parsed, _ := shell.ParseWords(text)
	c := &commandSet{text: text, program: parsed.Program(), ignoreCase: ignoreCase}
	for _, word := range parsed.Words {
		c.words = append(c.words, word.Text)
	}
	return c
}

func (c *commandSet) subset(other operand) (must, may bool) {
	b, ok := other.(*commandSet)
	inside := ok && (b.ignoreCase || !c.ignoreCase) &&
		len(b.words) <= len(c.words) && slices.Equal(b.words, c.words[:len(b.words)])
	return inside, inside
}

func (*commandSet) disjoint(operand) (must, may bool) { return false, false }

func (c *commandSet) samples() []*jsonval.Value {
	line := c.text
	return stringValues(line, line+" example", line+" other", "/usr/bin/"+line, strings.ToUpper(line), line+" > out")
}

func (*commandSet) language() *regular.Language { return nil }
