package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

// sqlPattern is a [match.SQLPattern] that can be compared. Those of a search are in lower case.
type sqlPattern struct{ schema, name charGlob }

var everyName = sqlPattern{charGlob{anySequence}, charGlob{anySequence}}

func sqlPatterns(compiled []match.SQLPattern) (all []sqlPattern) {
	parse := func(g match.Glob) charGlob {
		if text, ok := g.Literal(); ok { // a name in quotes may have a *
			return charGlob(text)
		}
		return parseGlob(g.String())
	}
	for _, p := range compiled {
		all = append(all, sqlPattern{parse(p.Schema), parse(p.Name)})
	}
	return all
}

func (a charGlob) literal() (string, bool) {
	return string(a), !slices.Contains(a, anySequence) && !slices.Contains(a, anyRune)
}

func (a charGlob) folded() charGlob {
	folded := slices.Clone(a)
	for i, r := range a {
		if r >= 0 {
			folded[i] = []rune(match.FoldSQLName(string(r)))[0]
		}
	}
	return folded
}

// example returns a text that the glob matches, with a word for each *.
func (a charGlob) example(word string) (text string) {
	for _, r := range a {
		switch r {
		case anySequence:
			text += word
		case anyRune:
			text += word[:1]
		default:
			text += string(r)
		}
	}
	return text
}

func (p sqlPattern) literal() (sqlscan.Name, bool) {
	schema, schemaOK := p.schema.literal()
	name, nameOK := p.name.literal()
	return sqlscan.Name{Schema: schema, Name: name}, schemaOK && nameOK
}

func (p sqlPattern) withinAny(others []sqlPattern) bool {
	return slices.ContainsFunc(others, func(b sqlPattern) bool { return p.name.subset(b.name) && p.schema.subset(b.schema) })
}

func (p sqlPattern) overlapsAny(others []sqlPattern) bool {
	return slices.ContainsFunc(others, func(b sqlPattern) bool {
		return p.name.overlaps(b.name) && p.schema.overlaps(b.schema)
	})
}

// foundByAny reports whether a search finds every name that an allow-list's pattern passes.
func (p sqlPattern) foundByAny(sought []sqlPattern) bool {
	return slices.ContainsFunc(sought, func(b sqlPattern) bool {
		return p.name.folded().subset(b.name) && (len(p.schema) == 0 || p.schema.folded().subset(b.schema))
	})
}

// mayBeFoundBy reports whether a search may find a name that an allow-list's pattern passes. To a search, a name with no
// schema is in any.
func (p sqlPattern) mayBeFoundBy(sought sqlPattern, mayOmitSchema bool) bool {
	mayMatch := func(part, sought charGlob) bool {
		return part.folded().overlaps(sought) || part.overlaps(charGlob(sqlscan.Any))
	}
	return mayMatch(p.name, sought.name) && (mayOmitSchema || mayMatch(p.schema, sought.schema))
}

// mayOmitSchema reports whether an allow-list's pattern may pass a table that is named with no schema. The default schema
// depends only on whether the table's name starts as the database's own do.
func (p sqlPattern) mayOmitSchema(dialect *sqlscan.Dialect) bool {
	names := []string{"example", "pg_example", "sqlite_example"}
	if name, ok := p.name.literal(); ok {
		names = []string{name}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return p.schema.overlaps(charGlob(dialect.TableSchema(name)))
	})
}

// examples returns names that the pattern probably matches, and near misses.
func (p sqlPattern) examples() (all []sqlscan.Name) {
	for _, word := range []string{"example", "other"} {
		name, schema := p.name.example(word), p.schema.example(word)
		all = append(all, sqlscan.Name{Name: name}, sqlscan.Name{Schema: schema, Name: name})
	}
	return append(all, sqlscan.Name{Schema: "other", Name: all[0].Name})
}
