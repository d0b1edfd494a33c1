package audit

import (
	"reflect"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

func TestABodyIsTheJSONOfEveryField(t *testing.T) {
	e := Event{Time: epoch, CostCents: must.Get(lang.ParseAmount("0.25")), Args: jsonval.MustParse(`{"n":9007199254740993}`)}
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
	want, encoded := jsonval.MustParse(database.Encode(e)), e.Encode()
	if !jsonval.MustParse(encoded.body).Equal(want) {
		t.Errorf("body = %s\nwant   %s", encoded.body, want)
	}
	e.Args, e.Signals, e.Changed, e.Length = nil, nil, nil, 0
	if database.Encode(encoded.summary) != database.Encode(e) {
		t.Errorf("summary = %s", database.Encode(encoded.summary))
	}
}

func FuzzAnyNameComesBackClean(f *testing.F) {
	f.Add("a\x00\xff\"\u2028")
	f.Fuzz(func(t *testing.T, text string) {
		if e := must.Get(row{1, Event{Tool: text}.Encode()}.decode()); e.Tool != database.CleanName(text) {
			t.Errorf("%q came back as %q", text, e.Tool)
		}
	})
}
