package jsonval

import (
	"bytes"
	"errors"
	"math/big"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

func TestMayContain(t *testing.T) {
	for text, want := range map[string]bool{
		`{"a": ["x key: y"]}`: true, `["k\u0065y\u003A"]`: true, `{"a": "\u003ckey\u003e\n"}`: false, `"key"`: false,
	} {
		parsed := MustParse(text)
		if parsed.MayContain("key:") != want || NewArray(NewString("a"), parsed).MayContain("key:") != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for input, want := range map[string]string{
		``:                      "JSON that ends too early",
		`{"a":`:                 "JSON that ends too early",
		`{} {}`:                 "data after the JSON value at byte 3",
		`1 x`:                   "data after the JSON value at byte 2",
		`{"a":1,"a":1}`:         "a duplicate key",
		`{"a":1,"\u0061":2}`:    "a duplicate key",
		"\"\xff\"":              "not UTF-8",
		`"\ud83d"`:              "invalid JSON",
		`{"hunter2":hunter2}`:   "invalid JSON",
		`[1,]`:                  "invalid JSON",
		`[01]`:                  "invalid JSON",
		"\"a\nb\"":              "invalid JSON",
		"\xef\xbb\xbf{}":        "invalid JSON",
		strings.Repeat("[", 65): "more than 64 deep",
	} {
		_, err := Parse([]byte(input), Limits{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q) = %v, want %q and none of the input", input, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const input = `[[1,2],3]`
	for limits, ok := range map[Limits]bool{{Depth: 2, Nodes: 5}: true, {Depth: 1}: false, {Nodes: 4}: false} {
		if _, err := Parse([]byte(input), limits); (err == nil) != ok || !ok && !errors.Is(err, ErrLimit) {
			t.Errorf("%+v: %v", limits, err)
		}
	}
}

func TestLoneSurrogates(t *testing.T) {
	v, err := Parse([]byte(`"a\ud83d"`), Limits{LoneSurrogates: true})
	if err != nil || v.Text() != "a\ufffd" || v.String() != `"a\ud83d"` {
		t.Errorf("got %q written as %s, %v", v.Text(), v, err)
	}
	if _, err := Parse([]byte("\"\xff\""), Limits{LoneSurrogates: true}); err == nil {
		t.Error("bad UTF-8 passed with the surrogates")
	}
}

func TestEditsKeepTheOtherBytes(t *testing.T) {
	const input = `{"z": 9007199254740993, "a": {"k" : "\u0041", "s": "x"}, "l": [ 1.50 ]}`
	v := MustParse(input)
	upper := func(key, text string) string {
		if key == "s" {
			return strings.ToUpper(text)
		}
		return text
	}
	for _, c := range []struct {
		got  *Value
		want string
	}{
		{v.With("missing", nil), input},
		{v.With("a", nil), `{"z":9007199254740993,"l":[ 1.50 ]}`},
		{v.WithPath(NewInt(1), "a", "s"), `{"z":9007199254740993,"a":{"k":"\u0041","s":1},"l":[ 1.50 ]}`},
		{v.Get("missing").WithPath(NewBool(true), "b", "c"), `{"b":{"c":true}}`},
		{v.MapStrings(upper), `{"z":9007199254740993,"a":{"k":"\u0041","s":"X"},"l":[ 1.50 ]}`},
		{NewArray(nil, NewNull(), NewObject(Field("gone", nil), Field("q", NewString(`"`)))), `[null,{"q":"\""}]`},
		{v, input},
	} {
		if c.got.String() != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

// Digests and history keys depend on this encoding.
func TestCanonical(t *testing.T) {
	for input, want := range map[string]string{
		`{ "b":1, "a":[ true , null ], "B":{} }`: `{"B":{},"a":[true,null],"b":1}`,
		`"\u0041\/\u00e9\n\u001f<"`:              `"A/é\n\u001f<"`,
		`[1.0, 10e-1, -0, 0.0e9, 1E2, 0.00120]`:  `[1,1,0,0,100,0.0012]`,
		`[9007199254740993, 1e41, -1.5e-50]`:     `[9007199254740993,1e41,-15e-51]`,
		`[1e999999999, 1e99999999999999999999 ]`: `[1e999999999,1e99999999999999999999]`,
	} {
		if got := string(MustParse(input).Canonical()); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

// tokens lists a value as jsontext would: each key, scalar and bracket with its kind.
func tokens(list []string, v *Value) []string {
	switch v.Kind() {
	case String:
		return append(list, `"`+v.BorrowLiteral(new([]byte)))
	case Object, Array:
		raw := v.String()
		list = append(list, raw[:1])
		for _, m := range v.Children() {
			if v.Kind() == Object {
				list = append(list, `"`+m.Key)
			}
			list = tokens(list, m.Value)
		}
		return append(list, raw[len(raw)-1:])
	}
	return append(list, v.Literal())
}

func checkParse(t *testing.T, data []byte, lone bool) {
	v, err := Parse(data, Limits{Depth: 10_000, LoneSurrogates: lone})
	option := jsontext.AllowInvalidUTF8(lone)
	if valid := utf8.Valid(data) && jsontext.Value(data).IsValid(option); valid != (err == nil) {
		t.Fatalf("%q: %v, but jsontext says that its validity is %v", data, err, valid)
	}
	if err != nil {
		return
	}
	var want []string
	for d := jsontext.NewDecoder(bytes.NewReader(data), option); d.PeekKind() != 0; {
		if token, _ := d.ReadToken(); token.Kind() == '"' {
			want = append(want, `"`+token.String())
		} else {
			want = append(want, token.String())
		}
	}
	if got := tokens(nil, v); !slices.Equal(got, want) {
		t.Fatalf("%q reads as %q, want %q", data, got, want)
	}
	if v.String() != strings.Trim(string(data), " \t\r\n") {
		t.Fatalf("%q is written back as %q", data, v)
	}
	if again, err := Parse(v.Canonical(), Limits{Depth: 10_000}); err != nil || !again.Equal(v) {
		t.Fatalf("the canonical form %q reads as %v, %v", v.Canonical(), again, err)
	}
}

var seeds = []string{
	`["` + strings.Repeat(`\n\t\\\"é<\u003c`, 5) + strings.Repeat("plain ", 23) + strings.Repeat(`\\`, 35) + `", "` +
		strings.Repeat("x", 130) + `"]`,
	`{"a":[1,-2.5e+3,"\u00e9é\n\"\\\/\b\f\r\t",null], "b":{"c":true,"d":false}}`, ` [ ] `,
	`"\ud83d\ude00 \ud83d\u0041 \ude00 and a longer tail"`, `-0.0e-0`,
	`{"a":0,"b":0,"c":0,"d":0,"e":0,"f":0,"g":0,"h":0,"i":0,"j":0,"k":0,"l":0,"m":0,"n":0,"o":0,"p":0,"q":0,"r":0,"s":0}`,
}

func FuzzParse(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	f.Fuzz(checkParse)
}

func TestParseAgreesWithJSONTextOnOneByteEdits(t *testing.T) {
	for _, seed := range seeds {
		for i := range len(seed) {
			edits := []string{seed[:i], seed[:i] + seed[i+1:]}
			for _, c := range []byte("\"\\,:{}[]01aeqrud.-+ \x00\x1f\x7f\x80\xa2\xdc") {
				edits = append(edits, seed[:i]+string([]byte{c})+seed[i:], seed[:i]+string([]byte{c})+seed[i+1:])
			}
			for _, edit := range edits {
				checkParse(t, []byte(edit), true)
				checkParse(t, []byte(edit), false)
			}
		}
	}
}

func FuzzDecimal(f *testing.F) {
	for _, pair := range [][2]string{
		{"9007199254740993", "9007199254740992"}, {"-1.5", "-15e-1"}, {"0", "-0.001"}, {"99", "1e2"}, {"0.12", "0.2"},
	} {
		f.Add(pair[0], pair[1])
	}
	read := func(t *testing.T, s string) (Decimal, *big.Rat) {
		d, isNumber := ParseDecimal(s)
		got, small := d.Rat()
		if !isNumber || !small || d.Sign() == 0 && len(s) > 8 {
			t.Skip()
		}
		want, _ := new(big.Rat).SetString(s)
		if want == nil || got.Cmp(want) != 0 {
			t.Fatalf("%s reads as %s", s, got)
		}
		return d, want
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		x, exactX := read(t, a)
		y, exactY := read(t, b)
		if x.Cmp(y) != exactX.Cmp(exactY) {
			t.Fatalf("%s against %s gives %d", a, b, x.Cmp(y))
		}
	})
}

func TestDecimalTakesOnlyJSONNumbers(t *testing.T) {
	for _, s := range []string{
		"", "-", "+1", "01", ".5", "1.", "1e", "1e+", "0x10", " 1", "1 ", "1_0", "NaN", "1f2", "1e99999999999",
	} {
		if _, ok := ParseDecimal(s); ok {
			t.Errorf("%q was read as a number", s)
		}
	}
}

// The densest texts that there are.
func TestAParsedValueCostsAtMostTwelveTimesItsText(t *testing.T) {
	for _, unit := range []string{`0`, `[[[[]]]]`, `{"":0}`, `""`, `"\n"`} {
		text := "[" + strings.Repeat(unit+",", 50_000) + "0]"
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		v := MustParse(text)
		for _, m := range v.Children() {
			m.Value.Text()
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		live := int(after.HeapAlloc) - int(before.HeapAlloc)
		if footprint := v.Footprint(); footprint > 12*len(text)+24 || live > footprint*11/10 {
			t.Errorf("%s: %d bytes of text have a footprint of %d, and keep %d", unit, len(text), footprint, live)
		}
	}
}

func TestWritingInPiecesGivesTheSameBytes(t *testing.T) {
	long := MustParse(`{"z":"` + strings.Repeat(`ab\n`, 100_000) + `","a":[` + strings.Repeat("1e9, ", 90_000) + `0]}`)
	for _, v := range []*Value{nil, long, long.With("id", NewInt(1)), NewArray(long, NewString(long.String()))} {
		var written, canonical bytes.Buffer
		n, err := v.WriteTo(&written)
		if err != nil || written.String() != v.String() || int(n) != written.Len() || v.Size() != written.Len() {
			t.Errorf("wrote %d bytes of %d, and its size is %d: %v", n, len(v.String()), v.Size(), err)
		}
		if err := v.WriteCanonical(&canonical); err != nil || !bytes.Equal(canonical.Bytes(), v.Canonical()) {
			t.Errorf("wrote %d canonical bytes of %d: %v", canonical.Len(), len(v.Canonical()), err)
		}
	}
}

func TestEveryByteIsClassifiedAtEveryOffset(t *testing.T) {
	for c := range 256 {
		for offset := range 2 * blockSize {
			block := [2 * blockSize]byte(bytes.Repeat([]byte("a\xff"), blockSize))
			block[offset] = byte(c)
			var want uint64
			if c == '"' || c == '\\' || c < ' ' {
				want = 1 << offset
			}
			if got, portable := specialsIn(&block), portableSpecialsIn(&block); got != want || portable != want {
				t.Fatalf("%#x at %d gives %b, and portably %b", c, offset, got, portable)
			}
		}
	}
}
