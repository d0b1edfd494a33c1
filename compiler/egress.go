package compiler

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

var builtinLists = match.BuiltinLists()

// maxHosts limits the total entries of all lists. A nested list counts each time that it is named.
const maxHosts = 1_000_000

// egressLists builds the document's named lists of hosts. An entry that names another declared list is replaced by that
// list's entries.
func (c *compilation) egressLists(n *syntax.Node) map[string][]string {
	c.lists = buildMap(n, func(syntax.Field) []string { return []string{} })
	e := listExpander{
		compilation: c,
		written:     buildMap(n, func(f syntax.Field) *syntax.Node { return f.Value }),
		done:        map[string][]string{},
	}
	return buildMap(n, func(f syntax.Field) []string {
		if slices.Contains(builtinLists, f.Key) {
			c.errs.Addf(f.Place, "the list %q is built in", f.Key).
				Hintf("choose another name; a list may have %s as an entry", f.Key)
			return nil
		}
		return e.expand(f.Key, nil)
	})
}

type listExpander struct {
	*compilation
	written map[string]*syntax.Node
	done    map[string][]string
	total   int
}

func (e *listExpander) expand(name string, ancestors []string) []string {
	if hosts, ok := e.done[name]; ok {
		return hosts
	}
	hosts, ancestors := []string{}, append(ancestors, name)
	for _, item := range e.written[name].List() {
		switch {
		case e.written[item.Text] == nil || slices.Contains(builtinLists, item.Text):
			hosts = append(hosts, e.host(item))
		case slices.Contains(ancestors, item.Text):
			e.errs.Addf(item.Place, "the lists make a cycle: %s → %s", strings.Join(ancestors, " → "), item.Text).
				Hintf("remove this entry")
		case len(ancestors) > syntax.MaxDepth || e.total+len(hosts) > maxHosts:
			e.errs.Addf(item.Place, "lists within lists go deeper than %d or past %d entries here", syntax.MaxDepth, maxHosts).
				Hintf("name the lists in the rule instead")
			return nil
		default:
			hosts = append(hosts, e.expand(item.Text, ancestors)...)
		}
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	e.done[name], e.total = hosts, e.total+len(hosts)
	return hosts
}

// host checks and returns one entry of an egress list, or of `to` or `except`. The entry is a host or the name of a
// list.
func (c *compilation) host(n *syntax.Node) string {
	text := n.Text
	if _, declared := c.lists[text]; declared || text == "*" || slices.Contains(builtinLists, text) || c.errs.Full() {
		return text
	}
	if !strings.ContainsAny(text, ".:") {
		known := append(slices.Sorted(maps.Keys(c.lists)), builtinLists...)
		c.errs.Addf(n.Place, "unknown egress list %s", syntax.Quote(text)).
			Hintf("%s (a word with no dot or colon names a list; a host of one word is written with a dot at its end)",
				syntax.Suggest(text, known))
	} else if _, err := match.NewHosts([]string{text}, nil); err != nil {
		c.reportMatcherError(n.Place, err)
	}
	return text
}

func (c *compilation) egress(f *syntax.Field, permission bool) *lang.Egress {
	if f == nil {
		return nil
	}
	n, errorsBefore := f.Value, len(c.errs)
	e := &lang.Egress{
		To: buildList(n.Get("to"), c.host), Except: buildList(n.Get("except"), c.host),
		Arg: buildList(n.Get("arg"), c.argPath), Optional: n.Get("optional").Bool(false),
		Links: n.Get("links").Bool(false), OrTrusted: n.Get("or_trusted").Bool(false),
	}
	if e.To == nil && n.Get("except") == nil {
		c.errs.Addf(f.Place, "egress is missing the field \"to\" or \"except\"").
			Hintf("name some hosts or a list, as in `egress: {to: approved}`")
	}
	if e.Links && e.Arg == nil {
		e.Arg = []string{"$..*"} // a link may be in any text, whatever its name
	}
	if e.To == nil {
		e.To = []string{"*"}
	}
	if e.OrTrusted && !permission && e.Except == nil && !slices.Contains(e.To, "*") {
		c.errs.Addf(n.Field("or_trusted").Place, "or_trusted in a restriction adds to `except`, and there is none").
			Hintf("to stop what is neither listed nor trusted, write `egress: {except: HOSTS, or_trusted: true}`")
	}
	if _, err := match.NewEgress(*e, c.lists, permission); err != nil && len(c.errs) == errorsBefore {
		c.reportMatcherError(f.Place, err)
	}
	return e
}
