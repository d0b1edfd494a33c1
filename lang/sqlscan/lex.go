package sqlscan

import "unicode/utf8"

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isNameByte reports whether a byte can be part of a name without quotes. All the dialects agree on it.
func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '_' || c == '$' || c >= utf8.RuneSelf
}

// span returns the length of the longest prefix whose bytes are all in a class.
func span(text string, inClass func(byte) bool) int {
	for i := range len(text) {
		if !inClass(text[i]) {
			return i
		}
	}
	return len(text)
}

// numberLength measures the digits at the start of a text, with any fraction and exponent.
func numberLength(text string) int {
	n := span(text, isDigit)
	if n < len(text) && text[n] == '.' {
		n += 1 + span(text[n+1:], isDigit)
	}
	if n+1 < len(text) && (text[n] == 'e' || text[n] == 'E') {
		exponent := n + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if digits := span(text[exponent:], isDigit); digits > 0 {
			return exponent + digits
		}
	}
	return n
}

// quotedLength measures the string or name whose quote starts a text. It returns -1 if the quote is not closed.
func quotedLength(text string, backslashEscapes bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashEscapes:
			i++
		case text[i] != text[0]:
		case i+1 < len(text) && text[i+1] == text[0]:
			i++
		default:
			return i + 1
		}
	}
	return -1
}
