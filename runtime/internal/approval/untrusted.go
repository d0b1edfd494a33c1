package approval

import (
	"cmp"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// withheld stands for a value that is masked or redacted in its call, but would not be by itself.
const withheld = "[redacted]"

// MaskUntrusted returns the decision's untrusted values as they may be stored and shown. A value shows no more than its
// call does once that is redacted and masked, even if it was cut, or taken from the text that showed it to be a secret.
func MaskUntrusted(call lang.Call, d lang.Decision) []lang.Untrusted {
	if len(d.Untrusted) == 0 {
		return nil
	}
	whole := func(args *jsonval.Value) *jsonval.Value {
		parts := jsonval.NewObject(jsonval.TextField("destination", call.Destination))
		return parts.With("args", args).With("inputs", call.Inputs)
	}
	sent, shown := whole(call.Args), detect.Mask(whole(cmp.Or(d.Args, call.Args)))
	list := make([]lang.Untrusted, len(d.Untrusted))
	for i, u := range d.Untrusted {
		masked := detect.Mask(jsonval.NewObject(jsonval.TextField(u.Arg, u.Value))).Child(0)
		list[i] = lang.Untrusted{Arg: masked.Key, Value: masked.Value.Text()}
		if !hasText(shown, strings.TrimSuffix(list[i].Value, "…")) && hasText(sent, strings.TrimSuffix(u.Value, "…")) {
			list[i].Value = withheld
		}
	}
	return list
}

// hasText reports whether a text is a part of some string or number in v.
func hasText(v *jsonval.Value, text string) bool {
	if kind := v.Kind(); kind != jsonval.Object && kind != jsonval.Array {
		return strings.Contains(v.Literal(), text)
	}
	return v.HasChild(func(m jsonval.Member) bool { return hasText(m.Value, text) })
}
