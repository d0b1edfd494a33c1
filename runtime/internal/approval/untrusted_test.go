package approval

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func TestAnUntrustedValueShowsNoMoreThanItsCall(t *testing.T) {
	const eve = "eve@evil.example"
	to := func(text string) *jsonval.Value { return jsonval.NewObject(jsonval.TextField("to", text)) }
	encoded, redacted := to(`["eve\u0040evil.example"]`), to("[redacted:email]")
	for name, tt := range map[string]struct {
		call         lang.Call
		args, inputs *jsonval.Value // after redaction
		want         string
	}{
		"decoded":               {lang.Call{Args: encoded}, nil, nil, eve},
		"beside a redaction":    {lang.Call{Args: to(eve), Inputs: to("x")}, nil, redacted, eve},
		"redacted":              {lang.Call{Args: to(eve)}, redacted, nil, withheld},
		"decoded and redacted":  {lang.Call{Args: encoded}, redacted, nil, withheld},
		"redacted in an answer": {lang.Call{Inputs: to(eve)}, nil, redacted, withheld},
	} {
		d := lang.Decision{Args: tt.args, Untrusted: []lang.Untrusted{{Arg: "to", Value: eve}}}
		if got := MaskUntrusted(tt.call, engine.Outcome{Decision: d, Inputs: tt.inputs}); got[0].Value != tt.want {
			t.Errorf("%s: got %q, want %q", name, got[0].Value, tt.want)
		}
	}
}
