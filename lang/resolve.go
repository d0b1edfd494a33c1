package lang

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// ToolResolver finds the tools that a [Spelling] may stand for. It indexes the document on first use, so a process
// that decides one call of an agent's own tool pays nothing. Goroutines may share it.
type ToolResolver struct{ index func() *toolIndex }

// NewToolResolver returns a resolver for doc, which must not change afterwards.
func NewToolResolver(doc *Document) ToolResolver {
	return ToolResolver{sync.OnceValue(func() *toolIndex { return newToolIndex(doc) })}
}

// Resolve returns the names by which a policy may know a tool, the likeliest first. There is at least one. Several are
// doubt: the call must pass under each of them.
//
// An entry of any name is taken for the gateway if its tool is SERVER__TOOL, and that is pinned. Any looser likeness
// counts only under an entry that is called mcpfw or has a declared server's name. Under others, the name as it is
// written stays in the list, as it always does if a restriction names it.
func (r ToolResolver) Resolve(s Spelling) []string {
	if own, ok := strings.CutPrefix(s.Name, DefaultNamespace+"."); ok && !strings.Contains(own, ".") {
		search := toolSearch{toolIndex: r.index(), Spelling: s}
		if _, isServer := search.doc.Servers[DefaultNamespace]; isServer || search.restrictedNames(s.Name) != nil {
			return append(r.Resolve(Spelling{s.Agent, own}), s.Name)
		}
		s.Name = own
	}
	literal, splits := s.literal(), s.splits()
	if len(splits) == 0 {
		return []string{literal}
	}
	search := toolSearch{toolIndex: r.index(), Spelling: s}
	for _, split := range splits {
		search.read(split)
		if split.entry == gatewayEntry && len(search.trusted) > 0 {
			break
		}
	}
	names := search.trusted
	if len(names) == 0 {
		names = search.unpinned
	}
	if len(names) == 0 {
		names = append(search.possible, literal)
	}
	// A spelling that needs no replaced character is the likeliest.
	if i := slices.Index(names, literal); i > 0 && len(search.trusted) > 0 {
		names[0], names[i] = names[i], names[0]
	}
	names = append(names, search.possible...)
	for _, name := range names {
		names = append(append(names, search.restrictedNames(name)...), search.restrictedTools(name)...)
	}
	names = append(names, search.restrictedNames(literal)...)
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		isRepeat := seen[name]
		seen[name] = true
		return isRepeat
	})
}

type toolIndex struct {
	doc     *Document
	servers []string            // sorted
	pins    map[string][]string // by server and tool, [withUnderscores]: the names of the tools, sorted
	// restricted has each glob of tools in a restriction, a step of a sequence or `output.hide`, sorted.
	restricted []string
}

func newToolIndex(doc *Document) *toolIndex {
	x := &toolIndex{doc: doc, servers: slices.Sorted(maps.Keys(doc.Servers)), pins: map[string][]string{}}
	for name, server := range doc.Servers {
		for _, tool := range slices.Sorted(maps.Keys(server.Tools)) {
			key := name + "." + withUnderscores(tool)
			x.pins[key] = append(x.pins[key], tool)
		}
	}
	for _, p := range doc.Policies {
		for _, output := range p.Output {
			for _, entry := range output.Hide {
				x.restricted = append(x.restricted, entry.Tool...)
			}
		}
		for rule := range p.AllRules() {
			for path, c := range rule.AllConditions() {
				if path != nil || rule.Verdict != Allow {
					x.restricted = append(x.restricted, c.Tool...)
				}
			}
		}
	}
	slices.Sort(x.restricted)
	x.restricted = slices.Compact(x.restricted)
	return x
}

// A toolSearch collects the readings of one spelling.
type toolSearch struct {
	*toolIndex
	Spelling
	trusted  []string // pinned tools, under an entry that is trusted
	unpinned []string // other tools of declared servers, under such an entry
	possible []string // tools that the spelling may or may not mean
}

