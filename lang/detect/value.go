package detect

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// ScanValue is [Scan] for every key, string and number in v. For
// [DestructiveShell], a list of strings is also read as one command.
func ScanValue(v *jsonval.Value, want Set) Set {
	_, found := walk(v, want, walker{})
	return found
}

// RedactValue is [Redact] for every key, string and number in v. A redacted number becomes a string. If nothing is
// found, it returns v itself.
func RedactValue(v *jsonval.Value, want Set, custom ...*regexp.Regexp) (*jsonval.Value, Set) {
	return walk(v, want, walker{redact: true, custom: custom})
}

// Mask returns v with its secrets redacted, for display and for the audit log. Presigned links lose their
// signatures, so that those who read it cannot use them.
func Mask(v *jsonval.Value) *jsonval.Value {
	masked, _ := RedactValue(v, Secret|linkSignature)
	return masked
}

// A walker scans or redacts a tree.
type walker struct {
	*scanner
	redact  bool
	custom  []*regexp.Regexp
	message bool // the tree is an MCP message, which may contain base64 content
	nesting int  // how many levels of JSON-in-a-string enclose this tree
}

func walk(v *jsonval.Value, want Set, w walker) (*jsonval.Value, Set) {
	if v == nil {
		return nil, 0
	}
	w.scanner = newScanner(want, w.redact)
	defer w.release()
	v = w.value(field{}, v, 0)
	return v, w.found
}

func (w *walker) value(f field, v *jsonval.Value, depth int) *jsonval.Value {
	if w.want == 0 && len(w.custom) == 0 {
		return v
	}
	switch v.Kind() {
	case jsonval.String, jsonval.Number:
		if !w.redact {
			w.scanField(f, v.BorrowLiteral(&w.buffer))
		} else if text := w.scanString(f, v.Literal()); text != v.Literal() {
			return jsonval.NewString(text)
		}
	case jsonval.Array:
		if w.want&DestructiveShell != 0 {
			if found := w.scanArgv(v); found && w.redact {
				return jsonval.NewArray(jsonval.NewString(marker(DestructiveShell)))
			}
		}
		// Scan the elements with the syntax quotedPair, which needs more evidence that a value is a secret. A JSON Schema
		// may have a list of harmless names under a key such as "password".
		f.syntax = quotedPair
		return v.MapChildren(func(m jsonval.Member) jsonval.Member {
			return jsonval.Member{Value: w.value(f, m.Value, depth+1)}
		})
	case jsonval.Object:
		return w.object(f, v, depth)
	}
	return v
}

func (w *walker) object(f field, v *jsonval.Value, depth int) *jsonval.Value {
	var taken map[string]int
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		inner := field{Place: Place{m.Key, v, f.Key}}
		if m.Key == "value" || m.Key == "Value" {
			inner.Key, inner.syntax = keyOfValueMember(f, v), quotedPair
		}
		if w.message {
			m.Value = w.messageMember(inner, v, m.Key, m.Value, depth, depth == 0 || depth == 1 && f.Key == "result")
		} else {
			m.Value = w.value(inner, m.Value, depth+1)
		}
		if key := w.scanString(field{}, m.Key); key != m.Key {
			if taken == nil {
				taken = map[string]int{}
				for _, other := range v.MemberList() {
					taken[other.Key] = 1
				}
			}
			m.Key = uniqueKey(taken, key)
		}
		return m
	})
}

// keyOfValueMember returns the effective key of an object's "value" member. For {"name": "password", "value": …} that
// is "password". Without a "name" or "key" member, it is the object's own key.
func keyOfValueMember(f field, object *jsonval.Value) string {
	for _, m := range object.Members() {
		if m.Value.Kind() == jsonval.String && (strings.EqualFold(m.Key, "name") || strings.EqualFold(m.Key, "key")) {
			return m.Value.Text()
		}
	}
	return f.Key
}

// uniqueKey adds a number to a redacted key if the object already has that key.
func uniqueKey(taken map[string]int, key string) string {
	free := key
	for taken[free] > 0 {
		taken[key]++
		free = key + "#" + strconv.Itoa(taken[key])
	}
	taken[free] = 1
	return free
}
