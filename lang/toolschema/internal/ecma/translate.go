package ecma

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// translator rewrites a JavaScript pattern in Go's syntax. Go has no lookaround, so each lookaround is moved to the
// looks slice. An empty capture group takes its place, named after its index in that slice.
type translator struct {
	rest    string
	looks   []lookaroundSource
	written int
}

type lookaroundSource struct {
	source          string
	behind, negated bool
}

var (
	groupStart = lazyregexp.New(`^\?(?:<?[=!]|P?<[\w$]+>|[ims]*(?:-[ims]+)?:)`)
	flagsOnly  = lazyregexp.New(`^\?[ims]+\)`)
	posixClass = lazyregexp.New(`^\[:\^?[a-z]{4,6}:\]`)
	repeat     = lazyregexp.New(`^\{(\d+)(,(\d*))?\}\??`)
)

// group translates a group's contents, up to its closing parenthesis. At depth 0 it translates the whole pattern.
func (t *translator) group(depth int) (string, error) {
	const maxWritten = 4 << 20
	var out strings.Builder
	var atom string // the pending item that a repeat count would apply to
	for t.rest != "" {
		if depth > maxDepth || t.written > maxWritten {
			return "", ErrTooLarge
		}
		if count := repeat().FindStringSubmatch(t.rest); count != nil && atom != "" {
			t.rest = t.rest[len(count[0]):]
			repeated, err := writeRepeat(atom, count)
			if err != nil {
				return "", err
			}
			out.WriteString(repeated)
			atom, t.written = "", t.written+len(repeated)
			continue
		}
		out.WriteString(atom)
		var err error
		switch r := t.next(); r {
		case ')':
			if depth == 0 {
				return "", errors.New("it has a ) too many")
			}
			return out.String(), nil
		case '(':
			atom, err = t.open(depth)
		case '[':
			atom, err = t.class()
		case '\\':
			atom, err = t.escape()
		case '.':
			atom = `[^\n\r\x{2028}\x{2029}]`
		case '{', '}', ']':
			atom = `\` + string(r)
		default:
			atom = string(r)
		}
		t.written += len(atom)
		if err != nil {
			return "", err
		}
	}
	if depth > 0 {
		return "", errors.New("it lacks a )")
	}
	return out.String() + atom, nil
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) open(depth int) (string, error) {
	// A group of flags, such as (?i), is not JavaScript, but servers in Python and Go use it.
	if flags := flagsOnly().FindString(t.rest); flags != "" {
		t.accept(flags)
		return "(" + flags, nil
	}
	start := groupStart().FindString(t.rest)
	t.accept(start)
	body, err := t.group(depth + 1)
	switch {
	case err != nil:
		return "", err
	case strings.HasSuffix(start, ":"):
		return "(" + start + body + ")", nil
	case start == "" || strings.HasSuffix(start, ">"):
		if strings.HasPrefix(body, "?") {
			return "", errors.New("it has a kind of group that JavaScript lacks")
		}
		return "(?:" + body + ")", nil
	case len(t.looks) == maxLookarounds:
		return "", ErrTooLarge
	}
	t.looks = append(t.looks, lookaroundSource{body, strings.Contains(start, "<"), strings.Contains(start, "!")})
	return fmt.Sprintf("(?P<%d>)", len(t.looks)-1), nil
}

// writeRepeat returns atom with a repeat count, such as {2,5}. A count above Go's limit is split into several repeats
// in a row.
func writeRepeat(atom string, count []string) (string, error) {
	const goLimit = 1000
	least, err := strconv.Atoi(count[1])
	most, open := least, count[2] == ","
	if count[3] != "" && err == nil {
		most, err = strconv.Atoi(count[3])
	}
	switch {
	case err != nil || most > maxSize:
		return "", ErrTooLarge
	case most < least:
		return "", errors.New("it has a count that is out of order")
	}
	var out string
	for ; most > goLimit; most -= goLimit {
		part := min(least, goLimit)
		out, least = out+fmt.Sprintf("%s{%d,%d}", atom, part, goLimit), least-part
	}
	if open {
		return out + fmt.Sprintf("%s{%d,}", atom, least), nil
	}
	return out + fmt.Sprintf("%s{%d,%d}", atom, least, most), nil
}

func (t *translator) escape() (string, error) {
	for _, anchor := range []string{"b", "B", "A", "z", "Z"} {
		if t.accept(anchor) {
			return `\` + strings.Replace(anchor, "Z", "z", 1), nil
		}
	}
	set, err := t.escapedSet()
	return set.String(), err
}

func (t *translator) class() (string, error) {
	var set runeSet
	negated := t.accept("^")
	for !t.accept("]") {
		low, err := t.classAtom()
		if err == nil && low.single() && strings.HasPrefix(t.rest, "-") && !strings.HasPrefix(t.rest, "-]") {
			t.accept("-")
			var high runeSet
			high, err = t.classAtom()
			switch {
			case !high.single():
				low = append(append(low, '-', '-'), high...)
			case high[0] < low[0]:
				err = errors.New("it has a range that is out of order")
			default:
				low = runeSet{low[0], high[0]}
			}
		}
		set = append(set, low...)
		if err != nil {
			return "", err
		}
		if len(set) > maxBytes {
			return "", ErrTooLarge
		}
	}
	if negated && len(set) > 0 { // let Go negate the class, so that (?i) applies correctly
		return "[^" + set.String()[1:], nil
	} else if negated {
		set = set.negate()
	}
	return set.String(), nil
}

func (t *translator) classAtom() (runeSet, error) {
	switch {
	case t.rest == "":
		return nil, errors.New("it lacks a ]")
	case strings.HasPrefix(t.rest, "[:") && posixClass().MatchString(t.rest):
		return nil, errors.New("it has a POSIX class, which JavaScript lacks")
	case t.accept(`\b`):
		return singleRune('\b'), nil
	case t.accept(`\`):
		return t.escapedSet()
	}
	return singleRune(t.next()), nil
}
