package repair

import "slices"

// loosen keeps what was left out from refusing any value. A subschema that lacks a part accepts more values, and under
// some keywords, such as `not`, that would make the whole schema accept fewer.
func loosen(nodes []*node) {
	for _, n := range nodes {
		leaveOutDynamicReferences(n)
	}
	spreadLooseness(nodes)
	for _, n := range nodes {
		if hasLoose(n.get("not")) {
			n.set("not", nil)
			n.note("not", LeftOut, "a part of it is left out, so none of it is enforced")
		}
		if f := n.get("oneOf"); hasLoose(f) {
			n.set("oneOf", nil)
			n.add("allOf", new(node).add("anyOf", f.subs...))
			n.note("oneOf", LeftOut, "a part of it is left out, so a value may fit more than one of its forms")
		}
		if hasLoose(n.get("if")) {
			loosenThen(n)
		}
		if hasLoose(n.get("contains")) && n.get("maxContains") != nil {
			n.set("maxContains", nil)
			n.note("maxContains", LeftOut, "a part of `contains` is left out, so it is not enforced")
		}
	}
}

// loosenThen lets a value that fits `if` fit either `then` or `else`, since the whole `if` might have refused it.
func loosenThen(n *node) {
	branch := func(key string) *node {
		if f := n.get(key); f != nil {
			return f.subs[0]
		}
		return new(node)
	}
	then, otherwise := branch("then"), branch("else")
	otherwise.isShared = n.get("else") != nil
	n.set("then", nil)
	n.add("then", new(node).add("anyOf", then, otherwise))
	n.note("if", LeftOut, "a part of it is left out, so a value that fits the rest may fit either `then` or `else`")
}

// leaveOutDynamicReferences drops the references that depend on identifiers, as a rewritten schema has none.
func leaveOutDynamicReferences(n *node) {
	for _, key := range []string{"$dynamicRef", "$recursiveRef"} {
		f := n.get(key)
		if f == nil {
			continue
		}
		if f.value != nil {
			n.note(key, LeftOut, "it is not enforced in a schema that needs repair")
		}
		n.set(key, nil)
		n.add("allOf", unknown())
	}
}

func hasLoose(f *field) bool {
	return f != nil && slices.ContainsFunc(f.subs, func(sub *node) bool { return sub.isLoose })
}

// spreadLooseness marks every node from which a loose one can be reached.
func spreadLooseness(nodes []*node) {
	users := map[*node][]*node{}
	var loose []*node
	for _, n := range nodes {
		for _, f := range n.fields {
			n.isLoose = n.isLoose || hasLoose(f)
			for _, sub := range f.subs {
				users[sub] = append(users[sub], n)
			}
		}
		if n.isLoose {
			loose = append(loose, n)
		}
	}
	for i := 0; i < len(loose); i++ {
		for _, user := range users[loose[i]] {
			if !user.isLoose {
				user.isLoose, loose = true, append(loose, user)
			}
		}
	}
}
