package echo

import (
	"encoding/base64"
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

// The bounds of decoding. A text with more layers than maxLayers is read only so far, since no server undoes more. Past
// the bounds on bytes, anything may have been sent.
const (
	maxLayers           = 4
	minDecodedBytes     = 1 << 20
	decodedBytesPerByte = 24
)

var (
	backslashEscape = lazyregexp.New(`(?:\\u[[:xdigit:]]{4})+|\\x[[:xdigit:]]{2}|\\[^ux]`)
	percentEscape   = lazyregexp.New(`%[[:xdigit:]]{2}`)
	mailEscape      = lazyregexp.New(`=[0-9A-F]{2}`) // quoted-printable
	wrappedBase64   = lazyregexp.New(`(?m)(?:^[\w+/-]{40,}\r?\n)+[\w+/-]+`)
)

// lineDecoders has each encoding that replaces characters in place, under the character that starts its escapes.
var lineDecoders = [...]struct {
	start  string
	decode func(string) string
}{
	{`\`, func(s string) string { return backslashEscape().ReplaceAllStringFunc(s, unescape) }},
	{"%", func(s string) string { return percentEscape().ReplaceAllStringFunc(s, hexByte) }},
	{"=", func(s string) string { return mailEscape().ReplaceAllStringFunc(s, hexByte) }},
	{"&", html.UnescapeString},
}

// decode scans what a server gets by undoing one layer of encoding.
func (s *Sent) decode(text string, layers int) {
	if layers == maxLayers {
		return
	}
	again := func(encoded, decoded string) {
		if decoded != encoded {
			s.decodedText(decoded, layers+1)
		}
	}
	if strings.ContainsAny(text, "\t\r\n") {
		again(text, strings.ReplaceAll(strings.ReplaceAll(text, "=\r\n", ""), "=\n", ""))
		for _, block := range wrappedBase64().FindAllString(text, -1) {
			s.base64(withoutSpace(block), layers)
		}
		if bare := strings.TrimSpace(text); len(bare) <= match.MaxTrustedBytes && !strings.Contains(bare, " ") {
			again(text, withoutSpace(text)) // as browsers read a URL
		}
	}
	for line := range strings.Lines(text) {
		for _, d := range lineDecoders {
			if strings.Contains(line, d.start) {
				again(line, d.decode(line))
			}
		}
	}
	const shortestInText = 8
	for _, run := range runs(text, "+/-_") {
		if len(run) >= shortestInText || len(text) <= shortestInText {
			s.base64(run, layers)
		}
	}
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func (s *Sent) decodedText(text string, layers int) {
	// A text that was first reached through more layers has not been decoded as far.
	if before, seen := s.decoded[text]; seen && before <= layers {
		return
	}
	if s.budget -= len(text) + entryBytes; s.budget < 0 {
		s.LacksMentions = true
		for class := range s.Overflows {
			s.Overflows[class] = true
		}
		return
	}
	s.decoded[text] = layers
	s.text(text, layers)
}

// entryBytes is what it costs to remember a decoded text.
const entryBytes = 32

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// base64 scans the text in a run of base64, which may start after any prefix and have other bytes around it.
func (s *Sent) base64(run string, layers int) {
	const shortestAmongBytes = 7
	run = toStandardBase64.Replace(run)
	for offset := range min(4, len(run)) {
		data, _ := base64.RawStdEncoding.AppendDecode(nil, []byte(run[offset:])) // what precedes an error counts
		for text := range strings.FieldsFuncSeq(string(data), isNotText) {
			if offset == 0 && len(text) == len(data) || len(text) >= shortestAmongBytes {
				s.decodedText(text, layers+1)
			}
		}
	}
}

func isNotText(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}

// hexByte decodes an escape that ends in two hexadecimal digits.
func hexByte(escape string) string {
	n, _ := strconv.ParseUint(escape[len(escape)-2:], 16, 8)
	return string([]byte{byte(n)})
}

func unescape(escape string) string {
	switch escape[1] {
	case 'x':
		return hexByte(escape)
	case 'u':
		var units []uint16
		for hex := range strings.SplitSeq(escape[2:], `\u`) {
			n, _ := strconv.ParseUint(hex, 16, 16)
			units = append(units, uint16(n))
		}
		return string(utf16.Decode(units))
	case 'n', 'r', 't', 'b', 'f':
		return "\n"
	}
	return escape[1:]
}
