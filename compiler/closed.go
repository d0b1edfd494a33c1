package compiler

import (
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

// What an included directory declares, no other directory may change. CUE has many ways to change a value
// from afar, so the check does not look for them: it compares the result with what the directory says alone.

// closedSections are those with named entries, each with the word for one.
var closedSections = []struct{ key, noun string }{
	{"policies", "policy"}, {"servers", "server"}, {"callers", "caller"},
	{"skills", "skill"}, {"providers", "provider"}, {"egress", "egress list"},
}

func (c *compilation) checkClosed() {
	for _, d := range c.included {
		for _, section := range closedSections {
			whole := each(c.root.Get(section.key), func(f syntax.Field) *syntax.Field { return &f })
			for f := range d.tree.Get(section.key).Entries() {
				c.checkEntry(section.noun+" "+syntax.Quote(f.Key), section.key, f, whole[f.Key])
			}
		}
		for _, key := range []string{"costs", "observe"} {
			if f := d.tree.Field(key); f != nil {
				c.checkEntry(key, key, *f, c.root.Field(key))
			}
		}
	}
}

func (c *compilation) checkEntry(what, section string, included syntax.Field, whole *syntax.Field) {
	// These are what a CUE constraint leaves, which declares nothing.
	if v := included.Value; v.Kind == syntax.Open || v.Kind == syntax.Null || v.Kind == syntax.List && len(v.Items) == 0 {
		return
	}
	hint := "change it there, or ask its owners to"
	if section == "policies" {
		hint = "to build on it, write a policy of your own with `extends: " + included.Key + "`"
	}
	if whole == nil {
		c.errs.Addf(included.Place, "%s is declared in an included directory, and CUE outside of that takes it away", what).Hintf("%s", hint)
		return
	}
	compareTrees(included.Value, whole.Value, whole.Place, "", func(at lang.Place, path string) {
		if path != "" {
			path = " (" + path[1:] + ")"
		}
		c.errs.Addf(at, "%s is declared in an included directory, at %s, and cannot be changed or added to%s", what, included.Place, path).
			Hintf("%s", hint)
	})
}

// compareTrees reports each place at which whole is not what included says.
func compareTrees(included, whole *syntax.Node, at lang.Place, path string, report func(lang.Place, string)) {
	switch {
	case included == whole, isAbsent(included) && isAbsent(whole):
	case isAbsent(included) || isAbsent(whole):
		report(at, path)
	case included.Kind == syntax.Open:
		// It may be filled in, but not with a mapping, which could bring any key.
		if slices.ContainsFunc(whole.List(), func(item *syntax.Node) bool { return item.Kind == syntax.Map }) {
			report(at, path)
		}
	case included.Kind != whole.Kind || included.Text != whole.Text || len(included.Items) != len(whole.Items):
		report(at, path)
	default:
		for i, item := range whole.Items {
			compareTrees(included.Items[i], item, item.Place, path+"."+strconv.Itoa(i), report)
		}
		values := each(included, func(f syntax.Field) *syntax.Node { return f.Value })
		for _, f := range whole.Fields {
			compareTrees(values[f.Key], f.Value, f.Place, path+"."+f.Key, report)
			delete(values, f.Key)
		}
		for _, f := range included.Fields {
			compareTrees(values[f.Key], nil, at, path+"."+f.Key, report)
		}
	}
}

func isAbsent(n *syntax.Node) bool { return n == nil || n.Kind == syntax.Null }
