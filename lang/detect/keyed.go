package detect

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// keyedDetectors are the detectors that recognise a value by the name of its key, as in password=….
const keyedDetectors = SensitiveKey | awsSecretKey | ssn

// afterKey matches the characters that may follow a key in text.
const afterKey = "[\"'`\\ \t\r\n:=>]"

// The triggers of keyedRules are the ends of key names, such as "sword" for password and "ization" for authorization.
var keyedRules = []rule{
	{
		SensitiveKey | awsSecretKey,
		keyTriggers("sword", "passwd", "phrase", "pwd", "[_.-]pass", "secret", "[a-z_ -]key", "token", "ization", "_base"),
		checkKey,
	},
	{ssn, keyTriggers("ssn", "ty[_ -]number", "tynumber"), checkKey},
}

func keyTriggers(endings ...string) []string {
	for i := range endings {
		endings[i] += afterKey
	}
	return endings
}

// pairSyntax is the syntax that joins a key and its value. It says how likely the value is to be data, not code.
type pairSyntax uint8

const (
	dataPair     pairSyntax = iota // "key": "value", or KEY=value
	quotedPair                     // key = "value": a literal in code or in a configuration
	unquotedPair                   // key: value, where value may be an expression or prose
)

// A Place is where a string stands in JSON. Any part may be unknown.
type Place struct {
	Key       string         // of the string or, for an element, of its array
	Object    *jsonval.Value // that has the key
	ObjectKey string
}

// A field is the context of a string being scanned: its place, and the syntax between its key and it.
type field struct {
	Place
	syntax pairSyntax
}

// checkKey reads a key and its value in JSON, YAML, TOML, XML, source code, a header, a query, a flag or an environment
// variable.
func checkKey(s *scanner, at int) int {
	text := s.text
	keyEnd := dottedNameChars.skipUpTo(text, at+1, 16)
	if hasPrefixFold(text[at:], "ty ") {
		keyEnd = at + len("ty number")
	}
	i, quotedKey := keyEnd, quotes.at(text, keyEnd)
	if quotedKey {
		i++
	}
	keyStart := dottedNameChars.skipBack(text, keyEnd, 64)
	if isEscapedSpace(text, keyStart-1) {
		keyStart++
	}
	key := text[keyStart:keyEnd]
	kind := classifyKey(key)
	if kind == ordinaryKey && byteAt(text, keyStart-1) == ' ' && mayEndMultiWordKey(key) {
		kind = classifyKey(text[max(keyStart-24, 0):keyEnd]) // a key of several words, as in "API Key: …"
		if kind == tokenKey && !followsName(text, keyStart-1) {
			return at
		}
	}
	if kind == ordinaryKey {
		return at
	}
	start, sign := readSeparator(text, i)
	if s.namesSigner(start) {
		return at
	}
	if byteAt(text, i) == '\\' || byteAt(text, start) == '\\' {
		s.queueRescan(at) // probably JSON inside a string, so scan it again unescaped
		return at
	}
	switch {
	case sign == 0 && strings.HasPrefix(key, "--") && start > keyEnd:
	case sign == 0 && byteAt(text, keyEnd) == '>' && byteAt(text, keyStart-1) == '<':
		end := elementText.skip(text, keyEnd+1)
		if strings.HasPrefix(text[end:], "</") {
			s.checkValue(kind, key, quotedPair, keyEnd+1, end)
		}
		return end
	case sign == 0:
		return at
	}
	if byteAt(text, start) == '[' && quotedKey {
		return s.checkList(kind, key, start)
	}
	variable := sign == '=' && start == keyEnd+1 && !lowers.any(key)
	if stringPrefixes.at(text, start) && (byteAt(text, start+1) == '"' || byteAt(text, start+1) == '\'') &&
		byteAt(text, closingQuote(text, start+1)) == text[start+1] {
		start, variable = start+1, false
	}
	if quotes.at(text, start) {
		syntax := quotedPair
		if variable || quotedKey && sign == ':' && text[start] == '"' {
			syntax = dataPair
		}
		switch end := closingQuote(text, start); {
		case parseCodeUnit(text, start+1) >= 0:
			s.queueRescan(at)
		case quotedKey || !quoteClosesString(text, start, end):
			s.checkValue(kind, key, syntax, start+1, multiLineEnd(text, start, end))
		}
		return at
	}
	end := unquotedValueEnd(text, keyStart, start)
	syntax := unquotedPair
	if quotedKey && sign == ':' && digits.all(text[start:end]) || variable && isEnvAssignment(text, start, end) {
		syntax = dataPair
	}
	s.checkValue(kind, key, syntax, start, end)
	if end-start > 128 {
		return end - 64 // skip a long value, except for its last bytes, which may be the next key
	}
	return at
}

