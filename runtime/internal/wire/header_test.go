package wire

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

var encodings = map[string]string{
	"eu-north":     "eu-north",
	"two words":    "two words",
	"":             "",
	"Zürich":       "=?base64?WsO8cmljaA==?=",
	" a":           "=?base64?IGE=?=",
	"a\r\nX: b":    "=?base64?YQ0KWDogYg==?=",
	"=?base64?a?=": "=?base64?PT9iYXNlNjQ/YT89?=",
	"=?BASE64?a?=": "=?BASE64?a?=",
}

func TestEncodeHeader(t *testing.T) {
	for text, want := range encodings {
		if got := encodeHeader(text); got != want {
			t.Errorf("%q is encoded as %q, want %q", text, got, want)
		}
	}
	for _, value := range []string{"=?base64?a?=", "=?base64?!!!!?=", "Zürich"} {
		if text, ok := decodeHeader(value); ok {
			t.Errorf("%q is decoded, as %q", value, text)
		}
	}
}

func FuzzHeaderValue(f *testing.F) {
	for text, value := range encodings {
		f.Add(text)
		f.Add(value)
	}
	params := ParamsOf(jsonval.MustParse(`{"properties":{"a":{"x-mcp-header":"A"}}}`))
	f.Fuzz(func(t *testing.T, text string) {
		value := encodeHeader(text)
		back, ok := decodeHeader(value)
		if !ok || back != text || !httpguts.ValidHeaderFieldValue(value) || strings.Trim(value, " \t") != value {
			t.Fatalf("%q is encoded as %q, and decoded as %q", text, value, back)
		}
		arg, err := jsonval.Parse([]byte(text), jsonval.Limits{})
		if err != nil {
			arg = jsonval.NewString(text)
		}
		args := jsonval.NewObject(jsonval.Field("a", arg))
		if err := params.Check(params.Headers(nil, args), args, true); err != nil {
			t.Fatalf("the headers made from %s are refused: %v", args, err)
		}
	})
}

func TestParams(t *testing.T) {
	params := ParamsOf(jsonval.MustParse(`{"properties":{
		"n":{"x-mcp-header":"N"}, "on":{"x-mcp-header":"On"}, "deep":{"properties":{"s":{"x-mcp-header":"s"}}},
		"list":{"items":{"x-mcp-header":"Unreachable"}}, "bad":{"x-mcp-header":"a b"}}}`))
	args := jsonval.MustParse(`{"n":4.2e1,"on":null,"deep":{"s":"x"},"list":["y"],"bad":"z"}`)
	made := params.Headers(http.Header{"Mcp-Param-On": {"stale"}, "Mcp-Param-Other": {"kept"}, "Cookie": {"c"}}, args)
	if got, want := fmt.Sprint(made), "map[Mcp-Param-N:[42] Mcp-Param-Other:[kept] Mcp-Param-S:[x]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, test := range []struct {
		header string
		values []string
		agrees bool
	}{
		{"N", []string{"42.0"}, true}, {"N", []string{"042"}, false}, {"N", []string{"42", "42"}, false}, {"N", nil, false},
		{"S", []string{"X"}, false}, {"On", []string{"null"}, false}, {"Other", []string{"any"}, true},
	} {
		h := made.Clone()
		h["Mcp-Param-"+test.header] = test.values
		if err := params.Check(h, args, true); (err == nil) != test.agrees {
			t.Errorf("%s %q: %v", test.header, test.values, err)
		}
	}
}
