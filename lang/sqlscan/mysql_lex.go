package sqlscan

import (
	"iter"
	"strings"
)

type mysqlTokenKind uint8

const (
	mysqlSymbol mysqlTokenKind = iota // one character
	mysqlWord
	mysqlNumber
	mysqlString
	mysqlQuotedName
	mysqlComment
	mysqlOpenQuote // a string or a name that does not end
	mysqlOpenComment
)

type mysqlToken struct {
	kind  mysqlTokenKind
	start int
	text  string
}

func (t mysqlToken) end() int { return t.start + len(t.text) }

func (t mysqlToken) is(word string) bool {
	return t.kind == mysqlWord && strings.EqualFold(t.text, word)
}

// mysqlMode lists the quotes inside which a backslash escapes the next character.
type mysqlMode string

const (
	mysqlDefault            mysqlMode = `'"`
	mysqlANSIQuotes         mysqlMode = `'`
	mysqlNoBackslashEscapes mysqlMode = ""
)

// tokens splits a text as the servers do, and skips white space.
func (mode mysqlMode) tokens(text string) iter.Seq[mysqlToken] {
	return func(yield func(mysqlToken) bool) {
		for i := 0; i < len(text); {
			if isSpace(text[i]) {
				i++
				continue
			}
			kind, length := mode.next(text[i:])
			if text[i] == '.' && i > 0 && (isNameByte(text[i-1]) || text[i-1] == '`') { // as in t.1st
				kind, length = mysqlSymbol, 1
			}
			if !yield(mysqlToken{kind, i, text[i : i+length]}) {
				return
			}
			i += length
		}
	}
}

func (mode mysqlMode) next(text string) (kind mysqlTokenKind, length int) {
	switch c := text[0]; {
	case c == '\'', c == '"', c == '`':
		return mode.nextQuoted(text)
	case c == '#', strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ' || text[2] == 0x7f):
		line, _, _ := strings.Cut(text, "\n")
		return mysqlComment, len(line)
	case strings.HasPrefix(text, "/*"):
		inside, _, closed := strings.Cut(text[2:], "*/")
		if !closed {
			return mysqlOpenComment, len(text)
		}
		return mysqlComment, len(inside) + len("/**/")
	case c == '.' && len(text) > 1 && isDigit(text[1]):
		return mysqlNumber, numberLength(text)
	case isDigit(c):
		// A name may start with digits. With a point or an exponent, they are a number, whatever follows.
		if length = numberLength(text); length > span(text, isDigit) || length == span(text, isNameByte) {
			return mysqlNumber, length
		}
		fallthrough
	case isNameByte(c):
		return mysqlWord, span(text, isNameByte)
	default:
		return mysqlSymbol, 1
	}
}

func (mode mysqlMode) nextQuoted(text string) (kind mysqlTokenKind, length int) {
	quote := text[0]
	length = quotedLength(text, strings.IndexByte(string(mode), quote) >= 0)
	switch {
	case length < 0:
		return mysqlOpenQuote, len(text)
	case quote == '`':
		return mysqlQuotedName, length
	default:
		return mysqlString, length
	}
}

// measureMySQL knows where the parser goes back: in the first arguments of JSON_VALUE, in an INTERVAL, and in a query
// in several brackets. The parser also visits the WITH of a query in brackets twice, and at a JOIN it may go
// through all the tables after it.
func measureMySQL(text string, m *meter) {
	const joinsPerRead = 32
	var previous mysqlToken
	joins := 0 // in this statement
	for t := range mysqlDefault.tokens(text) {
		if t.is("join") {
			joins++
		} else if t.text == ";" {
			joins = 0
		}
		m.charge(joins / joinsPerRead)
		switch {
		case t.kind == mysqlComment:
			m.skip(t.end())
			continue
		case t.kind == mysqlWord:
			measureMySQLWord(t, previous, m)
		case t.text == "(" && strings.EqualFold(strings.Trim(previous.text, "`"), "json_value"):
			m.open(t.end(), 2)
		case t.text == "(", t.text == "{":
			m.open(t.end(), 1)
		case t.text == ")", t.text == "}":
			m.close(t.end())
		case t.text == ",", t.text == ";":
			m.separator(t.end())
		default:
			m.token(t.end())
		}
		if m.doubt != nil {
			return
		}
		previous = t
	}
}

func measureMySQLWord(t, previous mysqlToken, m *meter) {
	switch word := lowerASCII(t.text); word {
	case "select", "table", "values":
		m.startQuery(1)
	case "with":
		m.startQuery(2)
	case "interval":
		m.startRetry(3)
	case "join": // the parser takes quadratic time over a chain of them
		m.lengthen(maxChain / maxJoins)
	case "case": // each takes much of the stack
		m.lengthen(maxChain / maxCases)
	default:
		if isMySQLTimeUnit(word) && previous.endsOperand() {
			m.endRetry()
		}
	}
	m.token(t.end())
}

func isMySQLTimeUnit(word string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(word, "sql_tsi_"), "_") // as in DAY_HOUR
	switch first {
	case "microsecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year":
		return true
	default:
		return false
	}
}

// endsOperand reports whether a word after the token cannot be a column.
func (t mysqlToken) endsOperand() bool {
	if t.kind == mysqlWord {
		return !mysqlReserved()[lowerASCII(t.text)]
	}
	return t.kind != mysqlSymbol || t.text == ")" || t.text == "?"
}
