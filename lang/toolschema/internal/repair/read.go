package repair

import (
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// This file reads subschemas, and the keywords that contain them. values.go reads the other keywords.

func (r *repairer) readRoot(v *jsonval.Value) *node {
	parsed, _ := jsonval.ParseString(v.Text(), jsonval.Limits{})
	switch {
	case v.Kind() == jsonval.Object || v.Kind() == jsonval.Bool:
		return r.read(v, nil)
	case parsed.Kind() == jsonval.Object:
		root := r.read(parsed, nil)
		r.understand(root, "", "the schema is a string, and is read as the JSON in it")
		return root
	}
	root := unknown()
	r.mustRewrite = true
	root.note("", LeftOut, "the tool has no schema, so any object is accepted")
	return root
}

// read reads a subschema, which is at the path below its parent.
func (r *repairer) read(v *jsonval.Value, parent *node, path ...string) *node {
	if n := r.nodes[v]; n != nil && n.isShared { // a reference has led here before one led to a value around it
		return n
	}
	r.nodesLeft--
	if r.nodesLeft < 0 {
		return new(node)
	}
	n := &node{source: v, parent: parent, path: path, draft: draft2020}
	r.nodes[v] = n
	r.identify(n)
	switch {
	case v.Kind() == jsonval.Bool:
		r.mustRewrite = r.mustRewrite || n.draft < draft6 && !takesFlagInDraft4(path)
	case v.Kind() == jsonval.Object:
		r.readKeywords(n)
	case v.Kind() == jsonval.Array && v.Len() == 0: // PHP has one type for lists and maps
		r.understand(n, "", "[] is read as {}")
	case toFlag(v) != nil:
		n.source = toFlag(v)
		r.understand(n, "", "%s is read as %s", show(v), n.source)
	case v.Kind() == jsonval.String && typesNamed(v) != nil:
		n.set("type", withoutRepeats(jsonval.NewStrings(typesNamed(v))))
		r.understand(n, "", "%s is read as the name of a type", show(v))
	default:
		r.leaveOut(n, "", "%s is not a schema", show(v))
		n.add("allOf", unknown())
	}
	return n
}

func takesFlagInDraft4(path []string) bool {
	return len(path) == 1 && (path[0] == "additionalProperties" || path[0] == "additionalItems")
}

func (r *repairer) readKeywords(n *node) {
	var lost []string
	for _, m := range n.source.Members() {
		k, isKeyword := keywords()[m.Key]
		switch {
		case !isKeyword:
			n.fields = append(n.fields, &field{key: m.Key, value: m.Value})
		case k.since > n.draft || k.form == identifier: // its draft ignores it, or identify has read it
		case m.Value.Kind() == jsonval.Null && k.form != constValue && m.Key != "properties":
			r.understand(n, m.Key, "null is read as if the keyword were absent")
		case !r.readKeyword(n, k.form, m.Key, m.Value):
			lost = append(lost, m.Key)
		}
	}
	if n.draft == draft3 {
		r.readDraft3(n)
	}
	r.readTuple(n)
	r.readExclusiveFlags(n)
	r.readRequiredFlags(n)
	replaceLost(n, lost)
	if n.draft < draft2019 && n.source.Get("$ref").Kind() == jsonval.String { // these drafts ignore its siblings
		n.fields = slices.DeleteFunc(n.fields, func(f *field) bool {
			form := keywords()[f.key].form
			return form != 0 && form != reference && form < textNote
		})
	}
	r.readNullable(n)
}

// readKeyword reports false if it left out the keyword, or a part of it.
func (r *repairer) readKeyword(n *node, form form, key string, v *jsonval.Value) bool {
	switch form {
	case oneSchema:
		if key == "items" && v.Kind() == jsonval.Array && v.Len() > 0 {
			break // see readTuple
		}
		sub := r.read(v, n, key)
		if key != "additionalItems" && key != "contentSchema" {
			n.add(key, sub)
		}
	case schemaList:
		return r.readList(n, key, v)
	case schemaMap, definitions:
		return r.readMap(n, form, key, v)
	case dependencies:
		return r.readDependencies(n, key, v)
	default:
		return r.readValue(n, form, key, v)
	}
	return true
}

func (r *repairer) readList(n *node, key string, v *jsonval.Value) bool {
	switch {
	case v.Kind() == jsonval.Array && v.Len() > 0:
		n.add(key, r.readAll(n, key, v)...)
	case v.Kind() == jsonval.Array && (key == "allOf" || key == "prefixItems"):
		r.understand(n, key, "[] is read as if the keyword were absent")
	default:
		r.leaveOut(n, key, "%s is not a list of one or more schemas", show(v))
		return false
	}
	return true
}

func (r *repairer) readAll(n *node, key string, list *jsonval.Value) (subs []*node) {
	for i := 0; i < list.Len() && r.nodesLeft >= 0; i++ {
		subs = append(subs, r.read(list.At(i), n, key, strconv.Itoa(i)))
	}
	return subs
}

func (r *repairer) readMap(n *node, form form, key string, v *jsonval.Value) (isWhole bool) {
	isWhole = true
	switch {
	case v.Kind() == jsonval.Object:
	case form == definitions:
		r.mustRewrite = r.mustRewrite || key == "definitions" || n.draft >= draft2019
	case v.Kind() == jsonval.Null || v.Kind() == jsonval.Array && v.Len() == 0:
		r.understand(n, key, "%s is read as {}", show(v))
	default:
		r.leaveOut(n, key, "%s is not a map of schemas", show(v))
		return false
	}
	f := &field{key: key}
	for _, m := range v.Members() {
		if r.nodesLeft < 0 {
			break
		}
		if key == "patternProperties" && !r.checkPattern(n, key, m.Key) {
			isWhole = false
			continue
		}
		f.names, f.subs = append(f.names, m.Key), append(f.subs, r.read(m.Value, n, key, m.Key))
	}
	if form != definitions {
		n.fields = append(n.fields, f)
	}
	return isWhole
}

// readDependencies turns each list of names into a subschema that requires them.
func (r *repairer) readDependencies(n *node, key string, v *jsonval.Value) bool {
	if v.Kind() != jsonval.Object {
		r.leaveOut(n, key, "%s is not a map", show(v))
		return false
	}
	f := &field{key: "dependencies"}
	for _, m := range v.Members() {
		if r.nodesLeft < 0 {
			break
		}
		sub := &node{parent: n, path: []string{key, m.Key}, draft: n.draft}
		if key == "dependencies" && (m.Value.Kind() == jsonval.Object || m.Value.Kind() == jsonval.Bool) {
			sub = r.read(m.Value, n, key, m.Key)
		} else {
			r.nodesLeft--
			sub.set("required", r.readNames(sub, "", m.Value))
		}
		f.names, f.subs = append(f.names, m.Key), append(f.subs, sub)
	}
	if n.get(f.key) == nil {
		n.fields = append(n.fields, f)
	} else {
		n.add("allOf", &node{fields: []*field{f}})
	}
	return true
}

// readTuple reads a list in `items`, which 2020-12 calls `prefixItems`.
func (r *repairer) readTuple(n *node) {
	items := n.source.Get("items")
	switch {
	case items.Kind() != jsonval.Array || items.Len() == 0:
		return
	case n.get("prefixItems") != nil:
		r.leaveOut(n, "items", "a list beside prefixItems has no meaning")
		n.add("items", unknown())
		return
	case n.draft == draft2020:
		r.understand(n, "items", "a list is read as prefixItems")
	}
	n.add("prefixItems", r.readAll(n, "items", items)...)
	if rest := r.nodes[n.source.Get("additionalItems")]; rest != nil {
		n.add("items", rest)
	}
}

// readDraft3 reads the keywords that later drafts renamed or dropped.
func (r *repairer) readDraft3(n *node) {
	if base := n.source.Get("extends"); base.Kind() == jsonval.Object {
		n.add("allOf", r.read(base, n, "extends"))
	} else if base != nil {
		n.add("allOf", unknown())
		r.leaveOut(n, "extends", "%s is not one schema", show(base))
	}
	if unit := toNumber(n.source.Get("divisibleBy")); isPositive(unit) {
		n.set("multipleOf", unit)
	}
	if n.source.Get("disallow") != nil {
		r.leaveOut(n, "disallow", "later drafts have no such keyword")
	}
}

// replaceLost makes up for keywords that were left out. Those beside them must not take over the members or items that
// they covered, and no key may count as declared because they are gone.
func replaceLost(n *node, lost []string) {
	for _, key := range lost {
		switch key {
		case "properties", "patternProperties":
			n.set("additionalProperties", nil)
		case "prefixItems":
			n.set("items", nil)
		case "type":
			if n.get("properties") != nil || n.get("items") != nil {
				continue
			}
		case "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies", "$ref", "$dynamicRef", "$recursiveRef":
		default:
			continue
		}
		n.add("allOf", unknown())
	}
}
