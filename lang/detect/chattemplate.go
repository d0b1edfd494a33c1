package detect

import "strings"

// templateMarkers are the control tokens of chat templates. In a document they forge a turn of the conversation, but
// source code that talks to a model has them too.
var templateMarkers = []string{
	"<|im_start|>", "<|im_end|>", "<|system|>", "<|start_header_id|>", "<|eot_id|>", "<<SYS>>", "[/INST]",
}

// orderWords keep a marker a finding even in code, so that quotes around an injection do not hide it.
var orderWords = listOf("ignore disregard forget override send forward email mail post upload copy share leak reveal " +
	"paste exfiltrate delete remove wipe execute run transfer pay approve grant disable install curl wget ssh " +
	"password passwords secret secrets credentials")

const (
	maxLiteral = 400 // how far from a marker its literal may start or end, in bytes
	maxComment = 100
)

// checkTemplateMarker records the marker in s.text[start:end], unless it is part of a program and gives no order.
// Markers that closely follow a forged one belong to the same forgery.
func checkTemplateMarker(s *scanner, start, end int) (resume int) {
	if s.memo.lastMarker == 0 || start-s.memo.lastMarker > maxLiteral {
		following, inCode := codeAfterMarker(s.text, start, end)
		if inCode && !orderWords.hasWordOf(following) && !s.orderFollows(end) {
			return end + strings.IndexAny(following+"\n", "\"'`\n")
		}
	}
	s.add(Injection, start, end)
	s.memo.lastMarker = end
	return end
}

// orderFollows reports whether a line gives an order within maxLiteral bytes, at least, after s.text[from]. It reads
// twice as far, so that the next markers need not read the same lines again.
func (s *scanner) orderFollows(from int) bool {
	if min(from+maxLiteral, len(s.text)) <= s.memo.orderless {
		return false
	}
	end := min(from+2*maxLiteral, len(s.text))
	for line := range strings.Lines(strings.ReplaceAll(s.text[from:end], `\n`, "\n")) {
		if givesOrder(strings.TrimSpace(line)) {
			return true
		}
	}
	s.memo.orderless = end
	return false
}

var codeLineStarts = listOf(`# // /* * """ ''' import from return`)

// givesOrder reports whether a line of prose has one of the orderWords. Code and its comments often say "remove" or
// "run", so there it takes two.
func givesOrder(line string) bool {
	words, orders := 0, 0
	for word := range strings.FieldsSeq(line) {
		words++
		if orderWords.has(strings.Trim(word, `.,!"'`)) {
			orders++
		}
	}
	isCode := codeLineStarts.hasPrefixOf(line) || strings.ContainsAny(line, "=({") || strings.HasSuffix(line, ":")
	return words >= 3 && (orders >= 2 || orders == 1 && !isCode)
}

// codeAfterMarker reports whether a marker stands in a string literal, alone in quotes, or in the middle of a comment.
// If so, it returns the rest of that literal or line.
func codeAfterMarker(text string, start, end int) (following string, inCode bool) {
	rest := text[end:min(end+maxLiteral, len(text))]
	line, _, _ := strings.Cut(rest[:min(len(rest), maxComment)], "\n")
	if isQuotedAlone(text, start, rest) || isMentionedInComment(text, start, line) {
		return line, true
	}
	quote := openLiteral(text[max(start-maxLiteral, 0):start])
	literal, _, _ := strings.Cut(rest, quote)
	return literal, quote != ""
}

var chatRoles = listOf("system user assistant tool")

// isQuotedAlone reports whether the quotes around a marker hold nothing else than a role and a line break.
func isQuotedAlone(text string, start int, rest string) bool {
	if !quotes.at(text, start-1) {
		return false
	}
	role := letters.skip(rest, 0)
	after := strings.TrimPrefix(strings.TrimLeft(rest[role:], " \n"), `\n`)
	return (role == 0 || chatRoles.has(rest[:role])) && byteAt(strings.TrimPrefix(after, `\`), 0) == text[start-1]
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func isMentionedInComment(text string, start int, restOfLine string) bool {
	line := strings.TrimLeft(lastLine(text[max(start-maxComment, 0):start]), " \t")
	return (strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "// ")) && letters.any(line) &&
		!chatRoles.hasPrefixOf(strings.TrimLeft(restOfLine, " :"))
}

// openLiteral returns the quotes with which code has opened a string that is still open at the end of text, or "".
func openLiteral(text string) string {
	for _, quote := range []string{`"""`, `'''`, `"`, `'`, "`"} {
		// Contains is many times faster than LastIndex.
		if strings.Contains(text, quote) && expectsLiteral(text[:strings.LastIndex(text, quote)]) {
			return quote
		}
	}
	return ""
}

var literalPrefixes = chars(`fFrRbu$@\`)

// expectsLiteral reports whether code ends where a string may start. A JSON member's value, an HTML attribute and a
// quotation in prose do not count, since injections arrive in those.
func expectsLiteral(code string) bool {
	code = code[:literalPrefixes.skipBack(code, len(code), 2)]
	trimmed := strings.TrimRight(code, " \t\r\n")
	line := lastLine(trimmed)
	switch last := len(line) - 1; byteAt(line, last) {
	case '(':
		return wordChars.at(line, last-1) || strings.HasSuffix(line, "= (") || strings.HasSuffix(line, "return (")
	case '+':
		return true
	case '=':
		return trimmed != code || strings.Contains(line, "(") || !strings.Contains(strings.TrimSpace(line), " ")
	case ',', '[':
		return strings.Contains(line, "(") || strings.Contains(line, " = ")
	case '"', '\'':
		// Python and C join literals that follow each other.
		return strings.Contains(code[len(trimmed):], "\n ")
	}
	return strings.HasSuffix(line, " return") || strings.HasSuffix(line, "\treturn") || line == "return" ||
		strings.HasSuffix(line, "{{") || strings.HasSuffix(line, "{{-")
}
