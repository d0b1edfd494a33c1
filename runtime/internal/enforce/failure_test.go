package enforce

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestWhatMayBeAFailureInCodexsFrame(t *testing.T) {
	for text, want := range map[string]bool{`{"email": "a"}`: false, `{"error": "a"}`: true, `no such contact`: true} {
		result := jsonval.MustParse(`[{"type": "input_text", "text": "Wall time: 0.1 seconds\nOutput:"},
			{"type": "input_text", "text": ` + jsonval.NewString(text).String() + `}]`)
		if got := mayBeFailure(result); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