var stringPrefixes = chars("fbru")

// checkList checks the strings of the list that starts at s.text[open], and returns the offset at which they end.
func (s *scanner) checkList(kind keyKind, key string, open int) int {
	i := spaces.skipUpTo(s.text, open+1, 64)
	for quotes.at(s.text, i) {
		end := closingQuote(s.text, i)
		s.checkValue(kind, key, quotedPair, i+1, end)
		comma := spaces.skipUpTo(s.text, min(end+1, len(s.text)), 64)
		if byteAt(s.text, comma) != ',' {
			break
		}
		i = spaces.skipUpTo(s.text, comma+1, 64)
	}
	return i
}

func mayEndMultiWordKey(word string) bool {
	return strings.EqualFold(word, "key") || strings.EqualFold(word, "token") || strings.EqualFold(word, "number")
}

// followsName reports whether a word with a capital ends at text[i], as in "Datadog token".
func followsName(text string, i int) bool { return uppers[text[letters.skipBack(text, i, maxWord)]] }

var elementText = allBut("<>\r\n")

// readSeparator reads the separator after a key that ends at i. It returns the value's start, and the sign: ':', '=',
// or 0 if there is none.
func readSeparator(text string, i int) (start int, sign byte) {
	// Kubernetes and HAR files put the key in a "name" field, followed by a "value" field.
	if next := nameGap.skipUpTo(text, i, 48); next > i && hasPrefixFold(text[next:], "value") {
		i = next + len("value")
		if quotes.at(text, i) {
			i++
		}
	}
	if byteAt(text, i) == ']' {
		i++
	}
	i = blanks.skipUpTo(text, i, 48)
	switch c, next := byteAt(text, i), byteAt(text, i+1); {
	case c == ':' && next == '=', c == '=' && next == '>':
		i, sign = i+2, '='
	case c == ':' && next != ':', c == '=' && next != '=':
		i, sign = i+1, c
	case c == '=' && isGeneratedPassword(text[i+1:unquotedChars.skipUpTo(text, i+1, maxExamined)]):
		i, sign = i+1, c // not a comparison, but a password that starts with =
	default:
		return i, 0
	}
	if next := spaces.skipUpTo(text, i, 64); sign == ':' && byteAt(text, next) == '"' && quotes.at(text, i-2) {
		return next, sign
	}
	return blanks.skipUpTo(text, i, 48), sign
}

var nameGap = chars(" \t\r\n,\"")

// quoteClosesString reports whether the quote at text[start] closes a string literal, instead of opening a value. An
// example is the second quote in "password=" + p + "&a".
func quoteClosesString(text string, start, end int) bool {
	code := afterString.at(text, start+1) || quotes.at(text, end) && alnums.at(text, end+1)
	value := text[start+1 : min(end, start+maxExamined)]
	return code && !looksRandom(value) && !isGeneratedPassword(value)
}

var afterString = chars(" +,)")

