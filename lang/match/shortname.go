package match

import (
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

// Windows also opens a file by its short name, such as PERSON~1 for "Personal files". That keeps the start of the name and
// of its extension, so a restriction matches if any name that may have been shortened to it does.

// shortName is a folded short name, in its parts.
type shortName struct {
	start, extension string
	isCut            bool // the long name may go on after start
}

// The lengths of a short name's two parts, and of the hash that Windows uses once four names start alike.
const shortStem, shortExtension, shortHash = 8, 3, 4

func parseShortName(name string) (s shortName, ok bool) {
	stem, extension, _ := strings.Cut(name, ".")
	tilde, length := strings.LastIndexByte(stem, '~'), utf8.RuneCountInString(stem)
	// HEAD~1 is git's, and common in commands. A file named head has no short name.
	if tilde < 1 || !isDigits(stem[tilde+1:]) || length > shortStem || utf8.RuneCountInString(extension) > shortExtension ||
		strings.ContainsAny(name, " *?") || strings.Contains(extension, ".") || stem[:tilde] == "head" && extension == "" {
		return s, false
	}
	return shortName{stem[:tilde], extension, length == shortStem}, true
}

func isShortName(name string) bool {
	_, ok := parseShortName(name)
	return ok
}

// withOpenName returns a guess whose file, if it has a short name, only a wildcard matches. Of an exception, it is not
// enough that one of the long names matches.
func withOpenName(guess string) string {
	last := strings.LastIndexByte(guess, '/') + 1
	if name, ok := strings.CutPrefix(guess[last:], anyUser); ok && isShortName(name) {
		return guess[:last] + strings.Repeat("\x00", shortStem)
	}
	return guess
}

// A namePart stands for one character of a long name or, if it has a class, for any number of that class.
type namePart struct {
	char  rune
	class func(rune) bool
}

func (p namePart) fits(r rune) bool {
	if p.class != nil {
		return p.class(r)
	}
	return r == p.char || p.char == '_' && (r >= utf8.RuneSelf || strings.ContainsRune("+,;=[]", r))
}

// isDropped reports whether a short name may leave the character out.
func isDropped(r rune) bool      { return r == ' ' || r >= utf8.RuneSelf }
func isDroppedOrDot(r rune) bool { return r == '.' || isDropped(r) }
func isNoDot(r rune) bool        { return r != '.' }
func isAnyRune(rune) bool        { return true }

// maxNameParts has room for each character of a short name, and for what was dropped around them.
const maxNameParts = 2 * (shortStem + shortExtension)

// appendLongNames describes the names that may have been shortened to s.
func (s shortName) appendLongNames(parts []namePart) []namePart {
	for _, c := range s.start {
		parts = append(parts, namePart{class: isDroppedOrDot}, namePart{char: c})
	}
	if s.start == "" {
		parts = append(parts, namePart{class: isDroppedOrDot})
	}
	switch {
	case s.extension == "" && s.isCut:
		return append(parts, namePart{class: isNoDot})
	case s.extension == "":
		return append(parts, namePart{class: isDropped})
	case s.isCut:
		parts = append(parts, namePart{class: isAnyRune}, namePart{char: '.'})
	default:
		parts = append(parts, namePart{class: isDroppedOrDot}, namePart{char: '.'})
	}
	for _, c := range s.extension {
		parts = append(parts, namePart{class: isDropped}, namePart{char: c})
	}
	if utf8.RuneCountInString(s.extension) == shortExtension {
		return append(parts, namePart{class: isNoDot})
	}
	return append(parts, namePart{class: isDropped})
}

// mayMatch reports whether a name that matches g may have been shortened to s.
func (s shortName) mayMatch(g Glob) bool {
	if n := len(s.start) - shortHash; n >= 0 && strings.Trim(s.start[n:], digits+"abcdef") == "" {
		// These digits may be a hash. Fewer than two characters before one are the whole name: 1234~1 is no .ssh.
		if (shortName{s.start[:n], s.extension, s.isCut}).mayBeCutFrom(g) {
			return true
		}
	}
	return s.mayBeCutFrom(g)
}

// mayBeCutFrom is [shortName.mayMatch] for a name without a hash. It runs often, so it allocates nothing.
func (s shortName) mayBeCutFrom(g Glob) bool {
	parts := s.appendLongNames(make([]namePart, 0, maxNameParts))
	// Bit j is set if some text matches both parts[:j] and the pattern so far.
	reached := uint32(1)
	for _, c := range g.pattern {
		var next uint32
		for j := bits.TrailingZeros32(reached); j <= len(parts) && reached>>j != 0; j++ {
			switch bit := uint32(1) << j; {
			case c == '*':
				reached, next = reached|bit<<1, next|bit
			case reached&bit == 0 || j == len(parts):
			case parts[j].class != nil:
				reached |= bit << 1
				if c == '?' || parts[j].fits(c) {
					next |= bit
				}
			case c == '?' || parts[j].fits(c):
				next |= bit << 1
			}
		}
		if reached = next; reached == 0 {
			return false
		}
	}
	// What is left of the name must be able to be empty.
	return !slices.ContainsFunc(parts[bits.Len32(reached)-1:], func(p namePart) bool { return p.class == nil })
}
