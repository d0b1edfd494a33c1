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

// maxLayers is how many layers of encoding are undone. No server undoes more.
const maxLayers = 4

var (
	backslashEscape = lazyregexp.New(`(?:\\u[[:xdigit:]]{4})+|\\x[[:xdigit:]]{2}|\\[^ux]`)
	percentEscape   = lazyregexp.New(`%[[:xdigit:]]{2}`)
	mailEscape      = lazyregexp.New(`=[0-9A-F]{2}`) // quoted-printable
)

// lineDecoders has each encoding that replaces characters in place, under the character that starts its escapes.
var lineDecoders = [...]struct {
	start  string
	decode func(string) string
}{
	{`\`, func(s string) string { return backslashEscape().ReplaceAllStringFunc(s, unescape) }},
	{"%", decodePercent},
	{"=", func(s string) string { return mailEscape().ReplaceAllStringFunc(s, hexByte) }},
	{"&", html.UnescapeString},
}

func decodePercent(s string) string { return percentEscape().ReplaceAllStringFunc(s, hexByte) }

// decode scans what a server gets by undoing one layer of encoding.
func (s *Sent) decode(text string, layers int) {
	if layers == maxLayers || s.budget < 0 {
		return
	}
	again := func(encoded, decoded string) {
		if decoded != encoded {
			s.decodedText(decoded, layers+1)
		}
	}
	if strings.ContainsAny(text, "\t\r\n") {
		again(text, strings.ReplaceAll(strings.ReplaceAll(text, "=\r\n", ""), "=\n", ""))
		s.wrappedBase64(text, layers)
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
	for run := range runs(text, "+/-_") {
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
	if s.budget >= 0 {
		s.decoded[text] = layers
		s.text(text, layers)
	}
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

func isBase64(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !isWordRune(r) && !strings.ContainsRune("+/-_=\r\n", r)
	})
}

// decodeBase64 returns what precedes any error.
func decodeBase64(text string) string {
	data, _ := base64.RawStdEncoding.AppendDecode(nil, []byte(toStandardBase64.Replace(strings.TrimRight(text, "=\r\n"))))
	return string(data)
}

// attachment decodes an argument that is all one large file in base64. Its random words would use up the bounds, and no
// server takes it apart undecoded.
func attachment(text string) (data string, ok bool) {
	const smallest, shortestLine = 16 << 10, 60
	if header, rest, _ := strings.Cut(text, ";base64,"); strings.HasPrefix(header, "data:") && len(header) < shortestLine {
		text = rest
	}
	if len(text) < smallest || !isBase64(text) || strings.Contains(strings.TrimRight(text, "=\r\n"), "=") {
		return "", false
	}
	for line := range strings.Lines(text[:strings.LastIndexByte(strings.TrimSpace(text), '\n')+1]) {
		if len(line) < shortestLine { // a list of words
			return "", false
		}
	}
	return decodeBase64(text), true
}

// wrappedBase64 scans base64 that is broken into lines, as in mail.
func (s *Sent) wrappedBase64(text string, layers int) {
	const shortestLine = 40
	var block []string
	for line := range strings.Lines(text + "\n\n") {
		line = strings.TrimSpace(line)
		if isBase64(line) {
			block = append(block, line)
		}
		if len(line) < shortestLine || !isBase64(line) {
			if len(block) > 1 {
				s.base64(strings.Join(block, ""), layers)
			}
			block = block[:0]
		}
	}
}

// base64 scans the text in a run of base64, which may start after any prefix.
func (s *Sent) base64(run string, layers int) {
	s.textsIn(decodeBase64(run), layers)
	const shortestAfterPrefix = 12
	for offset := 1; offset < 4 && len(run) >= shortestAfterPrefix; offset++ {
		s.textsIn(decodeBase64(run[offset:]), layers)
	}
}

// textsIn scans decoded bytes if they are text, or else the texts among them that are not there by chance. Each image would
// otherwise leave thousands of tokens.
func (s *Sent) textsIn(data string, layers int) {
	const shortestText, shortestName = 20, 8
	for text := range strings.FieldsFuncSeq(data, isNotText) {
		if len(text) == len(data) || len(text) >= shortestText {
			s.decodedText(text, layers+1)
			continue
		}
		for name := range runs(text, "._-+@/% ") {
			if utf8.RuneCountInString(name) >= shortestName {
				s.decodedText(name, layers+1)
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
