package detect

import (
	"slices"
	"strings"
)

// A passwordOption is a program's option that takes a password, though its name does not say so.
type passwordOption struct {
	programs string // separated by spaces
	letters  string // of the short options
	long     []string
	form     optionForm
}

type optionForm uint8

const (
	loginValue  optionForm = iota // -u user:password
	plainValue                    // -p password
	joinedValue                   // -ppassword, where a lone -p takes no value
)

var passwordOptions = []passwordOption{
	{"curl", "uU", []string{"--user", "--proxy-user"}, loginValue},
	{"mysql mysqladmin mysqldump mariadb", "p", nil, joinedValue},
	{"redis-cli", "a", []string{"--pass"}, plainValue},
	{"sshpass", "p", nil, plainValue},
}

func optionRules() (list []rule) {
	for _, o := range passwordOptions {
		for program := range strings.FieldsSeq(o.programs) {
			list = append(list, rule{urlPassword, []string{program + "[ \t\"'\\.]"}, func(s *scanner, at int) int {
				if !startsWord(s.text, at) {
					return at
				}
				return o.check(s, at+len(program))
			}})
		}
	}
	return list
}

var (
	argumentChars = allBut(" \t\r\n\"'`\\;|&<>()")
	// argumentGap also has the comma of a list of arguments, and the backslash of a continued line.
	argumentGap = chars(" \t,\\")
)

// check reads a command's arguments from text[i] on, and returns the offset at which the command ends.
func (o *passwordOption) check(s *scanner, i int) int {
	text := s.text
	if hasPrefixFold(text[i:], ".exe") {
		i += len(".exe")
	}
	if quotes.at(text, i) {
		i++
	}
	for isValue := false; ; {
		i = argumentGap.skip(text, i)
		if text[i-1] == '\\' {
			if !spaces.at(text, i) {
				s.queueRescan(i) // probably a command inside a JSON string, so scan it again unescaped
				return i
			}
			i = spaces.skip(text, i)
		}
		start, end, next := readArgument(text, i)
		if next == i {
			return i
		}
		i = next
		if !isValue {
			start, isValue = o.valueOffset(text, start, end)
			if start == end {
				// A quoted value that touches its option is the next word, as in -p'password'.
				isValue = isValue && (o.form != joinedValue || quotes.at(text, i))
				continue
			}
		}
		if isValue {
			o.checkValue(s, start, end)
			isValue = false
		}
	}
}

// readArgument reads the word at text[i]. It returns its range, less any quotes, and the offset after it.
func readArgument(text string, i int) (start, end, next int) {
	if c := byteAt(text, i); c == '"' || c == '\'' {
		end = closingQuote(text, i)
		if byteAt(text, end) == c {
			return i + 1, end, end + 1
		}
		return i + 1, end, end
	}
	end = argumentChars.skip(text, i)
	return i, end, end
}

// valueOffset reports whether text[start:end] is the option, and if so where in it the value starts.
func (o *passwordOption) valueOffset(text string, start, end int) (int, bool) {
	word := text[start:end]
	if name, _, _ := strings.Cut(word, "="); slices.Contains(o.long, name) {
		return min(start+len(name)+1, end), true
	}
	switch {
	case len(word) < 2 || word[0] != '-':
	case strings.IndexByte(o.letters, word[1]) >= 0:
		return start + 2, true
	case o.form == loginValue && letters.all(word[1:]) && strings.IndexByte(o.letters, word[len(word)-1]) >= 0:
		return end, true // the last of several flags, as in -sSu
	}
	return start, false
}

func (o *passwordOption) checkValue(s *scanner, start, end int) {
	value := s.text[start:end]
	if o.form != loginValue {
		// The same letters are also a port's option, in a line such as `docker run --name mysql -p3306:3306`.
		if letters.any(value) && isRealSecret(passwordKey, "", quotedPair, value) {
			s.add(urlPassword, start, end)
		}
		return
	}
	user, password, isLogin := strings.Cut(value, ":")
	switch {
	case !isLogin:
	case password != "":
		if isRealPassword(user, password) {
			s.add(urlPassword, end-len(password), end)
		}
	case len(user) >= 20 && looksRandom(user):
		s.add(urlPassword, start, start+len(user)) // an API key in the user's place
	case !quotes.at(s.text, start-1):
		// The password may have quotes of its own.
		if from, to, _ := readArgument(s.text, end); isRealPassword(user, s.text[from:to]) {
			s.add(urlPassword, from, to)
		}
	}
}
