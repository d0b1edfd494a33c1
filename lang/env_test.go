package lang

import (
	"strings"
	"testing"
)

func TestExpandEnv(t *testing.T) {
	lookup := func(name string) (string, bool) {
		value, ok := map[string]string{"A": "${B}", "B": "b", "EMPTY": ""}[name]
		return value, ok
	}
	for text, want := range map[string]string{
		"x${A}${B}": "x${B}b", "$B ${} ${1}": "$B ${} ${1}", "${EMPTY}": "",
		"${B:-x} ${EMPTY:-y} ${NOT_SET:-a:-z} ${NOT_SET:-}": "b y a:-z ", "${NOT_SET:-$}{B}": "${B}",
	} {
		if got, err := ExpandEnv(text, lookup); got != want || err != nil {
			t.Errorf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
	if _, err := ExpandEnv("${B}${NOT_SET}", lookup); err == nil || !strings.Contains(err.Error(), "${NOT_SET} is not set") {
		t.Errorf("a name that is not set gives %v", err)
	}
}
