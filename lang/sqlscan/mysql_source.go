package sqlscan

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// mysqlSource is a text that MySQL and MariaDB, in all their modes and character sets, either read alike or refuse.
type mysqlSource struct {
	text string
	// plain is the text up to copied, with stand-ins for what the parser would read wrongly or slowly, such as comments.
	plain  []byte
	copied int
	// calls says how each name that stands before a bracket is written. The parser's tree does not.
	calls map[string]callForm

	broken         []mysqlMode // the modes in which the text is known to fail
	looseBackticks int         // how many come after a character outside ASCII, but do not end a name
	joinableQuote  bool        // a quoted name ends in a character outside ASCII
}

type callForm uint8

const (
	callWritten callForm = 1 << iota
	callQuoted
	callSpaced // only set for a name in mysqlSpaceSensitive
)

// mysqlSpaceSensitive are the harmless functions whose names call stored functions if a space follows them, unless the
// mode is IGNORE_SPACE. Window functions are left out, since a stored function cannot take OVER.
var mysqlSpaceSensitive = []string{
	"adddate", "bit_and", "bit_or", "bit_xor", "cast", "count", "curdate", "curtime", "date_add", "date_sub", "extract",
	"group_concat", "json_arrayagg", "json_objectagg", "max", "mid", "min", "now", "position", "session_user", "std",
	"stddev", "stddev_pop", "stddev_samp", "subdate", "substr", "substring", "sum", "sysdate", "system_user", "trim",
	"var_pop", "var_samp", "variance",
}

func ambiguous(reason string) *Doubt { return &Doubt{Ambiguous, reason} }

func readMySQL(text string) (*mysqlSource, *Doubt) {
	s := &mysqlSource{text: text, calls: map[string]callForm{}}
	s.looseBackticks = countAfterNonASCII(text, '`')
	var previous, beforeBrackets mysqlToken
	for t := range mysqlDefault.tokens(text) {
		doubt := s.check(t)
		switch {
		case doubt != nil:
			return nil, doubt
		case t.kind == mysqlComment:
			s.blank(t.start, t.end())
			continue
		case t.kind == mysqlString && previous.kind == mysqlString: // the parser joins them in quadratic time
			s.blank(t.start, t.end())
		case previous.is("as") && (t.is("int") || t.is("integer") || t.is("varchar")): // MariaDB's types for CAST
			s.replace(t.start, t.end(), "CHAR")
		case t.text == "-" && previous.text == "-": // with a blanked comment after them, the two would start a comment
			s.replace(t.start, t.start, " ")
		case t.text == "(":
			s.noteCall(previous, t)
		case t.is("with") && previous.text == "(" && beforeBrackets.text == ")":
			// In WITH a AS (…) (WITH b AS (…) …), the parser drops b, and MySQL hides a from it.
			return nil, &Doubt{Unknown, "it has a WITH in brackets right after another bracket: remove the brackets"}
		}
		if t.text != "(" {
			beforeBrackets = t
		}
		previous = t
	}
	if s.looseBackticks > 0 && s.joinableQuote {
		return nil, ambiguous(mysqlJoinsQuote)
	}
	s.replace(len(text), len(text), "")
	return s, nil
}

// blank keeps the lines and columns, for the place of a syntax error.
func (s *mysqlSource) blank(start, end int) {
	s.replace(start, end, strings.Map(func(r rune) rune {
		if r == '\n' {
			return r
		}
		return ' '
	}, s.text[start:end]))
}

func (s *mysqlSource) replace(start, end int, standIn string) {
	s.plain = append(append(s.plain, s.text[s.copied:start]...), standIn...)
	s.copied = end
}

func (s *mysqlSource) noteCall(name, bracket mysqlToken) {
	switch word := lowerASCII(name.text); {
	case name.kind == mysqlQuotedName:
		s.calls[strings.ReplaceAll(word[1:len(word)-1], "``", "`")] |= callWritten | callQuoted
	case name.kind != mysqlWord:
	case name.end() == bracket.start || !slices.Contains(mysqlSpaceSensitive, word):
		s.calls[word] |= callWritten
	case s.copied <= name.end() && fitsOnlyAnAggregate(s.text[bracket.end():]):
		s.replace(name.end(), bracket.end(), "("+s.text[name.end():bracket.start]) // the parser wants no space here
	default:
		s.calls[word] |= callWritten | callSpaced
	}
}

