package approval

import (
	"cmp"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// withheld stands for a value that is masked or redacted in its call, but would not be by itself.
const withheld = "[redacted]"

// MaskUntrusted returns the outcome's untrusted values as they may be stored and shown. If a part of the call is redacted
// or masked, a value must be found in the rest, since it may have been cut, decoded, or taken from the text that showed it
// to be a secret.
func MaskUntrusted(call lang.Call, out engine.Outcome) []lang.Untrusted {
	if len(out.Untrusted) == 0 {
		return nil
	}
	redacted := jsonval.NewObject(jsonval.TextField("destination", call.Destination)).
		With("args", cmp.Or(out.Args, call.Args)).With("inputs", cmp.Or(out.Inputs, call.Inputs))
	shown := detect.Mask(redacted)
	isWhole := out.RedactedArgs() == nil && out.Inputs == nil && shown.Equal(redacted)
	list := make([]lang.Untrusted, len(out.Untrusted))
	for i, u := range out.Untrusted {
		masked := detect.Mask(jsonval.NewObject(jsonval.TextField(u.Arg, u.Value))).Child(0)
		list[i] = lang.Untrusted{Arg: masked.Key, Value: masked.Value.Text()}
		if !isWhole && !hasText(shown, strings.TrimSuffix(list[i].Value, "…")) {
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
