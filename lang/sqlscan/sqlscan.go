// Package sqlscan says what a text of SQL does: its statements, each with its kinds, tables and functions.
//
// Start with [Scan]. It reads the text with the dialect's real grammar and knows nothing of any database, so views,
// triggers and the bodies of functions are out of sight. What it cannot be sure of is a [Doubt].
package sqlscan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
)

// Statement is what one statement does, with all its parts.
type Statement struct {
	Kinds []lang.StatementKind
	// Tables includes views and sequences, but not common table expressions.
	Tables    []Name
	Functions []Name
	// Fields are names after a dot that are almost surely columns, but that the server would call as functions of the
	// row if there were no such columns. Only restrictions read them.
	Fields []Name
}

// Name is a table or a function, without quotes or escapes, and in the letter case in which the server looks it up.
type Name struct {
	Schema string // empty if the text gives none
	Name   string
}

// Any stands in the [Name] of a table for a part that the text does not give, as when CASCADE reaches other tables. Only
// a wildcard permits it, and every pattern of a restriction matches it.
const Any = "*"

func (s *Statement) addKind(kinds ...lang.StatementKind) {
	for _, kind := range kinds {
		if !slices.Contains(s.Kinds, kind) {
			s.Kinds = append(s.Kinds, kind)
		}
	}
}

// Doubt says why a text has no sure meaning.
type Doubt struct {
	Cause Cause
	// Reason is a phrase about the text, such as "it has a NUL character". It never quotes the text.
	Reason string
}

// Cause is a kind of [Doubt].
type Cause uint8

// The causes.
const (
	NotSQL    Cause = iota + 1 // the text does not parse, or has no statement
	Ambiguous                  // servers or their modes read it differently
	Unknown                    // it parses, but has a part whose effect this package does not know
	OverLimit
)

// Dialect is what differs between databases.
type Dialect struct {
	// measure tells a meter of the tokens of a text, until the meter has a doubt.
	measure func(text string, m *meter)
	// scan gets valid UTF-8 with no NUL, within the limits. It may repeat names.
	scan func(text string) ([]Statement, *Doubt)

	// TableSchema returns the schema of a table that is named without one, or "" if that depends on the connection.
	TableSchema func(table string) string
	// FunctionSchemas are the schemas in which the server looks for a function that is named without one.
	FunctionSchemas []string
	// TableName and FunctionName return the spelling that a [Name] has for one part of a name, such as its schema, when it
	// is written with or without quotes.
	TableName, FunctionName func(part string, quoted bool) string
	// Harmless reports whether a function is built in, and only computes a value from its arguments.
	Harmless func(Name) bool
}

// DialectOf returns nil for an unknown name.
func DialectOf(name lang.SQLDialect) *Dialect {
	switch name {
	case lang.Postgres:
		return &postgres
	case lang.MySQL:
		return &mysql
	case lang.SQLite:
		return &sqlite
	default:
		return nil
	}
}

// Scan returns the statements of a text, of which there is at least one, or else a doubt.
func Scan(dialect lang.SQLDialect, text string) ([]Statement, *Doubt) {
	return new(Budget).Scan(dialect, text)
}

// Scan is like the function [Scan], for one of a call's texts.
func (b *Budget) Scan(dialect lang.SQLDialect, text string) (statements []Statement, doubt *Doubt) {
	d := DialectOf(dialect)
	switch {
	case d == nil:
		return nil, &Doubt{Unknown, "its dialect is not known"}
	case strings.Contains(text, "\x00"):
		return nil, &Doubt{Ambiguous, "it has a NUL character, at which some servers stop reading"}
	case !utf8.ValidString(text):
		return nil, &Doubt{Ambiguous, "it is not valid UTF-8"}
	}
	defer func() {
		if recover() != nil {
			statements, doubt = nil, &Doubt{Unknown, "the parser failed on it"}
		}
	}()
	if doubt = b.admit(d, text); doubt != nil {
		return nil, doubt
	}
	statements, doubt = d.scan(text)
	if doubt != nil {
		return nil, doubt
	}
	if len(statements) == 0 {
		return nil, &Doubt{NotSQL, "it has no statement"}
	}
	for i := range statements {
		s := &statements[i]
		s.Tables, s.Functions, s.Fields = distinct(s.Tables), distinct(s.Functions), distinct(s.Fields)
	}
	return statements, nil
}

// distinct keeps the first of each name.
func distinct(names []Name) []Name {
	seen := map[Name]bool{}
	return slices.DeleteFunc(names, func(name Name) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// lowerASCII leaves other letters alone, as the servers do.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

// wordSet reads a data file of words that are separated by white space. A # starts a comment.
func wordSet(data string) map[string]bool {
	words := map[string]bool{}
	for line := range strings.Lines(data) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			words[word] = true
		}
	}
	return words
}
