package compiler

import (
	"errors"
	"regexp"
	resyntax "regexp/syntax"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

// globs returns the name globs in n. It reports any that look like a regex or a list, since they would silently match
// nothing.
func (c *compilation) globs(n *syntax.Node) []string {
	for _, item := range n.List() {
		text := item.Text
		var hint string
		switch {
		case !lang.IsPlainName(text):
			hint = "remove the white space or the invisible character"
		case strings.Contains(text, "${"):
			hint = "write the name: only servers and providers read the environment"
		case strings.ContainsAny(text, ",|{}"):
			hint = "for several names write a list, as [a, b]"
		case strings.ContainsAny(text, `[]\`) || strings.HasPrefix(text, "^") || strings.HasSuffix(text, "$") ||
			strings.HasPrefix(text, ".*"):
			hint = "a glob has only * (any run of characters) and ? (one): no classes, escapes or anchors"
		case strings.HasPrefix(text, "!"):
			hint = "a glob cannot be negated: for tools, use except_tool"
		default:
			continue
		}
		c.errs.Addf(item.Place, "%s is not a valid glob", syntax.Quote(text)).Hintf("%s", hint)
	}
	return n.Strings()
}

func (c *compilation) toolGlobs(n *syntax.Node) []string {
	for _, item := range n.List() {
		if strings.HasSuffix(item.Text, ".") && strings.Count(item.Text, ".") == 1 {
			c.errs.Addf(item.Place, "%s names no tool", syntax.Quote(item.Text)).
				Hintf("for all the tools of a server, write %s", syntax.Quote(item.Text+"*"))
		}
	}
	return c.globs(n)
}

// argPath checks and returns an argument path, such as $.to[*]. n may be nil.
func (c *compilation) argPath(n *syntax.Node) string {
	if n != nil {
		if _, err := match.ParseArgPath(n.Text); err != nil {
			c.reportMatcherError(n.Place, err)
		}
	}
	return n.Str()
}

// resultPath checks and returns a path in a result. Its hint is a path at any depth, since a result's fields are seldom at
// the top, and a hidden field that is not found is delivered.
func (c *compilation) resultPath(n *syntax.Node) string {
	if strings.HasPrefix(n.Text, "$") {
		return c.argPath(n)
	}
	c.errs.Addf(n.Place, "the path %s must start with $", syntax.Quote(n.Text)).
		Hintf("write %s for that key at any depth", syntax.Quote("$.."+n.Text[strings.LastIndex(n.Text, ".")+1:]))
	return n.Text
}

func (c *compilation) detectors(n *syntax.Node) []string {
	for _, item := range n.List() {
		if _, err := detect.Parse(item.Text); err != nil {
			c.errs.Addf(item.Place, "unknown detector %s", syntax.Quote(item.Text)).
				Hintf("%s", syntax.Suggest(item.Text, detect.Names()))
		}
	}
	return n.Strings()
}

var notRE2 = lazyregexp.New(`\(\?<?[=!]|\\[1-9]`)

// regex checks the pattern in n, and reports whether it is valid.
func (c *compilation) regex(n *syntax.Node) bool {
	_, err := resyntax.Parse(n.Text, resyntax.Perl)
	bad, failed := errors.AsType[*resyntax.Error](err)
	if !failed {
		return true
	}
	hint := `patterns are RE2: put \ before a literal ( [ * + or ?`
	if notRE2().MatchString(n.Text) {
		hint = "RE2 has no lookaround and no back reference: use a second clause with `not: true`"
	} else if strings.HasPrefix(n.Text, "*") {
		hint = "in a regex any text is .*; for * alone, use the operator glob"
	}
	c.errs.Addf(n.Place, "bad regex: %s: %s", bad.Code, syntax.Quote(bad.Expr)).Hintf("%s", hint)
	return false
}

func (c *compilation) redactRegex(n *syntax.Node) string {
	if c.regex(n) && regexp.MustCompile(n.Text).MatchString("") {
		c.errs.Addf(n.Place, "the regex %s matches empty text", syntax.Quote(n.Text)).
			Hintf("make it need at least one character, as with + for *")
	}
	return n.Text
}
