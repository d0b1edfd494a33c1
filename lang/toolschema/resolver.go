package toolschema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// resolver follows the references that point into the schema itself.
type resolver struct {
	root    *jsonval.Value
	targets map[string]*jsonval.Value // the target of each anchor, and of each $ref resolved so far
	// hasNestedID is set if a subschema has an $id, which changes the meaning of references inside it.
	hasNestedID bool
	// refHidesSiblings is set for drafts up to 7, which ignore the keywords beside a $ref.
	refHidesSiblings bool
}

func newResolver(root *jsonval.Value) *resolver {
	r := &resolver{
		root:             root,
		targets:          map[string]*jsonval.Value{},
		refHidesSiblings: strings.Contains(root.Get("$schema").Text(), "/draft-0"),
	}
	r.index(root)
	return r
}

func (r *resolver) index(v *jsonval.Value) {
	if anchor := v.Get("$anchor").Text(); anchor != "" {
		r.targets["#"+anchor] = v
	}
	if id := v.Get("$id").Text(); id != "" {
		r.targets[id] = v
		r.hasNestedID = r.hasNestedID || v != r.root && id[0] != '#'
	}
	for _, m := range v.Children() {
		r.index(m.Value)
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target returns the schema that $ref points to, or nil.
func (r *resolver) target(schema *jsonval.Value) *jsonval.Value {
	ref := schema.Get("$ref").Text()
	if _, known := r.targets[ref]; !known && ref != "" {
		r.targets[ref] = r.follow(ref)
	}
	return r.targets[ref]
}

func (r *resolver) follow(ref string) *jsonval.Value {
	pointer, err := url.PathUnescape(ref)
	tokens := strings.Split(pointer, "/")
	if err != nil || tokens[0] != "#" {
		return nil
	}
	v := r.root
	for _, token := range tokens[1:] {
		if i, err := strconv.Atoi(token); err == nil && v.Kind() == jsonval.Array {
			v = v.At(i)
		} else {
			v = v.Get(pointerEscapes.Replace(token))
		}
	}
	return v
}
