package repair

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

var anchorName = lazyregexp.New(`^[A-Za-z][-A-Za-z0-9._]*$`)

// identify finds a node's draft and resource, and indexes its $id and anchors. These are not written again, so a fault
// in one needs no more than a rewrite.
func (r *repairer) identify(n *node) {
	v, base := n.source, &url.URL{Scheme: "mcpfw", Host: "pinned", Path: "/schema"}
	if n.parent != nil {
		n.draft, n.resource, base = n.parent.draft, n.parent.resource, n.parent.url
	}
	if name := v.Get("$schema"); name != nil {
		d, isKnown := draftOf(name.Text())
		if n.parent == nil || idOf(v, d).Text() != "" {
			n.draft = d
		}
		if !isKnown {
			r.understand(n, "$schema", "%s is read as draft %d", show(name), n.draft)
		}
	}
	written := idOf(v, n.draft)
	id, anchor, ok := join(base, written.Text())
	r.mustRewrite = r.mustRewrite || written != nil && (!ok || written.Kind() != jsonval.String) ||
		anchor != "" && n.draft >= draft2019 || !hasValidIdentifiers(v, n.draft)
	if n.parent == nil || ok && written.Text() != "" && written.Text()[0] != '#' {
		n.resource = &resource{n, id, map[string]*node{}}
		r.index(r.resources, id.String(), n)
	}
	for _, name := range []string{anchor, v.Get("$anchor").Text(), v.Get("$dynamicAnchor").Text()} {
		if name != "" {
			r.index(n.anchors, name, n)
		}
	}
}

func idOf(v *jsonval.Value, d draft) *jsonval.Value {
	switch {
	case d < draft2019 && v.Get("$ref").Kind() == jsonval.String:
		return nil
	case d < draft6:
		return v.Get("id")
	}
	return v.Get("$id")
}

// hasValidIdentifiers checks the identifiers that [idOf] does not return.
func hasValidIdentifiers(v *jsonval.Value, d draft) bool {
	return !v.HasMember(func(m jsonval.Member) bool {
		switch m.Key {
		case "$id", "id":
			return (m.Key == "id") == (d < draft6) && m.Value.Kind() != jsonval.String
		case "$anchor":
			return d < draft2019 || !anchorName().MatchString(m.Value.Text())
		case "$dynamicAnchor":
			return d < draft2020 || !anchorName().MatchString(m.Value.Text())
		case "$recursiveAnchor":
			return d != draft2019 || m.Value.Kind() != jsonval.Bool
		}
		return m.Key == "$vocabulary"
	})
}

// index keeps the first node of a name. Generators that inline a type repeat its $id, which the validator refuses.
func (r *repairer) index(byName map[string]*node, name string, n *node) {
	if first := byName[name]; first == nil {
		byName[name] = n
	} else if first != n {
		r.mustRewrite = true
	}
}

// join resolves a reference against a base, and splits off its fragment. It returns the base if that fails.
func join(base *url.URL, ref string) (_ *url.URL, fragment string, ok bool) {
	const maxBytes = 2048
	address, fragment, _ := strings.Cut(ref, "#")
	fragment, err := url.PathUnescape(fragment)
	if err != nil || len(address) > maxBytes || strings.Contains(ref, `\`) {
		return base, "", false
	}
	if address == "" {
		return base, fragment, true
	}
	relative, err := url.Parse(address)
	if err != nil {
		return base, "", false
	}
	joined := base.ResolveReference(relative)
	if !relative.IsAbs() {
		joined.Opaque = base.Opaque // ResolveReference drops it
	}
	if len(joined.Path) > maxBytes {
		return base, "", false
	}
	return joined, fragment, true
}

// resolveFrom resolves the references of every node that validation can reach, and returns these nodes.
func (r *repairer) resolveFrom(root *node) []*node {
	reached, seen := []*node{root}, map[*node]bool{root: true}
	for i := 0; i < len(reached); i++ {
		n := reached[i]
		for _, f := range n.fields {
			if keywords()[f.key].form == reference {
				r.resolve(n, f)
			}
			for _, sub := range f.subs {
				if !seen[sub] {
					seen[sub], reached = true, append(reached, sub)
				}
			}
		}
	}
	return reached
}

func (r *repairer) resolve(n *node, f *field) {
	address, fragment, ok := join(n.url, f.value.Text())
	top := n.top
	if address != n.url {
		top = r.resources[address.String()]
	}
	if _, isMetaschema := draftOf(f.value.Text()); isMetaschema && top == nil {
		return // the validator has these built in
	}
	var target *node
	if ok && top != nil {
		target = r.find(top, fragment)
	}
	// A schema that was pasted into another keeps its definitions, and its references still start at its old root.
	isPasted := strings.HasPrefix(f.value.Text(), "#/$defs/") || strings.HasPrefix(f.value.Text(), "#/definitions/")
	for outer := n; target == nil && isPasted && ok && outer != nil; outer = outer.parent {
		if target = r.find(outer, fragment); target != nil {
			r.understand(n, f.key, "%s is read from %s", show(f.value), "#"+outer.place())
		}
	}
	switch {
	case target != nil && f.key != "$ref":
		return // its target depends on the way to it, so it stays as it is unless the schema is rewritten
	case target != nil:
		target.isShared = true
	case ok && top == nil:
		r.leaveOut(n, f.key, "%s is outside the schema and is never fetched", show(f.value))
		target = unknown()
	default:
		r.leaveOut(n, f.key, "%s leads nowhere", show(f.value))
		target = unknown()
	}
	f.value, f.subs = nil, []*node{target}
}

var unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")

// find returns the node that an anchor or a JSON pointer names below top, or nil.
func (r *repairer) find(top *node, fragment string) *node {
	if fragment != "" && fragment[0] != '/' {
		return top.anchors[fragment]
	}
	nearest, v, path := top, top.source, []string(nil)
	for _, token := range strings.Split(fragment, "/")[1:] {
		token = unescapeToken.Replace(token)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && v.Kind() == jsonval.Array {
			v = v.At(i)
		} else {
			v = r.member(v, token)
		}
		if v == nil {
			return nil
		}
		path = append(path, token)
		if n := r.nodes[v]; n != nil {
			nearest, path = n, nil
		}
	}
	if path == nil {
		return nearest
	}
	n := r.read(v, nearest, path...) // it is under a keyword that JSON Schema does not know
	n.isShared = true
	return n
}

// member is like v.Get, but takes constant time, since thousands of references may lead through one large object.
func (r *repairer) member(v *jsonval.Value, key string) *jsonval.Value {
	if r.members[v] == nil {
		r.members[v] = make(map[string]*jsonval.Value, v.Len())
		for _, m := range v.Members() {
			r.members[v][m.Key] = m.Value
		}
	}
	return r.members[v][key]
}

// cutCycles leaves out each link by which a subschema would apply to the same value again, without end.
func (r *repairer) cutCycles(nodes []*node) {
	isOpen, isDone := map[*node]bool{}, map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if isDone[n] || !slices.ContainsFunc(n.fields, func(f *field) bool { return appliesInPlace(f.key) }) {
			return
		}
		isOpen[n] = true
		for _, f := range n.fields {
			for i, sub := range f.subs {
				switch {
				case !appliesInPlace(f.key):
				case isOpen[sub]:
					r.leaveOut(n, f.key, "it leads back to itself without going into a property or an item")
					f.subs[i] = unknown()
				default:
					visit(sub)
				}
			}
		}
		isOpen[n], isDone[n] = false, true
	}
	for _, n := range nodes {
		visit(n)
	}
}
