package prover

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// field is one of a call's names, or that of whoever approves it.
type field uint8

const (
	toolName field = iota
	callerName
	skillName
	approverName
	fields
)

// name is an atom that says that a field is in a regular language.
type name struct {
	atom     F
	field    field
	match    func(string) bool
	language *regular.Language
	samples  []string
	finite   bool // the samples are the whole language
}

type nameKey struct {
	field field
	kind  byte
	text  string
}

func (m *Model) name(key nameKey, build func() *name) *name {
	atom, ok := m.namesBy[key]
	if !ok {
		n := build()
		atom = m.Atom()
		n.atom, n.field = atom, key.field
		m.namesBy[key], m.names[atom] = atom, n
	}
	return m.names[atom]
}

// among holds if the field is one of the texts.
func (m *Model) among(f field, texts []string) F {
	if len(texts) == 0 {
		return sat.False
	}
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = regexp.QuoteMeta(text)
	}
	pattern := strings.Join(quoted, "|")
	return m.name(nameKey{f, '=', pattern}, func() *name {
		set := map[string]bool{}
		for _, text := range texts {
			set[text] = true
		}
		return &name{match: func(s string) bool { return set[s] }, language: regular.Whole(pattern), samples: texts, finite: true}
	}).atom
}

func (m *Model) methodName(method string) F {
	return m.name(nameKey{toolName, 'm', method}, func() *name {
		n := &name{language: regular.Whole(`[^.]+\.` + regexp.QuoteMeta(method))}
		for _, side := range m.Sides {
			for server := range side.Doc.Servers {
				n.samples = append(n.samples, server+"."+method)
			}
		}
		slices.Sort(n.samples)
		n.match, n.samples = n.language.Has, append(n.samples, "example."+method)
		return n
	}).atom
}

func (m *Model) globs(f field, globs []string) []*name {
	names := make([]*name, len(globs))
	for i, glob := range globs {
		names[i] = m.name(nameKey{f, '*', glob}, func() *name { return newGlob(f, glob) })
	}
	return names
}

func newGlob(f field, glob string) *name {
	n := &name{samples: regular.GlobSamples(glob), finite: !strings.ContainsAny(glob, "*?")}
	pattern := regular.Glob(glob, `(?s:.)`)
	if n.match = match.NewGlob(glob).Match; f == toolName {
		if n.match = match.NewToolGlob(glob).Match; !strings.Contains(glob, ".") {
			pattern, n.finite = `[^.]*\.`+pattern+`|`+regular.Glob(glob, `[^.]`), false
			n.samples = append(n.samples, "example."+n.samples[0])
		}
	}
	n.language = regular.Whole(pattern)
	return n
}

func (m *Model) anyGlob(f field, globs []string) F {
	var some []F
	for _, n := range m.globs(f, globs) {
		some = append(some, n.atom)
	}
	return m.Or(some...)
}

// spell finds a value of a field that makes its literals true. If there is
// provably none, it returns those literals that leave none.
func (m *Model) spell(f field, literals []F) (text string, conflict []F) {
	var in, out []*name
	for _, l := range literals {
		if n := m.names[l.Plain()]; n != nil && n.field == f && l.Negated() {
			out = append(out, n)
		} else if n != nil && n.field == f {
			in = append(in, n)
		}
	}
	// broken returns a literal that the text makes false.
	broken := func(text string) (F, bool) {
		if i := slices.IndexFunc(in, func(n *name) bool { return !n.match(text) }); i >= 0 {
			return in[i].atom, true
		}
		if i := slices.IndexFunc(out, func(n *name) bool { return n.match(text) }); i >= 0 {
			return out[i].atom.Not(), true
		}
		return sat.True, false
	}
	for _, n := range in {
		conflict = []F{n.atom}
		for _, text := range n.samples {
			l, ok := broken(text)
			if !ok {
				return text, nil
			}
			conflict = append(conflict, l)
		}
		if n.finite {
			return "", conflict
		}
	}
	for _, text := range []string{"", "example", "other"} {
		if _, ok := broken(text); !ok {
			return text, nil
		}
	}
	// Only the literals that a guess breaks join the search, so the conflict is small.
	var inside, outside []*regular.Language
	for conflict = nil; len(conflict) < maxNameLiterals; {
		text, answer := regular.Find(inside, outside)
		if answer == regular.Empty {
			return "", conflict
		}
		l, ok := broken(text)
		if answer == regular.GaveUp || !ok {
			return text, nil
		}
		if conflict = append(conflict, l); l.Negated() {
			outside = append(outside, m.names[l.Plain()].language)
		} else {
			inside = append(inside, m.names[l].language)
		}
	}
	return "", nil
}

const maxNameLiterals = 64
