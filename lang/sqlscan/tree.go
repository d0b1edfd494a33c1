package sqlscan

import (
	"reflect"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// treeWalker is what the dialects' walkers share. They go through every field of every node, so a clause that
// they have no word for cannot hide a table or a call.
type treeWalker struct {
	Statement
	doubt   *Doubt
	unknown bool // some node is of a type that the walker does not know
	depth   int

	ctes   map[string]int // how many common table expressions of each name are in scope
	hidden map[any]bool   // the nodes in which those of the enclosing queries are out of scope
}

func newTreeWalker() treeWalker { return treeWalker{ctes: map[string]int{}, hidden: map[any]bool{}} }

// hideCTEsFrom is for a part of a query where some server takes the name of a common table expression for a table.
func (w *treeWalker) hideCTEsFrom(node any) { w.hidden[node] = true }

// result lets a statement of the kind `other` have unknown parts, since it may do anything anyway.
func (w *treeWalker) result() (Statement, *Doubt) {
	if w.doubt == nil && (len(w.Kinds) == 0 || w.unknown && !slices.Contains(w.Kinds, lang.SQLOther)) {
		w.doubt = &Doubt{Unknown, "it has a part whose effect is not known"}
	}
	return w.Statement, w.doubt
}

func (w *treeWalker) addTable(table Name) { w.Tables = append(w.Tables, table) }

func (w *treeWalker) addFunction(function Name) { w.Functions = append(w.Functions, function) }

// walkFields calls walk with a pointer to each struct that is directly below a node.
func (w *treeWalker) walkFields(node any, walk func(any)) {
	if w.depth >= maxChain {
		w.doubt = overChain()
		return
	}
	w.depth++
	v := reflect.ValueOf(node).Elem()
	for i := range v.NumField() {
		w.walkValue(v.Field(i), walk)
	}
	w.depth--
}

func (w *treeWalker) walkValue(v reflect.Value, walk func(any)) {
	switch kind := v.Kind(); {
	case !v.CanInterface():
	case kind == reflect.Struct && v.CanAddr():
		node, outer := v.Addr().Interface(), w.ctes
		if w.hidden[node] {
			w.ctes = map[string]int{}
		}
		walk(node)
		w.ctes = outer
	case kind == reflect.Pointer, kind == reflect.Interface:
		if !v.IsNil() {
			w.walkValue(v.Elem(), walk)
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			w.walkValue(v.Index(i), walk)
		}
	case kind == reflect.Struct, kind == reflect.Map, kind == reflect.Array:
		w.unknown = true
	}
}
