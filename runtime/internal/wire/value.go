package wire

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// NonNull returns nil for JSON's null, which the protocol treats like an absent member.
func NonNull(v *jsonval.Value) *jsonval.Value {
	if v.Kind() == jsonval.Null {
		return nil
	}
	return v
}

// Select returns the elements of an array that match. If all do, it returns the array itself, with its bytes.
func Select(array *jsonval.Value, match func(*jsonval.Value) bool) *jsonval.Value {
	kept := slices.DeleteFunc(array.Elems(), func(elem *jsonval.Value) bool { return !match(elem) })
	if len(kept) == array.Len() {
		return array
	}
	return jsonval.NewArray(kept...)
}
