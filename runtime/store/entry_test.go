package store

import (
	"reflect"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestABodyIsTheJSONOfEveryField(t *testing.T) {
	e := Event{Time: epoch, CostCents: must(lang.ParseAmount("0.25")), Args: jsonval.MustParse(`{"n":9007199254740993}`)}
	for field, v := range reflect.ValueOf(&e).Elem().Fields() {
		switch v.Kind() {
		case reflect.String:
			v.SetString(field.Name + " \"é\"\n")
		case reflect.Slice:
			v.Set(reflect.ValueOf([]string{field.Name, `\`}))
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Int:
			v.SetInt(7)
		}
		if v.IsZero() {
			t.Fatalf("the test does not fill %s", field.Name)
		}
	}
	e.ID = ""
	want, entry := jsonval.MustParse(encode(e)), e.Entry()
	if !jsonval.MustParse(entry.body).Equal(want) {
		t.Errorf("body = %s\nwant   %s", entry.body, want)
	}
	e.Args, e.Signals, e.Changed, e.Length = nil, nil, nil, 0
	if encode(entry.gist) != encode(e) {
		t.Errorf("gist = %s", encode(entry.gist))
	}
}

func FuzzAnyNameComesBackClean(f *testing.F) {
	f.Add("a\x00\xff\"\u2028")
	f.Fuzz(func(t *testing.T, text string) {
		if e := must(row{1, Event{Tool: text}.Entry()}.event()); e.Tool != clean(text, maxName) {
			t.Errorf("%q came back as %q", text, e.Tool)
		}
	})
}
