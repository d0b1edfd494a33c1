package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

// SQLPattern is a set of tables or functions. If both globs of one pattern match only what those of another match, then
// the other matches every name that the first does.
type SQLPattern struct{ Schema, Name Glob }

// sqlNames compiles the `tables` or the `functions` of a clause.
type sqlNames struct {
	dialect   *sqlscan.Dialect
	functions bool
	allowList bool
}

func (s sqlNames) compile(patterns []string) ([]SQLPattern, error) {
	var all []SQLPattern
	for _, pattern := range patterns {
		parts, err := splitSQLName(pattern)
		if err != nil {
			return nil, fmt.Errorf("%q %w", pattern, err)
		}
		for _, name := range s.spellings(parts[len(parts)-1]) {
			for _, schema := range s.schemas(parts[:len(parts)-1], name) {
				all = append(all, SQLPattern{NewGlob(schema), NewGlob(name)})
			}
		}
	}
	return all, nil
}

// spellings returns the globs for one part of a pattern. A restriction ignores letter case. In an allow-list, a part
// without quotes stands for what SQL makes of it, and for itself, since people copy names from a list of tables.
func (s sqlNames) spellings(part sqlNamePart) []string {
	spell := s.dialect.TableName
	if s.functions {
		spell = s.dialect.FunctionName
	}
	globs := slices.Compact([]string{spell(part.text, part.quoted), spell(part.text, true)})
	if !s.allowList {
		globs = []string{FoldSQLName(globs[0])}
	}
	if part.quoted {
		globs[0] = quoteWildcards(globs[0])
	}
	return globs
}

// schemas returns the globs for a pattern's schema, which may be missing. The schema "" is that of a function that a
// text names without one, and of such a table if the dialect has no default schema.
func (s sqlNames) schemas(written []sqlNamePart, name string) []string {
	switch {
	case len(written) == 0 && !s.allowList:
		return []string{"*"}
	case len(written) == 0 && s.functions:
		return append([]string{""}, s.dialect.FunctionSchemas...)
	case len(written) == 0:
		return []string{s.dialect.TableSchema(name)}
	}
	schemas := s.spellings(written[0])
	// public.my_rate permits my_rate(), but public.* does not, since that would permit every built-in function too.
	if s.allowList && s.functions && slices.Contains(s.dialect.FunctionSchemas, schemas[0]) &&
		!strings.ContainsAny(name, "*?") {
		return append(schemas, "")
	}
	return schemas
}

type sqlNamePart struct {
	text   string
	quoted bool
}

// splitSQLName splits a pattern at the dots that are outside quotes. It takes the quotes of every dialect.
func splitSQLName(pattern string) ([]sqlNamePart, error) {
	var parts []sqlNamePart
	for rest := strings.TrimSpace(pattern); ; rest = rest[1:] {
		var part sqlNamePart
		var err error
		part, rest, err = cutSQLNamePart(rest)
		parts = append(parts, part)
		switch {
		case err != nil:
			return nil, err
		case part.text == "":
			return nil, errors.New("has an empty name: write NAME, SCHEMA.NAME or SCHEMA.*")
		case len(parts) > 2:
			return nil, errors.New("has more than two parts: write SCHEMA.NAME without the database, " +
				"and put a name that has a dot in double quotes")
		case rest == "":
			return parts, nil
		case rest[0] != '.':
			return nil, errors.New("has text after a closing quote: put quotes around the whole of a name or a schema")
		}
	}
}

func cutSQLNamePart(text string) (part sqlNamePart, rest string, err error) {
	if text == "" || !strings.Contains("\"`[", text[:1]) {
		name, _, _ := strings.Cut(text, ".")
		switch i := strings.IndexAny(name, "{%(,; \t\r\n'\"`[]"); {
		case strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII && !unicode.IsPrint(r) }):
			return part, "", errors.New("has an invisible character: type the name again, or put it in double quotes")
		case i < 0:
			return sqlNamePart{text: name}, text[len(name):], nil
		case name[i] == '{':
			return part, "", errors.New("has a brace: `sql` takes no placeholders or alternatives, so list each name")
		case name[i] == '%':
			return part, "", errors.New("has a %: the wildcards are * and ?")
		case name[i] == '(':
			return part, "", errors.New("has brackets: write a function's name alone")
		}
		return part, "", errors.New("is not one name: list each name on its own, and put an unusual one in double quotes")
	}
	closer := strings.Replace(text[:1], "[", "]", 1)
	part.quoted = true
	for rest = text[1:]; ; rest = rest[1:] {
		inside, after, closed := strings.Cut(rest, closer)
		if !closed {
			return part, "", errors.New("has no closing quote: add it")
		}
		part.text, rest = part.text+inside, after
		if !strings.HasPrefix(rest, closer) {
			return part, rest, nil
		}
		part.text += closer
	}
}

// surelyListed is for an allow-list.
func surelyListed(patterns []SQLPattern, name sqlscan.Name) bool {
	return slices.ContainsFunc(patterns, func(p SQLPattern) bool {
		return p.Schema.Match(name.Schema) && p.Name.Match(name.Name)
	})
}

// mayBeListed is for a restriction, to which a name with no schema is in any.
func mayBeListed(patterns []SQLPattern, names []sqlscan.Name) bool {
	return slices.ContainsFunc(names, func(name sqlscan.Name) bool {
		schema, folded := FoldSQLName(name.Schema), FoldSQLName(name.Name)
		return slices.ContainsFunc(patterns, func(p SQLPattern) bool {
			return (schema == "" || schema == sqlscan.Any || p.Schema.Match(schema)) &&
				(folded == sqlscan.Any || p.Name.Match(folded))
		})
	})
}

// FoldSQLName also makes İ an i, as MySQL does where it ignores letter case.
func FoldSQLName(name string) string { return Fold(strings.ToLower(name)) }
