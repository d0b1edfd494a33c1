// Package yamltext formats values for YAML that is generated from templates. Any text
// stays a single value on a single line, with no invisible characters. Start at [String].
package yamltext

import (
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

var (
	bare     = lazyregexp.New(`^([A-Za-z_/$]|--?[A-Za-z]|\d+(s|m|h|d|ms)$)([\w./$*@='-]|[: ][\w/])*$`)
	reserved = lazyregexp.New(`(?i)^(true|false|yes|no|on|off|null)$`)
)

// String returns text as a YAML scalar. It adds quotes unless the text is certainly safe without them.
func String(text string) string {
	if bare().MatchString(text) && !reserved().MatchString(text) {
		return text
	}
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case lang.Invisible(r) && r > 0xffff: // YAML has no surrogate pairs
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			b.WriteString(plain.Line(string(r)))
		}
	}
	return b.String() + `"`
}

// Strings returns texts as a list in flow style.
func Strings[S ~string](texts []S) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = String(string(text))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// Value returns a value in flow style.
func Value(v *jsonval.Value) string {
	var parts []string
	for _, m := range v.Children() {
		if v.Kind() == jsonval.Object {
			parts = append(parts, String(m.Key)+": "+Value(m.Value))
		} else {
			parts = append(parts, Value(m.Value))
		}
	}
	switch v.Kind() {
	case jsonval.Object:
		return "{" + strings.Join(parts, ", ") + "}"
	case jsonval.Array:
		return "[" + strings.Join(parts, ", ") + "]"
	case jsonval.String:
		return String(v.Text())
	default:
		return string(v.Canonical())
	}
}
