package sqlscan

import "strings"

const (
	// pgMaxOperator bounds a run of operators, through which the parser's lexer goes again for each one.
	pgMaxOperator = 64
	// pgBytesPerRetry is for the parser's counting of all characters before each attempt that fails.
	pgBytesPerRetry = 1024
)

// measurePostgres knows where the parser goes back: in the arguments of three functions, and in a query in several
// brackets. The parser's own lexer is not public, and is quadratic itself.
func measurePostgres(text string, m *meter) {
	var previous string
	for start := 0; start < len(text) && m.doubt == nil; {
		start += span(text[start:], isSpace)
		length, isComment := pgNextToken(text[start:])
		token, end := text[start:start+length], start+length
		start = end
		switch {
		case isComment, token == "":
			m.skip(end)
			continue
		case token == "(" && (previous == "substring" || previous == "overlay" || previous == "json_object"):
			m.charge(end / pgBytesPerRetry)
			m.open(end, 2)
		case token == "(", token == "[":
			m.open(end, 1)
		case token == ")", token == "]":
			m.close(end)
		case token == ",", token == ";":
			m.separator(end)
		case isPGOperator(token[0]) && span(text[end:min(end+pgMaxOperator, len(text))], isPGOperator) == pgMaxOperator:
			m.doubt = overLimit(pgMaxOperator, "characters of operators in a row")
		case len(token) <= len("json_object"):
			token = lowerASCII(token)
			measurePostgresWord(token, end, m)
		default:
			m.token(end)
		}
		previous = token
	}
}

func measurePostgresWord(word string, end int, m *meter) {
	switch word {
	case "values": // it may also be a column
		if m.openInRow > 0 {
			m.startQuery(2)
			m.charge(end / pgBytesPerRetry)
		}
	case "select", "table", "with":
		m.startQuery(1)
		if m.openInRow > 1 {
			m.charge(end / pgBytesPerRetry)
		}
	case "create": // CREATE TABLE first tries to be CREATE TABLE AS
		m.charge(end / pgBytesPerRetry)
	}
	m.token(end)
}

func isPGOperator(c byte) bool { return strings.IndexByte("~!@#^&|`?+-*/%<>=", c) >= 0 }

// pgNextToken must agree with the parser on where strings, quoted names and comments are. What is not closed takes the
// rest of the text.
func pgNextToken(text string) (length int, isComment bool) {
	switch {
	case text == "":
		return 0, false
	case strings.HasPrefix(text, "--"):
		return pgLineLength(text), true
	case strings.HasPrefix(text, "/*"):
		return pgCommentLength(text), true
	case text[0] == '\'', text[0] == '"':
		length = quotedLength(text, false)
	case strings.HasPrefix(text, "e'"), strings.HasPrefix(text, "E'"):
		length = pgEscapedLength(text)
	case text[0] == '$':
		length = pgDollarLength(text)
	case isDigit(text[0]): // a letter after digits is part of the number or an error, but a dollar sign starts a token
		length = span(text, isPGTagByte)
	default:
		length = max(1, span(text, isNameByte))
	}
	if length < 0 {
		return len(text), false
	}
	return length, false
}

func pgLineLength(text string) int {
	return span(text, func(c byte) bool { return c != '\n' && c != '\r' })
}

func pgCommentLength(text string) int {
	for i, depth := 0, 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			i, depth = i+1, depth+1
		case "*/":
			i, depth = i+1, depth-1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// pgEscapedLength measures E'…', which goes on with its escapes in a string on a later line.
func pgEscapedLength(text string) int {
	for next := 1; ; {
		length := quotedLength(text[next:], true)
		if length < 0 {
			return -1
		}
		end := next + length
		next = end + span(text[end:], isSpace)
		for strings.HasPrefix(text[next:], "--") {
			next += pgLineLength(text[next:])
			next += span(text[next:], isSpace)
		}
		if !strings.HasPrefix(text[next:], "'") || !strings.ContainsAny(text[end:next], "\r\n") {
			return end
		}
	}
}

func isPGTagByte(c byte) bool { return isNameByte(c) && c != '$' }

// pgDollarLength measures $tag$…$tag$, a parameter such as $1, or a lone dollar sign.
func pgDollarLength(text string) int {
	if digits := span(text[1:], isDigit); digits > 0 {
		return 1 + digits
	}
	tagEnd := 1 + span(text[1:], isPGTagByte)
	if !strings.HasPrefix(text[tagEnd:], "$") {
		return 1
	}
	tag := text[:tagEnd+1]
	inside, _, closed := strings.Cut(text[len(tag):], tag)
	if !closed {
		return -1
	}
	return len(inside) + 2*len(tag)
}
