// Package regular decides whether some string is in all of one list of regular languages and in none of another.
// The prover compares globs, path patterns and regular expressions this way. Start at [Find].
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

// Unanchored returns the language of the strings in which the RE2 pattern finds a match.
func Unanchored(pattern string) (*Language, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("reading the pattern: %w", err)
	}
	// Use the parsed form, so that an unclosed \Q cannot quote the suffix.
	padded := `(?s:.*)(?:` + parsed.String() + `)(?s:.*)`
	if _, err := syntax.Parse(anchor(padded), syntax.Perl); err != nil {
		return nil, fmt.Errorf("reading the pattern: %w", err)
	}
	return Anchored(padded), nil
}

// Anchored returns the language of the strings that the pattern matches from start to end. If the pattern does
// not compile, [Find] gives up on any search that needs it.
func Anchored(pattern string) *Language {
	l := &Language{source: anchor(pattern)}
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
	l.shortest = sync.OnceValues(func() (string, Answer) { return searchProduct([]*Language{l}, nil) })
	return l
}

func anchor(pattern string) string { return `\A(?:` + pattern + `)\z` }

// Contains reports whether s is in the language.
func (l *Language) Contains(s string) bool {
	re := l.compiled()
	return re != nil && re.MatchString(s)
}

// Answer is the outcome of [Find].
type Answer uint8

// Empty proves that there is no such string. GaveUp proves nothing.
const (
	GaveUp Answer = iota
	Found
	Empty
)

// Find returns a short string that all the languages in the first list contain, and none of those in the second.
//
// Find starts with none of the excluded languages. If one of them contains the string that was found, Find adds that
// language and searches again. So an irrelevant exclusion costs one match per string, and does not enlarge the product
// automaton.
func Find(in, out []*Language) (string, Answer) {
	var active []*Language
	for len(active) <= maxExclusions {
		var s string
		var answer Answer
		if len(in) == 1 && len(active) == 0 {
			s, answer = in[0].shortest()
		} else {
			s, answer = searchProduct(in, active)
		}
		if answer != Found {
			return "", answer
		}
		i := slices.IndexFunc(out, func(l *Language) bool { return l.compiled() == nil || l.Contains(s) })
		if i < 0 {
			return s, Found
		}
		active = append(active, out[i])
	}
	return "", GaveUp
}
