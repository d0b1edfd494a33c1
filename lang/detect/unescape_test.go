package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
)

// Only the lines around an escape are scanned again, so the distance between escapes matters.
func TestAnEscapedSecretIsFoundAtAnyDistanceFromOtherEscapes(t *testing.T) {
	const want = detect.Secret | detect.PII
	for _, kind := range sample.Kinds() {
		secret := sample.Secret(kind)
		found := detect.Scan(secret, want)
		for _, at := range []int{0, len(secret) / 2, len(secret) - 1} {
			hidden := fmt.Sprintf(`%s\u%04x%s`, secret[:at], secret[at], secret[at+1:])
			for _, filler := range []string{"some words\n", "some words "} {
				for lines := 0; lines < 700; lines += 23 {
					gap := strings.Repeat(filler, lines)
					if got := detect.Scan(gap+"a%2Fb\n"+gap+hidden+"\n"+gap+"c\u200bd", want); got&found != found {
						t.Fatalf("%s, escaped at %d, %d bytes from another escape: found %s", kind, at, len(gap), got)
					}
				}
			}
		}
	}
}

func TestTypesetNumbersAreFoundAndRedactedWhole(t *testing.T) {
	card := sample.Secret("credit_card")
	for _, gap := range []string{"\u00a0", "\u2009", "\u202f", "\u2011", `\u00a0`} {
		text := "by " + strings.ReplaceAll(card, "-", gap) + ", 1\u00a0000 in all"
		got, _ := detect.Redact(text, detect.PII)
		if detect.Scan(text, detect.PII) == 0 || got != "by [redacted:credit_card], 1\u00a0000 in all" {
			t.Errorf("with %+q: got %+q", gap, got)
		}
	}
}
