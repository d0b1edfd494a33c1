package toolschema

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestCoerce(t *testing.T) {
	const (
		integer, text = `{"type":"integer"}`, `{"type":"string"}`
		pair          = `{"properties":{"x":` + integer + `,"y":` + text + `}}`
		swapped       = `{"properties":{"x":` + text + `,"y":` + integer + `}}`
		deep          = `{"type":"array","items":{"$ref":"#/properties/a"}}`
	)
	// Each schema is that of the optional argument a. A want of "" says that the call stays invalid.
	for _, c := range []struct{ schema, sent, want string }{
		{integer, `"5"`, `{"a":5}`},
		{integer, `"9007199254740993"`, `{"a":9007199254740993}`},
		{`{"type":"number"}`, `"-1.50e3"`, `{"a":-1.50e3}`},
		{integer, `"1.5"`, ``}, {integer, `"05"`, ``}, {integer, `"+5"`, ``}, {integer, `" 5"`, ``}, {integer, `"5\n"`, ``},
		{integer, `"0x5"`, ``}, {integer, `"1,000"`, ``}, {integer, `"1 2"`, ``}, {integer, `""`, ``}, {integer, `"NaN"`, ``},
		{integer, `"1e999999"`, ``}, {integer, `"\"5\""`, ``}, {integer, `"null"`, ``}, {integer, `true`, ``},
		{`{"type":"boolean"}`, `"false"`, `{"a":false}`},
		{`{"type":"boolean"}`, `"True"`, ``}, {`{"type":"boolean"}`, `"1"`, ``},
		{text, `5`, ``},
		{`{"enum":[1,2]}`, `"2"`, `{"a":2}`},
		{`{"type":"int"}`, `"5"`, `{"a":5}`},

		{`{"type":"array","items":` + integer + `}`, `" [\"1\",\n2]\n"`, `{"a":[1,2]}`},
		{`{"type":"array"}`, `"x"`, ``}, {`{"type":"array"}`, `"[1,]"`, ``}, {`{"type":"array"}`, `"{}"`, ``},
		{`{"type":"object"}`, `"{\"x\":1,\"x\":2}"`, ``},
		{`{"prefixItems":[` + text + `],"items":` + integer + `}`, `["1","2"]`, `{"a":["1",2]}`},
		{`{"patternProperties":{"^s":` + text + `},"additionalProperties":` + integer + `}`, `{"s":"1","n":"2"}`,
			`{"a":{"s":"1","n":2}}`},
		{deep, `"[[[]]]"`, `{"a":[[[]]]}`},
		{deep, `"` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `"`, ``},

		{integer, `null`, `{}`},
		{pair, `{"x":null,"y":"1"}`, `{"a":{"y":"1"}}`},
		{`{"required":["x"],"allOf":[` + pair + `]}`, `{"x":null}`, ``},
		{`{"items":` + integer + `}`, `[null]`, ``},
		{`{"additionalProperties":` + integer + `}`, `{"x":null}`, ``},
		{`{"properties":{"x":` + integer + `,"y":{"type":["integer","null"]}}}`, `{"x":"1","y":null}`,
			`{"a":{"x":1,"y":null}}`},

		{`{"type":["integer","string"]}`, `"5"`, `{"a":"5"}`},
		{`{"anyOf":[{"enum":["auto"]},` + integer + `]}`, `"5"`, `{"a":5}`},
		{`{"anyOf":[{"type":"null"},{"type":"object","allOf":[` + pair + `]}]}`, `"{\"x\":\"1\"}"`, `{"a":{"x":1}}`},
		{`{"anyOf":[` + pair + `,` + swapped + `]}`, `{"x":"1","y":"z"}`, `{"a":{"x":1,"y":"z"}}`},
		{`{"anyOf":[` + pair + `,` + swapped + `]}`, `{"x":"1","y":"2"}`, ``},
		{`{"anyOf":[` + pair + `,{"properties":{"x":{"type":"number"}}}]}`, `{"x":"1"}`, `{"a":{"x":1}}`},
		{`{"if":{"required":["z"]},"then":` + pair + `,"else":` + swapped + `}`, `{"x":"1","y":"2"}`,
			`{"a":{"x":"1","y":2}}`},
		{`{"dependentSchemas":{"y":` + pair + `}}`, `{"x":"1","y":"2"}`, `{"a":{"x":1,"y":"2"}}`},
	} {
		s, sent := mustCompile(t, `{"properties":{"a":`+c.schema+`}}`), jsonval.MustParse(`{"a":`+c.sent+`}`)
		got, err := s.Coerce(sent)
		if c.want == "" && err == nil || c.want != "" && (err != nil || got.String() != c.want) {
			t.Errorf("%s on %.80s: got %.80s, %v; want %s", c.schema, c.sent, got, err, c.want)
		}
	}
}

