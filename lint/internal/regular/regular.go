// Package regular answers one question exactly: is there a string that all of
// these patterns match and none of those? Globs, path patterns and regular
// expressions are all asked this way. Start at [Find].
package regular

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

// Language is the set of strings that a pattern matches. It is safe for
// concurrent use. Nothing is compiled until it is needed.
type Language struct {
	source   string
	compiled func() *regexp.Regexp
	program  func() *syntax.Prog
	shortest func() (string, Answer)
}

// Search is the strings in which the RE2 pattern finds a match.
func Search(pattern string) (*Language, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("reading the pattern: %w", err)
	}
	// Printed from its tree, so that an open \Q cannot swallow what follows.
	padded := `(?s:.*)(?:` + parsed.String() + `)(?s:.*)`
	if _, err := syntax.Parse(whole(padded), syntax.Perl); err != nil {
		return nil, fmt.Errorf("reading the pattern: %w", err)
	}
	return Whole(padded), nil
}

// Whole is the strings that a pattern built by the program matches from end to
// end. A pattern too large to compile makes every question about it give up.
func Whole(pattern string) *Language {
	l := &Language{source: whole(pattern)}
	l.compiled = sync.OnceValue(func() *regexp.Regexp {
		re, _ := regexp.Compile(l.source)
		return re
	})
	l.program = sync.OnceValue(func() *syntax.Prog {
		parsed, err := syntax.Parse(l.source, syntax.Perl)
		if err != nil {
			return nil
		}
		prog, _ := syntax.Compile(parsed.Simplify())
		return prog
	})
	l.shortest = sync.OnceValues(func() (string, Answer) { return explore([]*Language{l}, nil) })
	return l
}

func whole(pattern string) string { return `\A(?:` + pattern + `)\z` }

// Has reports whether s is in the language.
func (l *Language) Has(s string) bool {
	re := l.compiled()
	return re != nil && re.MatchString(s)
}

// Answer is how a search ended.
type Answer uint8

// Only Empty is a proof.
const (
	GaveUp Answer = iota
	Found
	Empty
)

// Find returns a short string that is in every language of in and in none of out.
//
// A language of out joins the search only once a candidate falls into it, so
// a thousand exclusions that have nothing to do with in cost one test each.
func Find(in, out []*Language) (string, Answer) {
	var active []*Language
	for len(active) <= maxExclusions {
		var s string
		var answer Answer
		if len(in) == 1 && len(active) == 0 {
			s, answer = in[0].shortest()
		} else {
			s, answer = explore(in, active)
		}
		if answer != Found {
			return "", answer
		}
		i := slices.IndexFunc(out, func(l *Language) bool { return l.compiled() == nil || l.Has(s) })
		if i < 0 {
			return s, Found
		}
		active = append(active, out[i])
	}
	return "", GaveUp
}
