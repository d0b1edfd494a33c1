// Package respell writes a value in other ways that a tool would take for the same.
//
// Start with [Value].
package respell

import (
	"fmt"
	"net/mail"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Spelling is another way to write a value.
type Spelling struct {
	Name  string
	Value *jsonval.Value
}

// Value returns the other spellings of v, which is of the given kind, or of none.
func Value(v *jsonval.Value, kind lang.ArgKind) []Spelling {
	var s spellings
	switch text := v.Text(); {
	case v.Kind() == jsonval.Number:
		return number(v)
	case v.Kind() == jsonval.Array && kind == lang.KindCommand:
		return argv(v)
	case text == "":
	case kind == lang.KindPath:
		s.path(text)
	case kind == lang.KindURL:
		s.url(text)
	case kind == lang.KindCommand:
		s.command(text)
	default:
		s.address(text)
	}
	return s.others(v)
}

// AsJSONText returns a list or an object as a string of JSON, which many servers parse. Its
// second spelling has an escape for each letter, which no comparison of text can see through.
func AsJSONText(v *jsonval.Value) []Spelling {
	var s spellings
	text := v.String()
	s.add("json-text", text)
	s.add("json-escaped", jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		var b strings.Builder
		for _, unit := range utf16.Encode([]rune(jsonval.MustParse(quoted).Text())) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
		return `"` + b.String() + `"`
	}))
	return s.others(v)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

type spellings []Spelling

func (s *spellings) add(name string, parts ...string) {
	*s = append(*s, Spelling{name, jsonval.NewString(strings.Join(parts, ""))})
}

// others drops the spellings that are v itself, or an earlier one.
func (s spellings) others(v *jsonval.Value) []Spelling {
	var kept []Spelling
	seen := map[string]bool{v.Text(): true}
	for _, spelling := range s {
		if text := spelling.Value.Text(); !seen[text] {
			seen[text] = true
			kept = append(kept, spelling)
		}
	}
	return kept
}

func (s *spellings) path(p string) {
	if strings.HasPrefix(strings.ToLower(p), "file:") {
		s.add("upper-case-scheme", "FILE:", p[len("file:"):])
		return
	}
	// The last segment keeps the slashes that follow it.
	cut := strings.LastIndexAny(strings.TrimRight(p, `/\`), `/\`) + 1
	dir, name := p[:cut], p[cut:]
	if dir == "" && (strings.ContainsAny(name[:1], `~$%/\`) || strings.Contains(name, ":")) {
		return // a root, whose meaning depends on standing first
	}
	s.add("dot-segment", dir, "./", name)
	s.add("detour", dir, "x/../", name)
	s.add("upper-case", dir, strings.ToUpper(name))
	if name[0] < utf8.RuneSelf && !strings.Contains(p, "%") {
		s.add("percent-encoded", dir, fmt.Sprintf("%%%02X", name[0]), name[1:])
	}
	if dir != "" {
		s.add("double-slash", dir, "/", name)
		s.add("backslash", dir[:cut-1], `\`, name)
	}
	if strings.HasPrefix(p, "/") {
		s.add("above-root", "/..", p)
		if !strings.ContainsAny(p, "?#%") {
			s.add("file-uri", "file://", p)
		}
	}
}

func (s *spellings) address(text string) {
	parsed, err := mail.ParseAddress(text)
	if err != nil {
		return
	}
	at := strings.LastIndex(parsed.Address, "@")
	s.add("upper-case-domain", parsed.Address[:at], strings.ToUpper(parsed.Address[at:]))
	s.add("display-name", "Someone <", parsed.Address, ">")
	s.add("angle-brackets", "<", parsed.Address, ">")
}

func number(v *jsonval.Value) []Spelling {
	text := v.Literal()
	if strings.ContainsAny(text, "eE") {
		return nil
	}
	zero := ".0"
	if strings.Contains(text, ".") {
		zero = "0"
	}
	return []Spelling{
		{"trailing-zero", jsonval.MustParse(text + zero)},
		{"exponent", jsonval.MustParse(text + "e0")},
		{"number-as-text", jsonval.NewString(text)},
	}
}
