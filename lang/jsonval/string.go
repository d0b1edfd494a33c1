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

// Most bytes of a tool result are inside strings, so strings are read one 8-byte word at a time.
const wordSize = 8

// loadWord returns the word at the start of s. It pads with zeros, which are not valid in a JSON string.
func loadWord(s string) uint64 {
	if len(s) >= wordSize {
		return binary.LittleEndian.Uint64([]byte(s[:wordSize]))
	}
	var last [wordSize]byte
	copy(last[:], s)
	return binary.LittleEndian.Uint64(last[:])
}

// specialBytes sets the high bit of each quote, backslash and control character in a word.
func specialBytes(w uint64) uint64 {
	const ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	// Each of the three sums leaves a byte's high bit clear only for one kind of byte: the first for a control character,
	// the second for a quote, and the third for a backslash. So an ASCII byte is special if its high bit is clear in any
	// sum.
	low := w & lows
	return ^((low+ones*(0x80-' '))&((low^ones*'"')+lows)&((low^ones*'\\')+lows) | w) & highs
}

// plainBytes counts the bytes of a word that come before its first quote, backslash or control character.
func plainBytes(w uint64) int { return bits.TrailingZeros64(specialBytes(w)) / 8 }

// string reads the string that starts at p.at. A string without escapes is not copied.
func (p *parser) string() (string, error) {
	start := p.at + 1
	at := start
	for plainBytes(loadWord(p.src[at:])) == wordSize {
		at += wordSize
	}
	at += plainBytes(loadWord(p.src[at:]))
	p.at = at
	if p.accept(`"`) {
		return p.src[start:at], nil
	}
	return p.escapedString(append(p.scratch[:0], p.src[start:at]...))
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (p *parser) escapedString(text []byte) (string, error) {
	for {
		text, p.at = decodeBlocks(text, p.data, p.at)
		n := plainBytes(loadWord(p.src[p.at:]))
		text, p.at = append(text, p.src[p.at:p.at+n]...), p.at+n
		if n == wordSize {
			continue
		}
		if p.accept(`"`) {
			p.scratch = text
			return string(text), nil
		}
		r, size := p.escape(p.src[p.at:])
		if size == 0 {
			return "", p.syntaxError()
		}
		text, p.at = utf8.AppendRune(text, r), p.at+size
	}
}

const blockSize = 64

// decodeBlocks decodes a string's content from src[at:] and appends it to text. It handles plain bytes and two-byte
// escapes such as \n, and stops at anything else, or near the end of src. It also returns the offset at which it
// stopped.
//
// A string of source code has an escape every dozen bytes, at offsets that defeat branch prediction. So this function
// finds all the escapes of a block at once, and always copies a whole block, even if only a few bytes are needed.
func decodeBlocks(text, src []byte, at int) ([]byte, int) {
	for at+2*blockSize <= len(src) {
		in, found := (*[2 * blockSize]byte)(src[at:]), uint64(0)
		for i := 0; i < blockSize; i += wordSize {
			const gather = 0x0002040810204081 // moves the eight high bits into the top byte
			found |= specialBytes(binary.LittleEndian.Uint64(in[i:])) * gather >> 56 << (i & (blockSize - 1))
		}
		text = slices.Grow(text, 2*blockSize)
		out, read, written := (*[2 * blockSize]byte)(text[len(text):cap(text)]), 0, 0
		for ; found != 0; found &= ^uint64(0) << uint(read) {
			i := bits.TrailingZeros64(found)
			copyBlock((*[blockSize]byte)(out[written&(blockSize-1):]), (*[blockSize]byte)(in[read&(blockSize-1):]))
			written += i - read
			out[written] = shortEscapes[in[i+1]]
			if in[i] != '\\' || out[written] == 0 {
				return text[:len(text)+written], at + i
			}
			read, written = i+2, written+1
		}
		rest := max(blockSize-read, 0)
		copyBlock((*[blockSize]byte)(out[written:]), (*[blockSize]byte)(in[blockSize-rest:]))
		text, at = text[:len(text)+written+rest], at+read+rest
	}
	return text, at
}

// copyBlock copies in 16-byte pieces, which the Go compiler does without calling memmove.
func copyBlock(to, from *[blockSize]byte) {
	type piece = [blockSize / 4]byte
	*(*piece)(to[0:]), *(*piece)(to[16:]) = *(*piece)(from[0:]), *(*piece)(from[16:])
	*(*piece)(to[32:]), *(*piece)(to[48:]) = *(*piece)(from[32:]), *(*piece)(from[48:])
}

const codeUnitSize = len(`\u0000`)

// escape decodes the escape at the start of s. The size is 0 if s does not start with a valid escape.
func (p *parser) escape(s string) (r rune, size int) {
	if len(s) > 1 && s[0] == '\\' && shortEscapes[s[1]] != 0 {
		return rune(shortEscapes[s[1]]), 2
	}
	r = codeUnit(s)
	switch {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, codeUnitSize
	}
	r = utf16.DecodeRune(r, codeUnit(s[codeUnitSize:]))
	switch {
	case r != utf8.RuneError:
		return r, 2 * codeUnitSize
	case p.limits.LoneSurrogates:
		return r, codeUnitSize
	}
	return 0, 0
}

// codeUnit decodes \uXXXX, or returns -1.
func codeUnit(s string) rune {
	if len(s) < codeUnitSize || !strings.HasPrefix(s, `\u`) {
		return -1
	}
	n, err := strconv.ParseUint(s[2:codeUnitSize], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}
