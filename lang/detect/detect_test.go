package detect

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func mustParse(t testing.TB, names ...string) Set {
	t.Helper()
	set, err := Parse(names...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func quoted(text string) string { return jsonval.NewString(text).String() }

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// unicodeEscapes writes every character as a JSON escape.
func unicodeEscapes(text string) string {
	var b strings.Builder
	for _, r := range text {
		fmt.Fprintf(&b, `\u%04x`, r)
	}
	return b.String()
}

func TestNamesParseBack(t *testing.T) {
	var union Set
	for _, name := range allDetectors.Names() {
		set := mustParse(t, name)
		if set.String() != name {
			t.Errorf("%s parses to %s", name, set)
		}
		union |= set
	}
	if union != allDetectors || mustParse(t, "secret", "pii", "email", "injection", "destructive_shell") != allDetectors {
		t.Errorf("the names cover %s", union)
	}
	for _, name := range []string{"custom", "secrets", ""} {
		if _, err := Parse(name); err == nil {
			t.Errorf("%q is taken for a detector", name)
		}
	}
	if want := (Secret | PII).Names(); !slices.Equal(sample.Kinds(), want) {
		t.Errorf("there are samples of %v, and detectors %v", sample.Kinds(), want)
	}
}

// resultTemplates build tool results that contain a text in different places.
var resultTemplates = map[string]func(text string) string{
	"text": func(s string) string {
		return `{"content":[{"type":"text","text":` + quoted("see "+s+", then go on") + `}]}`
	},
	"after a long text": func(s string) string {
		return `{"content":[{"type":"text","text":` + quoted(strings.Repeat("word ", 1999)+s) + `}]}`
	},
	"structured content": func(s string) string { return `{"structuredContent":{"rows":[[1,{"cell":` + quoted(s) + `}]]}}` },
	"a key":              func(s string) string { return `{"structuredContent":{` + quoted(s) + `:true}}` },
	"a resource":         func(s string) string { return `{"resource":{"mimeType":"image/png","text":` + quoted(s) + `}}` },
	"a text blob": func(s string) string {
		return `{"resource":{"mimeType":"Text/Plain","blob":"` + encoded("\xff "+s) + `"}}`
	},
	"an untyped blob": func(s string) string { return `{"resource":{"blob":"` + encoded(s) + `"}}` },
	"a wrapped blob": func(s string) string {
		b := base64.RawURLEncoding.EncodeToString([]byte("??>>> " + s))
		return `{"resource":{"mimeType":"application/json","blob":"` + b[:9] + `\r\n` + b[9:] + `"}}`
	},
	"a drawing": func(s string) string {
		return `{"type":"image","mimeType":"image/svg+xml","data":"` + encoded("<text> "+s+" </text>") + `"}`
	},
	"an image that is none": func(s string) string {
		return `{"type":"image","mimeType":"image/png","data":` + quoted(strings.Repeat("A", 400)+" "+s) + `}`
	},
	"a short image": func(s string) string { return `{"type":"image","mimeType":"image/png","data":` + quoted(s) + `}` },
	"an error":      func(s string) string { return `{"error":{"code":1,"message":` + quoted(s) + `}}` },
	"a notification": func(s string) string {
		return `{"method":"notifications/message","params":{"data":` + quoted(s) + `}}`
	},
	"escapes": func(s string) string { return `{"text":"` + unicodeEscapes(s) + `"}` },
	"JSON in a string": func(s string) string {
		return `{"text":` + quoted(`{"log":`+quoted("one\n"+s+"\nthree")+`}`) + `}`
	},
	"JSON three deep": func(s string) string {
		return `{"text":` + quoted(`[`+quoted(`[`+quoted(`[`+quoted(s)+`]`)+`]`)+`]`) + `}`
	},
	"escapes in JSON in a string": func(s string) string {
		return `{"text":` + quoted(`{"a":"\ud83d\ude00 `+unicodeEscapes(s)+`"}`) + `}`
	},
	"a colour code": func(s string) string { return `{"text":` + quoted("\x1b[1;31m"+s+"\x1b[0m") + `}` },
}

// readable returns all the text that a client can get out of v.
func readable(v *jsonval.Value) string {
	text := v.Literal()
	if inner := parseContainer(text); inner != nil {
		text += readable(inner)
	}
	text += string(decodeBase64(v.Text()))
	for _, m := range v.Children() {
		text += m.Key + readable(m.Value)
	}
	return text
}

func TestEveryKindIsFoundAndRemovedInEveryPlace(t *testing.T) {
	for _, kind := range sample.Kinds() {
		for place, fill := range resultTemplates {
			detector, msg := mustParse(t, kind), jsonval.MustParse(fill(sample.Secret(kind)))
			if got := ScanMessage(msg, detector); got != detector {
				t.Errorf("%s in %s: found %q", kind, place, got)
			}
			redacted, found := RedactMessage(msg, Secret|PII)
			before, after := readable(msg), readable(jsonval.MustParse(redacted.String()))
			core := sample.Core(kind)
			if !strings.Contains(before, core) {
				t.Fatalf("%s in %s: the test cannot read its own sample", kind, place)
			}
			if found&detector == 0 || !strings.Contains(after, "[redacted:"+kind+"]") ||
				strings.Contains(after, core[:8]) || strings.Contains(after, core[len(core)-8:]) {
				t.Errorf("%s in %s: redacted to %s", kind, place, redacted)
			}
			if again := ScanMessage(redacted, Secret|PII); again != 0 {
				t.Errorf("%s in %s: %s is found after redaction, in %s", kind, place, again, redacted)
			}
		}
	}
}

func TestEachPrefilterFindsOnlyItsFamilies(t *testing.T) {
	text := sample.Secret("jwt") + " " + sample.Secret("iban") + " ana@corp.example <IMPORTANT>"
	for choice := range len(prefilters) {
		var want Set
		for i, family := range families {
			want |= family * Set(choice>>i&1)
		}
		if got := Scan(text, want); got != want&(jwt|iban|email|Injection) {
			t.Errorf("wanted %q, found %q", want, got)
		}
	}
}
