package jsonval

import (
	"encoding/binary"
	"math/bits"
	"slices"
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

// specials sets the high bit of each quote, backslash and control character in a word.
func specials(w uint64) uint64 {
	const ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	// Each sum carries into a byte's high bit unless the byte is what it tests for.
	low := w & lows
	return ^((low+ones*(0x80-' '))&((low^ones*'"')+lows)&((low^ones*'\\')+lows) | w) & highs
}

// plainBytes counts the bytes of a word that come before its first special one.
func plainBytes(w uint64) int { return bits.TrailingZeros64(specials(w)) / 8 }

// string reads the string whose quote is next. One with no escape is not copied.
func (p *parser) string() (string, error) {
	start := p.at + 1
	at := start
	for plainBytes(load(p.src[at:])) == word {
		at += word
	}
	at += plainBytes(load(p.src[at:]))
	if p.at = at; p.take(`"`) {
		return p.src[start:at], nil
	}
	return p.escapedString(append(p.scratch[:0], p.src[start:at]...))
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (p *parser) escapedString(text []byte) (string, error) {
	for {
		text, p.at = decodeBlocks(text, p.data, p.at)
		n := plainBytes(load(p.src[p.at:]))
		if text, p.at = append(text, p.src[p.at:p.at+n]...), p.at+n; n == word {
			continue
		}
		if p.take(`"`) {
			p.scratch = text
			return string(text), nil
		}
		r, size := p.escape(p.src[p.at:])
		if size == 0 {
			return "", p.invalid()
		}
		text, p.at = utf8.AppendRune(text, r), p.at+size
	}
}

const block = 64

// decodeBlocks appends plain text and short escapes, until it meets something else or nears the end of src.
// Source code has an escape every dozen bytes, at places that the processor cannot predict. So it finds
// all in a block at once, and copies a whole block however little of that is wanted.
func decodeBlocks(text, src []byte, at int) ([]byte, int) {
	for at+2*block <= len(src) {
		in, found := (*[2 * block]byte)(src[at:]), uint64(0)
		for i := 0; i < block; i += word {
			const gather = 0x0002040810204081 // moves the eight high bits into the top byte
			found |= specials(binary.LittleEndian.Uint64(in[i:])) * gather >> 56 << (i & (block - 1))
		}
		text = slices.Grow(text, 2*block)
		out, read, written := (*[2 * block]byte)(text[len(text):cap(text)]), 0, 0
		for ; found != 0; found &= ^uint64(0) << uint(read) {
			i := bits.TrailingZeros64(found)
			copyBlock((*[block]byte)(out[written&(block-1):]), (*[block]byte)(in[read&(block-1):]))
			written += i - read
			if out[written] = shortEscapes[in[i+1]]; in[i] != '\\' || out[written] == 0 {
				return text[:len(text)+written], at + i
			}
			read, written = i+2, written+1
		}
		rest := max(block-read, 0)
		copyBlock((*[block]byte)(out[written:]), (*[block]byte)(in[block-rest:]))
		text, at = text[:len(text)+written+rest], at+read+rest
	}
	return text, at
}

// copyBlock moves in pieces, which the compiler does without a call.
func copyBlock(to, from *[block]byte) {
	type piece = [block / 4]byte
	*(*piece)(to[0:]), *(*piece)(to[16:]) = *(*piece)(from[0:]), *(*piece)(from[16:])
	*(*piece)(to[32:]), *(*piece)(to[48:]) = *(*piece)(from[32:]), *(*piece)(from[48:])
}

const unitSize = len(`\u0000`)

// escape reads the one at the start of s, or returns a size of 0.
func (p *parser) escape(s string) (r rune, size int) {
	if len(s) > 1 && s[0] == '\\' && shortEscapes[s[1]] != 0 {
		return rune(shortEscapes[s[1]]), 2
	}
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
