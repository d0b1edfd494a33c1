package match

import (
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
		strings.ContainsAny(name, " *?") || stem[:tilde] == "head" && extension == "" {
		return s, false
	}
	s = shortName{stem[:tilde], extension, length == shortStem}
	if n := len(s.start) - shortHash; n >= 0 && strings.Trim(s.start[n:], digits+"abcdef") == "" {
		s.start = s.start[:n]
		s.isCut = true
	}
	return s, true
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

// A namePart stands for one character of a long name, or for any number of them.
type namePart struct {
	fits    func(rune) bool
	repeats bool
}

// longNames describes the names that may have been shortened to s.
func (s shortName) longNames() (parts []namePart) {
	isDropped := func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf }
	spell := func(text string, skips func(rune) bool) {
		for _, c := range text {
			fits := func(r rune) bool {
				return r == c || c == '_' && (r >= utf8.RuneSelf || strings.ContainsRune("+,;=[]", r))
			}
			parts = append(parts, namePart{skips, true}, namePart{fits, false})
		}
	}
	spell(s.start, func(r rune) bool { return r == '.' || isDropped(r) })
	if s.start == "" {
		parts = append(parts, namePart{func(r rune) bool { return r == '.' }, true})
	}
	rest := func(r rune) bool { return r == '.' && s.extension != "" || r != '.' && (s.isCut || isDropped(r)) }
	parts = append(parts, namePart{rest, true})
	if s.extension == "" {
		return parts
	}
	spell("."+s.extension, isDropped)
	isCut := utf8.RuneCountInString(s.extension) == shortExtension
	return append(parts, namePart{func(r rune) bool { return r != '.' && (isCut || isDropped(r)) }, true})
}

// mayMatch reports whether a name that matches g may have been shortened to s.
func (s shortName) mayMatch(g Glob) bool {
	parts, pattern := s.longNames(), []rune(g.pattern)
	// reached[j] is set if some text matches both parts[:j] and the pattern so far.
	reached := make([]bool, len(parts)+1)
	reached[0] = true
	for i := 0; ; i++ {
		star := i < len(pattern) && pattern[i] == '*'
		for j, part := range parts {
			reached[j+1] = reached[j+1] || reached[j] && (part.repeats || star)
		}
		if i == len(pattern) {
			return reached[len(parts)]
		}
		if star {
			continue
		}
		reached[len(parts)] = false
		for j := len(parts) - 1; j >= 0; j-- {
			fits := reached[j] && (pattern[i] == '?' || parts[j].fits(pattern[i]))
			reached[j] = fits && parts[j].repeats
			reached[j+1] = reached[j+1] || fits && !parts[j].repeats
		}
	}
}
