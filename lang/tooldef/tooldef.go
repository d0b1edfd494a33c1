// Package tooldef compares tools' definitions, for `pin`, `diff` and the gateway alike. Start at [Compare].
package tooldef

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Difference says how much two definitions of a tool differ. A larger value is a larger difference.
type Difference int

// The differences.
const (
	Same     Difference = iota // at most the order of a list whose order means nothing
	TextOnly                   // descriptions or titles
	Changed
)

// Compare returns how two definitions differ. Either may be nil.
func Compare(a, b *jsonval.Value) Difference {
	switch {
	case a.Equal(b):
		return Same
	case a == nil || b == nil || !Sorted(withoutText(a)).Equal(Sorted(withoutText(b))):
		return Changed
	case Sorted(a).Equal(Sorted(b)):
		return Same
	}
	return TextOnly
}

// KeepsText reports whether the `keep_pinned_text` of the server with that name covers a tool.
func KeepsText(name string, server lang.Server, tool string) bool {
	return slices.ContainsFunc(server.KeepPinnedText, func(glob string) bool { return Names(glob, name, tool) })
}

// Names reports whether a glob in a server's settings matches a tool. The glob may begin with the server's name.
func Names(glob, server, tool string) bool {
	return glob == tool || match.NewGlob(strings.TrimPrefix(glob, server+".")).Match(tool)
}

// withoutText removes the descriptions and titles of a tool, of its annotations and of its schemas.
func withoutText(definition *jsonval.Value) *jsonval.Value {
	definition = mapSchemas(dropText(definition), dropText)
	annotations := dropText(definition.Get("annotations"))
	if annotations.Kind() == jsonval.Object && annotations.Len() == 0 {
		annotations = nil
	}
	return definition.With("annotations", annotations)
}

func dropText(object *jsonval.Value) *jsonval.Value {
	for _, key := range []string{"description", "title"} {
		if text := object.Get(key); text != nil && (text.Kind() == jsonval.String || text.Kind() == jsonval.Null) {
			object = object.With(key, nil)
		}
	}
	return object
}

// Sorted returns a definition with each list sorted whose order means nothing. Servers often build those from sets.
func Sorted(definition *jsonval.Value) *jsonval.Value {
	if visibility := definition.GetPath("_meta", "ui", "visibility"); visibility != nil {
		definition = definition.WithPath(sortedList(visibility), "_meta", "ui", "visibility")
	}
	indexed := indexedLists(definition)
	return mapSchemas(definition, func(schema *jsonval.Value) *jsonval.Value {
		return schema.MapChildren(func(m jsonval.Member) jsonval.Member {
			switch m.Key {
			case "required", "type":
				m.Value = sortedList(m.Value)
			case "dependentRequired", "dependencies":
				m.Value = mapValues(m.Value, sortedList)
			case "allOf", "anyOf", "oneOf", "enum":
				if !indexed[m.Key] && (m.Key != "enum" || !labelsEnum(schema)) {
					m.Value = sortedList(m.Value)
				}
			}
			return m
		})
	})
}

// labelsEnum reports whether a schema has a list such as enumNames, whose items belong to those of `enum` by position.
func labelsEnum(schema *jsonval.Value) bool {
	return schema.HasMember(func(m jsonval.Member) bool {
		return m.Key != "enum" && m.Value.Kind() == jsonval.Array && strings.Contains(strings.ToLower(m.Key), "enum")
	})
}

func sortedList(list *jsonval.Value) *jsonval.Value {
	if list.Kind() != jsonval.Array || list.Len() < 2 {
		return list
	}
	type item struct {
		value *jsonval.Value
		key   []byte
	}
	values := list.Elems()
	items := make([]item, len(values))
	for i, value := range values {
		items[i] = item{value, value.Canonical()}
	}
	slices.SortFunc(items, func(a, b item) int { return bytes.Compare(a.key, b.key) })
	for i := range items {
		values[i] = items[i].value
	}
	return jsonval.NewArray(values...)
}

// InOrderOf returns a pinned definition with its keys in the order of the live one. The lock file sorts keys, but a
// server may have chosen the order in which a model writes the arguments.
func InOrderOf(pinned, live *jsonval.Value) *jsonval.Value {
	if pinned.Kind() != jsonval.Object || live.Kind() != jsonval.Object {
		return pinned
	}
	members, positions := pinned.MemberList(), map[string]int{}
	for i, m := range live.Members() {
		positions[m.Key] = i
	}
	for i, m := range members {
		if at, ok := positions[m.Key]; ok {
			members[i].Value = InOrderOf(m.Value, live.Child(at).Value)
		}
	}
	slices.SortStableFunc(members, func(a, b jsonval.Member) int { return positions[a.Key] - positions[b.Key] })
	return jsonval.NewObject(members...)
}
