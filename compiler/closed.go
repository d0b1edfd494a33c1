package compiler

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

// An included directory is closed: no other directory may change its entries (its policies, servers, callers and so
// on). CUE has many indirect ways to change a value, so the compiler does not look for each of them. Instead it
// evaluates the included directory alone, and compares the result with the final tree, which is evaluated from all
// directories together.

// closedSections lists the sections that have named entries, each with the noun that messages use for an entry.
var closedSections = []struct{ key, noun string }{
	{"policies", "policy"}, {"servers", "server"}, {"callers", "caller"},
	{"skills", "skill"}, {"providers", "provider"}, {"egress", "egress list"},
}

func (c *compilation) checkClosed() {
	c.owners = map[entryName]*directory{}
	for _, d := range c.included {
		c.checkNotChoice("its top level", d, d.tree)
		for _, section := range closedSections {
			c.checkNotChoice("`"+section.key+"`", d, d.tree.Get(section.key))
			final := buildMap(c.root.Get(section.key), func(f syntax.Field) *syntax.Field { return &f })
			for f := range d.tree.Get(section.key).Entries() {
				what := section.noun + " " + syntax.Quote(f.Key)
				c.checkUnchanged(d, what, section.key, f, final[f.Key])
				c.recordOwner(d, what, section.key, f)
			}
		}
		// A CUE constraint on all costs evaluates to an empty list, which declares nothing.
		if f := d.tree.Field("costs"); f != nil && (f.Value.Kind != syntax.List || len(f.Value.Items) > 0) {
			c.checkUnchanged(d, f.Key, f.Key, *f, c.root.Field(f.Key))
		}
		if f := d.tree.Field("observe"); f != nil {
			c.checkUnchanged(d, f.Key, f.Key, *f, c.root.Field(f.Key))
		}
	}
}

// checkNotChoice refuses a CUE disjunction (a | b) in place of a whole section or of the top level. The entries inside
// a disjunction cannot be compared with the final tree.
func (c *compilation) checkNotChoice(what string, d *directory, n *syntax.Node) {
	if n != nil && n.Kind == syntax.Choice {
		c.errs.Addf(n.Place,
			"the included directory %s leaves %s as a choice of mappings, so another could add anything to it",
			c.displayPath(d.path), what).
			Hintf("make the choice there, or leave only single values open, as in `url: \"a\" | \"b\"`")
	}
}

// recordOwner records the innermost directory that declares an entry as the entry's owner. It refuses a second
// declaration in a directory that does not include the owner. CUE would accept an exact copy, but the directory with
// the copy could then choose the entry's approvers and aliases.
func (c *compilation) recordOwner(d *directory, what, section string, f syntax.Field) {
	key := entryName{section, f.Key}
	switch first, taken := c.owners[key]; {
	case f.Value.Kind != syntax.Map:
	case !taken:
		c.owners[key] = d
	case !slices.Contains(d.closure, first):
		c.errs.Addf(f.Place, "%s is declared in an included directory, at %s, and again in one that does not include it",
			what, first.entry(section, f.Key).Place).
			Hintf("declare it once, and include that directory where it is needed")
	}
}

// checkUnchanged reports each difference between an entry as the included directory d declares it, and the same entry
// in the final tree.
func (c *compilation) checkUnchanged(d *directory, what, section string, included syntax.Field, final *syntax.Field) {
	if kind := included.Value.Kind; kind == syntax.Required || kind == syntax.Null {
		return
	}
	hint := "change it there, or ask its owners to"
	if section == "policies" {
		hint = "to build on it, write a policy of your own with `extends: " + included.Key + "`"
	}
	if final == nil {
		c.errs.Addf(included.Place, "%s is declared in an included directory, and CUE outside of that takes it away", what).
			Hintf("%s", hint)
		return
	}
	compareTrees(included.Value, final.Value, final.Place, "", func(at lang.Place, path string) {
		if path != "" {
			path = " (" + path[1:] + ")"
		}
		hint := hint
		if filepath.Dir(at.File) == c.displayPath(d.path) {
			hint = "this depends on a value that another directory sets: set it here, or move this part to that directory"
		}
		c.errs.Addf(at, "%s is declared in an included directory, at %s, and cannot be changed or added to%s",
			what, included.Place, path).
			Hintf("%s", hint)
	})
}

// compareTrees compares an included directory's tree with the final tree, and calls the report function for each
// difference.
func compareTrees(included, final *syntax.Node, at lang.Place, path string, report func(lang.Place, string)) {
	switch {
	case included == final, isAbsent(included) && isAbsent(final):
	case isAbsent(included) || isAbsent(final):
		report(at, path)
	case included.Kind == syntax.Open || included.Kind == syntax.Required || included.Kind == syntax.Choice:
		// A value that the included directory left unset may be filled in, but not with a mapping, which could add any key.
		if slices.ContainsFunc(final.List(), func(item *syntax.Node) bool { return item.Kind == syntax.Map }) {
			report(at, path)
		}
	case included.Kind != final.Kind || included.Text != final.Text || len(included.Items) != len(final.Items):
		report(at, path)
	default:
		for i, item := range final.Items {
			compareTrees(included.Items[i], item, item.Place, path+"."+strconv.Itoa(i), report)
		}
		values := buildMap(included, func(f syntax.Field) *syntax.Node { return f.Value })
		for _, f := range final.Fields {
			compareTrees(values[f.Key], f.Value, f.Place, path+"."+f.Key, report)
			delete(values, f.Key)
		}
		for _, f := range included.Fields {
			compareTrees(values[f.Key], nil, at, path+"."+f.Key, report)
		}
	}
}

func isAbsent(n *syntax.Node) bool { return n == nil || n.Kind == syntax.Null }
