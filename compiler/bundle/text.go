package bundle

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Text returns a document in a stable, YAML-like form for people to read and diff. Each field and each clause has its
// own line, and a pinned tool is shown as its hash. The text is safe to show on a terminal.
func Text(doc *lang.Document) string {
	data, err := json.Marshal(doc, json.Deterministic(true))
	if err != nil {
		return err.Error() // a bundle's document always encodes
	}
	tree, err := jsonval.Parse(data, jsonLimits)
	if err != nil {
		return err.Error()
	}
	var b strings.Builder
	for _, section := range tree.Members() {
		switch section.Key {
		case "servers":
			writeSection(&b, section, withoutDefinitions)
		case "policies":
			writeSection(&b, section, policyAsWritten)
		default:
			writeBlock(&b, jsonval.NewObject(section), "", "")
		}
	}
	return b.String()
}

// writeSection edits and writes one entry at a time, because an edited value is much larger than a parsed one.
func writeSection(b *strings.Builder, section jsonval.Member, edit func(*jsonval.Value) *jsonval.Value) {
	b.WriteString(section.Key + ":\n")
	for _, entry := range section.Value.Members() {
		writeBlock(b, jsonval.NewObject(jsonval.Field(entry.Key, edit(entry.Value))), "  ", "  ")
	}
}

func withoutDefinitions(server *jsonval.Value) *jsonval.Value {
	hash := func(definition *jsonval.Value) *jsonval.Value { return jsonval.NewString(lang.ToolHash(definition)) }
	return mapAtPath(server, func(tool *jsonval.Value) *jsonval.Value {
		return mapAtPath(tool.With("definition", nil), hash, "forms", "*")
	}, "tools", "*")
}

func policyAsWritten(policy *jsonval.Value) *jsonval.Value {
	policy = policy.With("written", nil).With("extends", policy.Get("written").Get("extends"))
	for _, list := range []string{"rules", "guards"} {
		policy = mapAtPath(policy, asWritten, list, "*", "args", "*")
		policy = mapAtPath(policy, asWritten, list, "*", "sequence", "after", "*", "args", "*")
	}
	return policy
}

// mapAtPath applies f to the values at path, in which "*" matches every child.
func mapAtPath(v *jsonval.Value, f func(*jsonval.Value) *jsonval.Value, path ...string) *jsonval.Value {
	if len(path) == 0 {
		return f(v)
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		if path[0] == "*" || path[0] == m.Key {
			m.Value = mapAtPath(m.Value, f, path[1:]...)
		}
		return m
	})
}

// asWritten turns {op: gt, values: [5]} back into {gt: 5}.
func asWritten(clause *jsonval.Value) *jsonval.Value {
	if clause.Get("sql") != nil {
		clause = clause.With("values", nil) // the operand has a field of its own
	}
	return clause.With("op", nil).With("expands", nil).MapChildren(func(m jsonval.Member) jsonval.Member {
		if m.Key == "values" {
			m.Key = clause.Get("op").Text()
		}
		return m
	})
}

// writeBlock writes an object as a YAML block mapping. The first line starts with firstPrefix, such as a list's "- ",
// and the other lines with the given indent.
func writeBlock(b *strings.Builder, v *jsonval.Value, firstPrefix, indent string) {
	for _, m := range v.Members() {
		b.WriteString(firstPrefix + yamltext.String(m.Key) + ":")
		firstPrefix = indent
		value := m.Value
		switch {
		case isInline(value):
			b.WriteString(" " + flowYAML(value) + "\n")
		case value.Kind() == jsonval.Object:
			b.WriteString("\n")
			writeBlock(b, value, indent+"  ", indent+"  ")
		default:
			b.WriteString("\n")
			for _, item := range value.Elems() {
				if slices.Contains([]string{"rules", "guards", "after", "output"}, m.Key) && item.Len() > 0 {
					writeBlock(b, item, indent+"  - ", indent+"    ")
				} else {
					b.WriteString(indent + "  - " + flowYAML(item) + "\n")
				}
			}
		}
	}
}

// isInline reports whether a value is written on its key's line: a scalar, a list of scalars, or a pinned tool.
func isInline(v *jsonval.Value) bool {
	isScalarList := v.Kind() == jsonval.Array && v.At(0).Kind() != jsonval.Object
	isTool := v.Get("hash").Kind() == jsonval.String && v.Get("score") == nil // a skill has a hash and a score
	return v.Len() == 0 || isScalarList || isTool
}

func flowYAML(v *jsonval.Value) string { return yamltext.Value(unwrapSingles(v)) }

// unwrapSingles replaces each list of one scalar with that scalar, as people write it.
func unwrapSingles(v *jsonval.Value) *jsonval.Value {
	if v.Kind() == jsonval.Array && v.Len() == 1 && v.At(0).Len() == 0 {
		return v.At(0)
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member { return jsonval.Field(m.Key, unwrapSingles(m.Value)) })
}