func TestCoerceSaysWhatItDidAndWhatIsStillWrong(t *testing.T) {
	s := mustCompile(t, `{"properties":{"n":{"type":"integer","maximum":9},"o":{"type":"string"},"list":{"type":"array"}},
		"additionalProperties":{"type":"boolean"}}`)
	sent := jsonval.MustParse(`{"o":null,"n":"5","hunter2":"true","list":"[\n1]"}`)
	converted, _ := s.Coerce(sent)
	want := []string{"$.o: null left out", "$.n: string to number", "$.*: string to boolean", "$.list: string to array"}
	if got := s.Conversions(sent, converted); !slices.Equal(got, want) || strings.Contains(converted.String(), "\n") {
		t.Errorf("%s: %q", converted, got)
	}
	if _, err := s.Coerce(jsonval.MustParse(`{"n":"10"}`)); message(err) != "$.n must be at most 9" {
		t.Error(err)
	}
	if _, err := mustCompile(t, `{"type":"object"}`).Coerce(jsonval.NewString(`{}`)); err == nil {
		t.Error("the arguments as a whole were converted")
	}
}

func TestCoerceStaysWithinItsBudget(t *testing.T) {
	s := mustCompile(t, `{"properties":{"a":{"$ref":"#/$defs/t"}},"$defs":{"t":{"type":"array",
		"allOf":[{"items":{"$ref":"#/$defs/t"}},{"items":{"$ref":"#/$defs/t"}}]}}}`)
	sent := jsonval.MustParse(`{"a":"` + strings.Repeat("[", 60) + strings.Repeat("]", 60) + `"}`)
	if got, err := s.Coerce(sent); got != sent || err == nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCoerceMakesNoMoreValuesThanAMessageMayHave(t *testing.T) {
	s, text := mustCompile(t, `{"additionalProperties":{"type":"array"}}`), `"[[`+strings.Repeat("1,", 600_000)+`1]]"`
	sent := jsonval.MustParse(`{"a":` + text + `,"b":` + text + `}`)
	if got, err := s.Coerce(sent); got != sent || err == nil {
		t.Errorf("two lists: %v", err)
	}
	if _, err := s.Coerce(sent.With("b", nil)); err != nil {
		t.Errorf("one list: %v", err)
	}
}

// loosen sends some of the values below v as text, and adds some nulls.
func (s source) loosen(v *jsonval.Value) *jsonval.Value {
	if v.Kind() == jsonval.Object && v.Get("a") == nil && s.IntN(3) == 0 {
		v = v.With("a", jsonval.NewNull())
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		if m.Value = s.loosen(m.Value); m.Value.Kind() != jsonval.String && s.IntN(3) == 0 {
			m.Value = jsonval.NewString(m.Value.String())
		}
		return m
	})
}

// isConversion reports whether `after` differs from `before` only by parsed text and dropped nulls.
func isConversion(before, after *jsonval.Value) bool {
	if before.Kind() == jsonval.String && after.Kind() != jsonval.String {
		before, _ = jsonval.ParseString(before.Text(), jsonval.Limits{})
	}
	if before.Kind() != after.Kind() || before.Len() == 0 {
		return before.Equal(after)
	}
	for i, m := range before.Children() {
		now := after.Get(m.Key)
		if before.Kind() == jsonval.Array {
			now = after.At(i)
		}
		if isDropped := now == nil && m.Key != "" && m.Value.Kind() == jsonval.Null; !isDropped && !isConversion(m.Value, now) {
			return false
		}
	}
	return after.Len() <= before.Len()
}

func TestCoerceOnlyConvertsWhatIsRefused(t *testing.T) {
	converted := 0
	for seed := range 500 {
		s := newSource(seed)
		text := s.toolSchema().valid
		schema := mustCompile(t, text)
		for range 40 {
			sent := s.loosen(jsonval.MustParse(s.object(3)))
			got, err := schema.Coerce(sent)
			again, _ := schema.Coerce(sent)
			switch {
			case schema.Validate(sent) == nil && got != sent, (err == nil) != (schema.Validate(got) == nil),
				!isConversion(sent, got), !got.Equal(again):
				t.Fatalf("%s makes %s of %s: %v", text, got, sent, err)
			case err == nil && got != sent:
				converted++
			}
		}
	}
	if converted < 200 {
		t.Errorf("only %d calls were converted", converted)
	}
}
