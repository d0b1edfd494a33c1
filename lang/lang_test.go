package lang

import (
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30s": 30 * time.Second, "10m": 10 * time.Minute, "7d": 7 * 24 * time.Hour, "1h30m": 90 * time.Minute,
		"250ms": 250 * time.Millisecond,
	} {
		d, err := ParseDuration(text)
		again, _ := ParseDuration(d.String())
		if err != nil || time.Duration(d) != want || again != d {
			t.Errorf("%s: got %s, %v", text, d, err)
		}
	}
	for _, text := range []string{
		"", "10", "m", "1.5h", "-1s", "+1s", "10 m", "1s1m", "1w", "3651d", "99999999999999999999d",
	} {
		if d, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %s", text, d)
		}
	}
}

func TestAmount(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "1.50": "1.5", "2e3": "2000", "-1": "", "lots": "", "1e101": "", "1e-101": "",
	} {
		if a, err := ParseAmount(text); (err != nil) != (want == "") || err == nil && a.String() != want {
			t.Errorf("%s: got %s, %v", text, a, err)
		}
	}
}

// Lock files store this hash. It is the SHA-256 of {"inputSchema":{"type":"object"},"name":"t"}.
func TestToolHash(t *testing.T) {
	const want = "v1:sha256:c6005ee7854db532c5afa7ec72ecc502c63014ac9fe51e0b422daf578ebd3e0a"
	if got := ToolHash(jsonval.MustParse(`{"name": "t", "inputSchema": {"type": "object"}}`)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSourcesFindTheNearestPlace(t *testing.T) {
	rule := Place{"p.yaml", 4, 9}
	sources := Sources{SourceKey("policies", "p", "rules", "r"): rule}
	if got := sources.Rule("p", "r", "args", "0"); got != rule || got.String() != "p.yaml:4:9" {
		t.Errorf("got %s", got)
	}
	if got := sources.Rule("p", "other"); got != (Place{}) {
		t.Errorf("got %s for a rule with no source", got)
	}
}
