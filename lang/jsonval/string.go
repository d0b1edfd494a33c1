package jsonval

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Most of a result is the inside of a string, so strings are read eight bytes at a time.
const word = 8

// load returns the word at the start of s, filled up with zeros, which no string may hold.
func load(s string) uint64 {
	if len(s) >= word {
		return binary.LittleEndian.Uint64([]byte(s[:word]))
	}
	var last [word]byte
	copy(last[:], s)
	return binary.LittleEndian.Uint64(last[:])
}

// plainBytes counts the bytes of a word that come before its first quote, backslash or control character.
func plainBytes(w uint64) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// A subtraction sets the high bit of a byte that is too small. Borrows reach only later bytes.
	special := ((w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & highs
	return bits.TrailingZeros64(special) / 8
}

// string reads the string whose quote is next. One with no escape is not copied.
func (p *parser) string() (string, error) {
	start := p.at + 1
	at := start
	for n := word; n == word; at += n {
		n = plainBytes(load(p.src[at:]))
	}
	if p.at = at; p.take(`"`) {
		return p.src[start:at], nil
	}
	return p.escapedString(append(p.scratch[:0], p.src[start:at]...))
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (p *parser) escapedString(text []byte) (string, error) {
	src, at := p.src, p.at
	for {
		w := load(src[at:])
		n := plainBytes(w)
		text = binary.LittleEndian.AppendUint64(text, w)[:len(text)+n]
		if at += n; n == word {
			continue
		}
		for at+1 < len(src) && src[at] == '\\' && shortEscapes[src[at+1]] != 0 {
			text, at, n = append(text, shortEscapes[src[at+1]]), at+2, word
		}
		if n == word {
			continue
		}
		if p.at = at; p.take(`"`) {
			p.scratch = text
			return string(text), nil
		}
		r, size := p.unicodeEscape(src[at:])
		if size == 0 {
			return "", p.invalid()
		}
		text, at = utf8.AppendRune(text, r), at+size
	}
}

const unitSize = len(`\u0000`)

// unicodeEscape reads the character at the start of s, or returns a size of 0.
func (p *parser) unicodeEscape(s string) (r rune, size int) {
	switch r = unit(s); {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, unitSize
	}
	switch r = utf16.DecodeRune(r, unit(s[unitSize:])); {
	case r != utf8.RuneError:
		return r, 2 * unitSize
	case p.limits.LoneSurrogates:
		return r, unitSize
	}
	return 0, 0
}

// unit reads \uXXXX, or returns -1.
func unit(s string) rune {
	if len(s) < unitSize || !strings.HasPrefix(s, `\u`) {
		return -1
	}
	n, err := strconv.ParseUint(s[2:unitSize], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}