// fitsOnlyAnAggregate reports whether arguments start as those of a stored function cannot.
func fitsOnlyAnAggregate(arguments string) bool {
	for first := range mysqlDefault.tokens(arguments) {
		return first.text == "*" || first.is("distinct") && !strings.HasPrefix(arguments[first.end():], ".")
	}
	return false
}

func (s *mysqlSource) check(t mysqlToken) *Doubt {
	rest := s.text[t.end():]
	switch t.kind {
	case mysqlOpenQuote, mysqlOpenComment:
		return &Doubt{NotSQL, "it has a quote or a comment that is not closed"}
	case mysqlComment:
		return checkMySQLComment(t.text)
	case mysqlString:
		return s.checkString(t)
	case mysqlQuotedName:
		return s.checkQuotedName(t, rest)
	case mysqlWord:
		return checkMySQLWord(t.text, rest)
	case mysqlNumber:
		return s.checkNumber(t, rest)
	default:
		return checkMySQLSymbol(t.text, rest)
	}
}

func checkMySQLComment(comment string) *Doubt {
	for _, prefix := range []string{"/*!", "/*M!", "/*T!"} { // MySQL's, MariaDB's and TiDB's
		if strings.HasPrefix(comment, prefix) {
			return ambiguous("it has an executable comment, which only some servers run")
		}
	}
	if strings.HasPrefix(comment, "/*+") {
		if hints := lowerASCII(comment); strings.Contains(hints, "set_var") || strings.Contains(hints, "resource_group") {
			return ambiguous("it has an optimizer hint that changes a setting on some servers")
		}
	}
	return nil
}