// closingQuote returns the index of the quote that closes the quote at text[i], or else the end of the line.
func closingQuote(text string, i int) int {
	quote := text[i]
	for i++; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		} else if text[i] == quote {
			n := slices.IndexFunc(escapedQuotes, func(e string) bool { return strings.HasPrefix(text[i:], e) })
			if n < 0 {
				break
			}
			i += len(escapedQuotes[n]) - 1
		}
	}
	return i
}

// escapedQuotes are how a single quote is written between single quotes: in YAML and SQL, in a shell, and in a shell's
// line inside JSON.
var escapedQuotes = []string{`''`, `'\''`, `'"'"'`, `'\\''`, `'\"'\"'`}

var (
	unquotedChars = allBut(" \t\r\n\"'`\\")
	paramChars    = allBut(" \t\r\n\"'`\\&;#<")
	closingChars  = chars(",;)]}")
)

func unquotedValueEnd(text string, keyStart, start int) int {
	set := unquotedChars
	if c := byteAt(text, keyStart-1); c == '?' || c == '&' || c == ';' {
		set = paramChars
	}
	if number := digits.skip(text, start); number > start && closingChars.at(text, number) &&
		!isGeneratedPassword(text[start:set.skipUpTo(text, start, maxExamined)]) {
		return number
	}
	end := set.skip(text, start)
	if byteAt(text, end) == ' ' && authSchemes.has(text[start:end]) {
		end = set.skip(text, end+1)
	}
	// A quote or a backslash in the middle of a word belongs to the value, unless it starts an escape such as \n.
	for end > start && (quotes.at(text, end) || byteAt(text, end) == '\\') && alnums.at(text, end+1) {
		if isEscapedSpace(text, end) || parseCodeUnit(text, end) >= 0 {
			break
		}
		end = set.skip(text, end+1)
	}
	return end
}

// isEnvAssignment reports whether the KEY=value whose value is text[start:end] sets an environment variable. It is
// taken to be source code instead if the value is an expression, ends in a comma, a semicolon or a bracket, or is the
// last argument of a call.
func isEnvAssignment(text string, start, end int) bool {
	return !closingChars.at(text, end-1) && byteAt(text, spaces.skipUpTo(text, end, 64)) != ')' &&
		!isExpression(text[start:min(end, start+maxExamined)])
}

var wrappedValueChars = chars(alnumChars + "+/=_-\r\n")

// multiLineEnd extends a value that is opened at text[open], and still open at the end of its line, over the lines of
// base64 that lead to its closing quote.
func multiLineEnd(text string, open, end int) int {
	if stop := wrappedValueChars.skip(text, end); byteAt(text, stop) == text[open] {
		return stop
	}
	return end
}

// checkMember checks the whole text as the value of a JSON member.
func (s *scanner) checkMember(f field) {
	kind := classifyKey(f.Key)
	s.checkValue(kind, f.Key, f.syntax, 0, len(s.text))
	if s.want&SecretMember != 0 && kind.isCredential() && isRealSecret(kind, f.Key, f.syntax, s.text) {
		s.found, s.want = s.found|SecretMember, s.want&^SecretMember
	}
}

// checkValue records a finding if s.text[start:end] looks like a real secret or SSN, given the kind of its key.
func (s *scanner) checkValue(kind keyKind, key string, syntax pairSyntax, start, end int) {
	value := s.text[start:end]
	switch kind {
	case ordinaryKey:
		return
	case ssnKey:
		var buf [16]byte
		if len(value) <= len("123-45-6789") && validSSN(string(appendFolded(buf[:0], value))) {
			s.add(ssn, start, end)
		}
		return
	case awsKey:
		if n := base64Std.skipUpTo(value, 0, awsSecretLen+1); isAWSSecret(value[:n]) {
			s.add(awsSecretKey, start, start+n)
		}
	}
	if s.want&SensitiveKey != 0 && isRealSecret(kind, key, syntax, value) {
		s.add(SensitiveKey, start, end)
	}
}
