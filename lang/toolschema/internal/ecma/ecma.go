// Package ecma matches the JavaScript regular expressions of JSON Schemas in
// time that is linear in the text, lookahead and lookbehind included. Start
// with [Compile].
package ecma

import (
	"errors"
	"regexp"
	"regexp/syntax"
)

// Regexp is a compiled pattern. Goroutines may share it.
type Regexp struct {
	plain *regexp.Regexp // set if the pattern has no lookaround, so that Go's regexp can run it
	main  nfa
	looks []lookaround // a nested lookaround comes before the lookaround that contains it
	size  int
}

type lookaround struct {
	nfa
	negated bool
}

// The limits on a pattern.
const (
	maxBytes       = 64 << 10
	maxSize        = 100_000 // NFA states, with each repeat such as a{5} expanded
	maxDepth       = 100
	maxLookarounds = 32
)

// ErrTooLarge is the error for a pattern that is over a limit.
var ErrTooLarge = errors.New("it is too large")

// Compile reads a pattern as JavaScript does under the u flag. It refuses backreferences.
func Compile(pattern string) (*Regexp, error) {
	t, source, err := translate(pattern)
	if err != nil {
		return nil, err
	}
	re := &Regexp{}
	if len(t.looks) == 0 {
		_, err = re.parse(source)
		if err == nil {
			re.plain, err = regexp.Compile(source)
		}
		return re, err
	}
	for _, look := range t.looks {
		tree, err := re.parse(look.source)
		if err != nil {
			return nil, err
		}
		re.looks = append(re.looks, lookaround{newNFA(tree, !look.behind), look.negated})
	}
	tree, err := re.parse(source)
	if err == nil {
		re.main = newNFA(tree, false)
	}
	return re, err
}

// Check returns the error that [Compile] would, without compiling. The cost is about the number of bytes that it wrote.
func Check(pattern string) (cost int, err error) {
	t, source, err := translate(pattern)
	var re Regexp
	for _, look := range append(t.looks, lookaroundSource{source: source}) {
		if err == nil {
			_, err = re.parse(look.source)
		}
	}
	return len(pattern) + t.written, err
}

func translate(pattern string) (t translator, source string, err error) {
	if len(pattern) > maxBytes {
		return t, "", ErrTooLarge
	}
	t.rest = pattern
	source, err = t.group(0)
	return t, source, err
}

func (re *Regexp) parse(source string) (*syntax.Regexp, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	var bad *syntax.Error
	if errors.As(err, &bad) {
		return nil, errors.New(bad.Code.String())
	}
	re.size += size(tree)
	if re.size > maxSize {
		return nil, ErrTooLarge
	}
	return tree, nil
}

func size(tree *syntax.Regexp) int {
	n := 1
	if tree.Op == syntax.OpLiteral {
		n = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		n += size(sub)
	}
	if tree.Op == syntax.OpRepeat {
		n *= max(1, tree.Min, tree.Max)
	}
	return n
}

// Size estimates the most steps that one character of text can cost.
func (re *Regexp) Size() int { return re.size }

// MatchString reports whether the pattern matches anywhere in s.
func (re *Regexp) MatchString(s string) bool {
	if re.plain != nil {
		return re.plain.MatchString(s)
	}
	// One pass for each lookaround finds every position at which it holds.
	text := []rune(s)
	holds := make([][]bool, len(re.looks))
	for i, look := range re.looks {
		holds[i] = look.run(text, holds)
		for at := range holds[i] {
			holds[i][at] = holds[i][at] != look.negated
		}
	}
	for _, matched := range re.main.run(text, holds) {
		if matched {
			return true
		}
	}
	return false
}
