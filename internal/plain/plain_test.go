package plain

import "testing"

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本語 🙂":       "naïve 日本語 🙂",
		"a\x1b[2Jb":         `a\u001b[2Jb`,
		"a\r\n\tb":          `a\r\n\tb`,
		"a\u202eb\u200b":    `a\u202eb\u200b`,
		"\u009b\x7f\u3164":  `\u009b\u007f\u3164`,
		"tag\U000e0041":     `tag\udb40\udc41`,
		"bad \xff\x9b byte": "bad \ufffd\ufffd byte",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
	if got := Lines("a\r\n\tb"); got != "a\\r\n\tb" {
		t.Errorf("Lines gives %q", got)
	}
}

func TestCut(t *testing.T) {
	if whole, cut := Cut("äöü", 3), Cut("äöüß", 3); whole != "äöü" || cut != "äö…" {
		t.Errorf("got %q and %q", whole, cut)
	}
}
