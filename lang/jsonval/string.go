package jsonval

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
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

// string checks the string that starts at p.at, and adds its entry.
func (p *parser) string() error {
	start, escapes := p.at, 0
	for p.at++; ; {
		n := plainBytes(loadWord(p.src[p.at:]))
		p.at += n
		if n == wordSize {
			p.at, escapes = skipBlocks(p.src, p.at, escapes)
			continue
		}
		if p.accept(`"`) {
			break
		}
		_, size := escape(p.src[p.at:], p.limits.LoneSurrogates)
		if size == 0 {
			return p.syntaxError()
		}
		p.at, escapes = skipBlocks(p.src, p.at+size, 1)
	}
	p.add(start, p.escaped, shapeOf(String, escapes))
	p.escaped += uint32(escapes)
	return nil
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// A string of source code has an escape every dozen bytes, at offsets that defeat branch prediction. So all the escapes of
// a block are found at once.
const blockSize = 64

// portableSpecialsIn returns a bit for each quote, backslash and control character among the first blockSize bytes.
func portableSpecialsIn(in *[2 * blockSize]byte) (found uint64) {
	for i := 0; i < blockSize; i += wordSize {
		const gather = 0x0002040810204081 // moves the eight high bits into the top byte
		found |= specialBytes(binary.LittleEndian.Uint64(in[i:])) * gather >> 56 << (i & (blockSize - 1))
	}
	return found
}

// skipBlocks skips plain bytes and two-byte escapes such as \n. It stops at anything else, or near the end of src. It
// returns that offset, and 1 in place of `escapes` if it has skipped an escape.
func skipBlocks(src string, at, escapes int) (int, int) {
	for at+2*blockSize <= len(src) {
		in, read := (*[2 * blockSize]byte)(bytesOf(src[at:])), 0
		for found := specialsIn(in); found != 0; found &= ^uint64(0) << uint(read) {
			i := bits.TrailingZeros64(found)
			if in[i] != '\\' || shortEscapes[in[i+1]] == 0 {
				return at + i, escapes
			}
			read, escapes = i+2, 1
		}
		at += max(read, blockSize)
	}
	return at, escapes
}

// bytesOf returns a string's own bytes, which must not be changed.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func (v *Value) hasEscapes() bool { return v != nil && v.shape == shapeOf(String, 1) }

// decoded returns the content of a string with escapes, and keeps it for the next reader.
func (v *Value) decoded() string {
	kept := &v.doc.decoded[v.first]
	if text := kept.Load(); text != nil {
		return *text
	}
	content := v.appendContent(make([]byte, 0, len(v.raw())))
	text := unsafe.String(unsafe.SliceData(content), len(content))
	kept.Store(&text)
	return text
}

// MayContain is false only if no string in v contains the text, which must be ASCII letters, digits and colons. It
// decodes nothing.
func (v *Value) MayContain(text string) bool {
	switch {
	case v.parsed():
		return strings.Contains(v.raw(), text) || hasNeedlessEscape(v.raw(), text)
	case v.Kind() == String:
		return strings.Contains(v.Literal(), text)
	}
	return v.HasChild(func(m Member) bool { return m.Value.MayContain(text) })
}

// hasNeedlessEscape reports whether JSON may spell one of the ASCII characters as an escape, such as \u0061.
func hasNeedlessEscape(json, characters string) bool {
	for strings.IndexByte(json, '\\') >= 0 {
		_, rest, found := strings.Cut(json, `\u00`)
		if !found || len(rest) < 2 {
			return false
		}
		c, err := strconv.ParseUint(rest[:2], 16, 8)
		if err == nil && strings.IndexByte(characters, byte(c)) >= 0 {
			return true
		}
		json = rest
	}
	return false
}

// BorrowLiteral is [Value.Literal] for a reader that keeps no part of the result. It decodes a string into the buffer, and
// not into the document's memory, so the result is valid only until the buffer is used again.
func (v *Value) BorrowLiteral(buffer *[]byte) string {
	if !v.hasEscapes() || v.doc.decoded[v.first].Load() != nil {
		return v.Literal()
	}
	*buffer = v.appendContent(slices.Grow((*buffer)[:0], len(v.raw())))
	return unsafe.String(unsafe.SliceData(*buffer), len(*buffer))
}

// appendContent decodes a string that the parser has checked. The buffer must have room for the string as it is written.
func (v *Value) appendContent(text []byte) []byte {
	src := v.doc.text[v.start+1 : v.end-1]
	for {
		text, src = decodeBlocks(text, src)
		plain := strings.IndexByte(src, '\\')
		if plain < 0 {
			return append(text, src...)
		}
		r, size := escape(src[plain:], true)
		text, src = utf8.AppendRune(append(text, src[:plain]...), r), src[plain+size:]
	}
}

// decodeBlocks appends to text what [skipBlocks] would skip, decoded, and returns the rest of src. It always copies a
// whole block, even if only a few bytes are needed.
func decodeBlocks(text []byte, src string) ([]byte, string) {
	for len(src) >= 2*blockSize {
		in, out := (*[2 * blockSize]byte)(bytesOf(src)), (*[2 * blockSize]byte)(text[len(text):cap(text)])
		read, written := 0, 0
		for found := specialsIn(in); found != 0; found &= ^uint64(0) << uint(read) {
			i := bits.TrailingZeros64(found)
			copyBlock((*[blockSize]byte)(out[written&(blockSize-1):]), (*[blockSize]byte)(in[read&(blockSize-1):]))
			written += i - read
			out[written] = shortEscapes[in[i+1]]
			if out[written] == 0 {
				return text[:len(text)+written], src[i:]
			}
			read, written = i+2, written+1
		}
		rest := max(blockSize-read, 0)
		copyBlock((*[blockSize]byte)(out[written:]), (*[blockSize]byte)(in[blockSize-rest:]))
		text, src = text[:len(text)+written+rest], src[read+rest:]
	}
	return text, src
}

// copyBlock copies in 16-byte pieces, which the Go compiler does without calling memmove.
func copyBlock(to, from *[blockSize]byte) {
	type piece = [blockSize / 4]byte
	*(*piece)(to[0:]), *(*piece)(to[16:]) = *(*piece)(from[0:]), *(*piece)(from[16:])
	*(*piece)(to[32:]), *(*piece)(to[48:]) = *(*piece)(from[32:]), *(*piece)(from[48:])
}

const codeUnitSize = len(`\u0000`)

// escape decodes the escape at the start of s. The size is 0 if s does not start with a valid escape.
func escape(s string, loneSurrogates bool) (r rune, size int) {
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
	case loneSurrogates:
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
