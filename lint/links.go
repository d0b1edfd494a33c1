package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// messageWords are the last words of arguments that have a text for people, and never just a URL.
var messageWords = []string{"body", "text", "message", "subject", "comment", "description", "html", "markdown"}

// checkLinks finds an `egress` on a message that ordinary messages do not pass.
func (c *checker) checkLinks(rule *checkedRule) {
	switch e := rule.Egress; {
	case e == nil:
	case !e.Links:
		if i := slices.IndexFunc(e.Arg, namesMessage); i >= 0 {
			c.reportRule(rule, []string{"egress"}, faultyLinks, lang.Warning,
				fmt.Sprintf("%s reads the whole of %s as one URL, which an ordinary text is not", rule, e.Arg[i]),
				"add `links: true` to test the links in it")
		}
	case !e.Optional && rule.Verdict == lang.Allow:
		c.reportRule(rule, []string{"egress"}, faultyLinks, lang.Warning,
			fmt.Sprintf("%s does not allow a text that has no link", rule), "add `optional: true`")
	}
}

func namesMessage(text string) bool {
	path, _ := match.ParseArgPath(text) // the compiler has checked it
	steps := path.Steps()
	if len(steps) == 0 {
		return false
	}
	words := match.NameWords(steps[len(steps)-1].Key)
	return len(words) > 0 && slices.Contains(messageWords, words[len(words)-1]) &&
		!slices.Contains(words, "url") && !slices.Contains(words, "link")
}