func checkMySQLSymbol(symbol, rest string) *Doubt {
	switch {
	case symbol == `\`:
		return ambiguous("it has a backslash outside quotes, which some clients take for a command")
	case symbol == "-" && len(rest) > 1 && rest[0] == '-' && rest[1] >= utf8.RuneSelf:
		return ambiguous("it has -- with no space after it, which starts a comment in some character sets")
	case symbol == "@" && strings.HasPrefix(rest, "@") && !startsWithVariable(rest[1:]):
		// The parser would read the next character twice, and so see brackets that the limits do not count.
		return &Doubt{NotSQL, "it has @@ with no name after it"}
	default:
		return nil
	}
}

// startsWithVariable reports whether a text starts with a system variable's name, perhaps after a scope and a dot.
func startsWithVariable(text string) bool {
	if scope := span(text, isNameByte); strings.HasPrefix(text[scope:], ".") {
		text = text[scope+1:]
	}
	return text != "" && (isNameByte(text[0]) || text[0] == '`')
}

func checkMySQLWord(word, rest string) *Doubt {
	const latin1Space = 0xa0 // also the last byte of à
	switch afterSpace := strings.LastIndexByte(word, latin1Space) + 1; {
	case word[0] == '$' && strings.Contains(word[1:], "$"):
		return ambiguous("it has a name between dollar signs, which starts a string on some servers")
	case afterSpace > 0 && mysqlReserved()[lowerASCII(word[afterSpace:])]:
		return ambiguous("it has a name that ends in a space and a keyword in some character sets: put it in backticks")
	case strings.HasPrefix(rest, "`") && endsInNonASCII(word):
		return ambiguous(mysqlJoinsQuote)
	case len(rest) > 1 && rest[0] == '.' && !isNameByte(rest[1]) && mysqlReserved()[lowerASCII(word)]:
		// To the parser, INTO.`t` is a table in the schema INTO. To MariaDB, it is INTO t.
		return ambiguous("it has a keyword right before a dot: put the name in backticks")
	default:
		return nil
	}
}

func (s *mysqlSource) checkNumber(t mysqlToken, rest string) *Doubt {
	if rest != "" && isNameByte(rest[0]) { // MySQL even drops the 1.e of 1.e(2)
		return ambiguous("it has a letter right after a number, which servers split differently: add a space or backticks")
	}
	if strings.HasSuffix(t.text, ".") && (rest == "" || isSpace(rest[0]) || rest[0] == '/') {
		s.blank(t.end()-1, t.end()) // the parser would take a keyword after it for a name
	}
	return nil
}

// checkString lets 'O\'Brien' pass, since a server on which a backslash is no escape cannot run it.
func (s *mysqlSource) checkString(t mysqlToken) *Doubt {
	if !strings.Contains(t.text, `\`) {
		return nil
	}
	if hidesEscape(t.text) {
		return ambiguous(mysqlJoinsQuote)
	}
	rest := s.text[t.start:]
	for _, mode := range []mysqlMode{mysqlANSIQuotes, mysqlNoBackslashEscapes} {
		if slices.Contains(s.broken, mode) {
			continue
		}
		if kind, length := mode.next(rest); kind == t.kind && length == len(t.text) {
			continue
		}
		if !mode.failsInStatement(rest) {
			return ambiguous("it has a backslash before a quote, which server modes read differently: double the quote")
		}
		s.broken = append(s.broken, mode)
	}
	return nil
}

// failsInStatement reports whether a server in this mode surely meets a syntax error before the statement ends.
func (mode mysqlMode) failsInStatement(text string) bool {
	for t := range mode.tokens(text) {
		rest := text[t.end():]
		switch {
		case hidesEscape(t.text), countAfterNonASCII(t.text, '`') > 0:
			return false
		case t.kind == mysqlOpenQuote, t.text == `\` && !strings.HasPrefix(rest, "N"): // \N is NULL
			return true
		case t.text == ";", t.text == "[": // the mode MSSQL quotes names in square brackets
			return false
		case t.kind == mysqlComment && checkMySQLComment(t.text) != nil,
			t.kind == mysqlSymbol && checkMySQLSymbol(t.text, rest) != nil,
			t.kind == mysqlWord && checkMySQLWord(t.text, rest) != nil,
			t.kind == mysqlWord && endsInNonASCII(t.text) && strings.HasPrefix(rest, `\`):
			return false
		}
	}
	return false
}

// In the character sets GBK, Big5 and Shift JIS, the second byte of a character may be a backslash or a backtick. A server
// that expects one of them may thus join the last byte of a character of UTF-8 with what follows.
const mysqlJoinsQuote = "it has a character outside ASCII before a backslash or a backtick, " +
	"which some character sets join into one: write the name without backticks, or double the quote"

// hidesEscape reports whether a string's end depends on a backslash that follows a character outside ASCII.
func hidesEscape(quoted string) bool {
	for i := 1; i < len(quoted); i++ {
		afterNonASCII := quoted[i] == '\\' && quoted[i-1] >= utf8.RuneSelf
		if afterNonASCII && strings.HasPrefix(strings.TrimLeft(quoted[i:], `\`), quoted[:1]) {
			return true
		}
	}
	return false
}

// checkQuotedName lets `名前` pass where a server that misses its end cannot run the text. Such a server reads on to the
// next backtick, and is left with a name that nothing defines, unless a keyword or a symbol follows.
func (s *mysqlSource) checkQuotedName(t mysqlToken, rest string) *Doubt {
	name := t.text[1 : len(t.text)-1]
	if countAfterNonASCII(name, '`') > 0 {
		return ambiguous(mysqlJoinsQuote)
	}
	if !endsInNonASCII(name) {
		return nil
	}
	s.joinableQuote = true
	s.looseBackticks--
	_, exposed, found := strings.Cut(rest, "`")
	if word := exposed[:span(exposed, isNameByte)]; found && (word == "" || mysqlReserved()[lowerASCII(word)]) {
		return ambiguous(mysqlJoinsQuote)
	}
	return nil
}

func endsInNonASCII(text string) bool { return text != "" && text[len(text)-1] >= utf8.RuneSelf }

func countAfterNonASCII(text string, c byte) (count int) {
	for i := 1; i < len(text); i++ {
		if text[i] == c && text[i-1] >= utf8.RuneSelf {
			count++
		}
	}
	return count
}
