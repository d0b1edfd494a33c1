package yamltext

import (
	"testing"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

func FuzzStringReadsBack(f *testing.F) {
	for _, seed := range []string{
		"", "plain", "No", "null", "~", "-y", "- y", "30m", "0x1f", "1e3", "a: b", "a #b", "a,b", "${X}",
		"*.send", "it's", "a\\b\"", "x\ny", "\u2028\u0085\U000e0041", "<<", "_1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		var got map[string][]any
		err := yaml.Unmarshal([]byte("k: "+Strings([]string{text})), &got)
		if err != nil || len(got["k"]) != 1 || got["k"][0] != text {
			t.Fatalf("%q, written as %s, reads as %#v (%v)", text, String(text), got, err)
		}
	})
}