func (t *toolSearch) read(s split) {
	entry, isHashed := cutHash(s.entry)
	isGateway := s.entry == gatewayEntry
	mayBeGateway := s.isOwnForm && !slices.ContainsFunc(t.servers, func(name string) bool { return t.spells(name, entry) })
	for _, server := range t.servers {
		// The entry starts the server itself, or the gateway with --server.
		if t.spells(server, s.entry) {
			t.addPinned(server, s.rest, s.isOwnForm)
			t.addUnpinned(server, s.rest, !s.isGuess)
		} else if isGateway || s.entry == "" || isHashed && t.spells(server, entry) {
			t.addPinned(server, s.rest, isGateway)
		}
		// The entry is the gateway, with all servers. Most agents write the separator "." as "_".
		for _, separator := range [...]string{"__", "."} {
			tool, ok := t.cutName(s.rest, server+separator)
			if !ok || tool == "" {
				continue
			}
			t.addPinned(server, tool, isGateway || separator == "__" && mayBeGateway)
			if isGateway || strings.HasSuffix(s.rest, separator+tool) {
				t.addUnpinned(server, tool, isGateway)
			}
			break
		}
		// A name can be cut short before its server's name has ended.
		if head, tail, ok := t.shortened(s.rest); ok && head != "" && t.spellsEnds(server+"__", head, "") {
			t.add(server, t.withEnds(server, "", tail), isGateway)
		}
	}
}

func (t *toolSearch) addPinned(server, text string, isTrusted bool) {
	tools := t.spelledAs(server, text)
	if head, tail, ok := t.shortened(text); ok && len(tools) == 0 {
		tools = t.withEnds(server, head, tail)
	} else if stem, ok := cutHash(text); ok && len(tools) == 0 {
		if twins := t.spelledAs(server, stem); len(twins) > 1 {
			tools = twins
		}
	}
	t.add(server, tools, isTrusted)
}

func (t *toolSearch) add(server string, tools []string, isTrusted bool) {
	for _, tool := range tools {
		if isTrusted {
			t.trusted = append(t.trusted, server+"."+tool)
		} else {
			t.possible = append(t.possible, server+"."+tool)
		}
	}
}

func (t *toolSearch) addUnpinned(server, text string, isTrusted bool) {
	switch name, isPinned := server+"."+text, t.doc.Servers[server].Pinned; {
	case isTrusted && isPinned:
		t.unpinned = append(t.unpinned, name) // so that the call is denied for want of a pin
	case isTrusted:
		t.trusted = append(t.trusted, name)
	case !isPinned:
		t.possible = append(t.possible, name)
	}
}

func (t *toolSearch) spelledAs(server, text string) []string {
	tools := slices.Clone(t.pins[server+"."+withUnderscores(text)])
	return slices.DeleteFunc(tools, func(tool string) bool { return !t.spells(tool, text) })
}

func (t *toolSearch) withEnds(server, head, tail string) []string {
	tools := slices.Sorted(maps.Keys(t.doc.Servers[server].Tools))
	return slices.DeleteFunc(tools, func(tool string) bool { return !t.spellsEnds(tool, head, tail) })
}

// restrictedNames returns a name as each restriction writes it that has its start. Without a pin, nothing else shows
// that a_b is a-b.
func (t *toolSearch) restrictedNames(name string) (more []string) {
	head, tail, isShortened := t.shortened(name)
	for _, glob := range t.restricted {
		start := glob[:strings.IndexAny(glob+"*", "*?")]
		rest, hasStart := t.cutName(name, start)
		if start == "" || !hasStart && !isShortened {
			continue
		}
		written, ok := t.respell(name, glob)
		if !ok && isShortened { // what the glob asks for may be in the part that is left out
			written, ok = start+rest, hasStart || t.spellsEnds(start, head, tail)
		}
		if server, _ := SplitTool(written); ok && !t.doc.Servers[server].Pinned {
			more = append(more, written)
		}
	}
	return more
}

// restrictedTools is restrictedNames for the restrictions that apply to the tools of any server.
func (t *toolSearch) restrictedTools(name string) (more []string) {
	server, tool, ok := strings.Cut(name, ".")
	if !ok || t.doc.Servers[server].Pinned {
		return nil
	}
	for _, glob := range t.restricted {
		prefix, text := server+".", tool
		if strings.Contains(glob, ".") {
			prefix, text = "", name
		}
		if written, ok := t.respell(text, glob); ok && written != text {
			more = append(more, prefix+written)
		}
	}
	return more
}
