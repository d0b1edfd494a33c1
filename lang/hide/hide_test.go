package hide_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func apply(t *testing.T, paths string, message *jsonval.Value, source hide.Source) hide.Result {
	t.Helper()
	var fields []hide.Field
	for path := range strings.FieldsSeq(paths) {
		field, err := hide.ParseField(path)
		if err != nil {
			t.Fatal(err)
		}
		fields = append(fields, field)
	}
	return hide.Apply(message, fields, source)
}

func quote(text string) string { return jsonval.NewString(text).String() }

// sides expands a template, in which «x» is a value to hide, to the text before and after hiding.
func sides(template string) (before, after string) {
	for i, part := range strings.Split(strings.ReplaceAll(template, "»", "«"), "«") {
		before += part
		if i%2 == 1 {
			part = quote(hide.Marker)
		}
		after += part
	}
	return before, after
}

func TestOnlyTheFieldsChangeInAText(t *testing.T) {
	for _, c := range []struct{ paths, template string }{
		{"$..dob", "{\r\n  \"name\" : \"\\u0041nn\",\n  \"dob\" : «\"1990\"» ,\n  \"n\": 1.50e3\n}\n"},
		{"$..dob", `[{"dob": «19900101»}, {"dob": «{"y": 1990}»}, {"dob": «[1]»}, {"dob": «null»}, {"dobs": "dob"}]`},
		{"$.dob", `{"DOB": «1», "d\u006fb": «2», "dob": «3», "dob": «4», "a": {"dob": 5}, "b": NaN}`},
		{"$.rows[*].phone", `{"phone": 1, "rows": [{"phone": «2», "a": {"phone": 3}}]}`},
		{"$.rows.phone", `[{"rows": [{"phone": «2»}]}]`},
		{"$.rows[1]", `{"rows": [1, «2», 3]}`},
		{"$.a.*", `{"a": {"b": «1», "c": «{}»}, "d": 1}`},
		{"$.a..*", `{"a": {"b": «1», "c": [«true»]}, "d": 1}`},
		{"$[*].dob", "\ufeff{\"dob\": «1»}\n{\"dob\": «2»}{\"dob\": «3»}"},
		{"$.dob", `{"result": [{"dob": «1»}]}`},
		{"$..dob", ``},
		{"$..dob", `42`},
		{"$..dob", "Wall time: 0.0028 seconds\nOutput:\n{\"dob\":«1»}"},
		{"$..dob", "Script completed\nWall time 0.0 seconds\nOutput:\n"},
		{"$..dob", "<untrusted_context>\nOutput: {\"dob\": «1»}\nProcess Group PGID: 15152\n</untrusted_context>"},
		{"$..dob", "[Resource from my-files at crm://a] {\"dob\": «3»}"},
		{"$..dob", "{\"dob\": «1»}\n<shellId: 0 completed with exit code 0>"},
	} {
		before, after := sides(c.template)
		for _, wrap := range []string{"", "%s", `{"note": %s}`} {
			before, after := before, after
			if wrap != "" {
				before, after = fmt.Sprintf(wrap, quote(before)), fmt.Sprintf(wrap, quote(after))
			}
			got := apply(t, c.paths, jsonval.NewString(before), hide.Source{})
			if got.Value.Text() != after || got.NotJSON || (got.Hidden != nil) != (before != after) {
				t.Errorf("%s in %s:\n got %+v\nwant %s", c.paths, before, got, quote(after))
			}
			if again := apply(t, c.paths, got.Value, hide.Source{}); again.Value != got.Value || again.Hidden != nil {
				t.Errorf("%s is hidden twice in %s", c.paths, got.Value)
			}
		}
	}
}

// A protocol's own members are kept, even by a policy that hides members of their names.
func TestMessages(t *testing.T) {
	const paths = "$.dob $..id $..type $..text $..uri $..content $..code $..message $..status $..taskId $..progress"
	record, hidden := sides(`{"dob": «1», "age": 2}`)
	for _, template := range []string{
		`{"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": TEXT}], "structuredContent": DATA}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"content": [], "StructuredContent": DATA, "_meta": DATA, "dob": «1»}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "resource", "resource": {"uri": "a:b", "text": TEXT}}]}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"contents": [{"uri": "a:b", "text": TEXT}, {"uri": "a:c", "blob": BLOB}]}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"messages": [{"role": "user", "content": {"type": "text", "text": TEXT}}]}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"isError": true, "content": [{"type": "text", "text": PROSE}]}}`,
		`{"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": PROSE, "data": DATA}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"task": {"taskId": "a", "status": "working", "statusMessage": PROSE}}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"taskId": "a", "status": "completed", "result": {"structuredContent": DATA}}}`,
		`{"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": 1, "message": PROSE}}`,
		`{"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": DATA}}`,
		`{"jsonrpc": "2.0", "id": 1, "method": "elicitation/create", "params": {"message": PROSE,
			"requestedSchema": {"type": "object", "properties": {"dob": {"type": "string"}}}}}`,
		`{"content": [{"type": "text", "text": TEXT}], "structuredContent": {"id": «1», "content": «[]»}}`,
		`[{"type": "input_text", "text": TEXT}]`,
		`{"llmContent": [{"text": TEXT}]}`,
		`{"llmContent": PROSE, "error": {}}`,
		`[{"type": «"file"», "dob": «1»}]`,
		`DATA`,
	} {
		fill := func(template, record string) *jsonval.Value {
			return jsonval.MustParse(strings.NewReplacer("DATA", record, "TEXT", quote(record),
				"PROSE", quote(`"row" [x] `+record+" failed"), "BLOB", quote(base64.StdEncoding.EncodeToString([]byte(record))),
			).Replace(template))
		}
		before, after := sides(template)
		got := apply(t, paths, fill(before, record), hide.Source{})
		if !got.Value.Equal(fill(after, hidden)) || got.NotJSON {
			t.Errorf("%s\n got %+v", template, got)
		}
	}
}

func TestWhatIsNotJSON(t *testing.T) {
	for _, message := range []string{
		`"name,dob\nAnn,1990"`,
		quote(`Found 1: {"dob": 1}`),
		quote(`{"dob": 1} and Ann, born 1990`),
		quote(`{"dob": 1, "na`),
		quote(quote("Ann, born 1990")),
		`"1990-01-01"`,
		quote(strings.Repeat("[", 100) + strings.Repeat("]", 100)),
		quote(`{"type": "resource", "resource": {"uri": "a:b", "text": "Ann, born 1990"}}`),
		`{"content": [{"type": "text", "text": "Ann, born 1990"}], "structuredContent": {"dob": 1990}}`,
		`{"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]}`,
		`{"contents": [{"uri": "a:b", "blob": "/w=="}]}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "TEXT": "Ann, born 1990"}]}}`,
		`{"jsonrpc": "2.0", "method": "notifications/tasks", "params": {"result": {"content": ["Ann, born 1990"]}}}`,
		`{"stdout": "Ann, born 1990", "interrupted": false}`,
		`{"type": "text", "file": {"content": "Ann, born 1990"}}`,
	} {
		if !apply(t, "$..dob", jsonval.MustParse(message), hide.Source{Wrapped: true}).NotJSON {
			t.Errorf("%s passes for JSON", message)
		}
		if apply(t, "$..dob", jsonval.MustParse(message), hide.Source{Wrapped: true, Failed: true}).NotJSON {
			t.Errorf("%s must be JSON even as an error", message)
		}
	}
}

func TestATextThatMayHoldAFieldIsReplacedWhole(t *testing.T) {
	deep := `{"dob": 1990}`
	for range 10 {
		deep = `[` + quote(deep) + `]`
	}
	for _, text := range []string{
		`cannot save {"dob": 1990, "na…`, `cannot save {'DOB' : 1990}`, `{"a": "{\"dob\": 1990`, `[{"dob": 1990}, {"na`, deep,
		strings.Repeat("[", 100) + `{"dob": 1990}`, `{ name: 'Ann', dob: 1990 }`, `bad Contact(name='Ann', dob=1990)`,
		`{Name:Ann DOB:1990}`, `{"dob"=>1990}`, `{"d\u006fb": 1990,`,
		`…, "rows": [{"phone": 1990}]}`, `{"a": undefined, "rows": [{"phone": 1990}, {"na`,
		"{\"dob\"\n: 1990",
	} {
		got := apply(t, "$..dob $.rows[*].phone", jsonval.NewString(text), hide.Source{Failed: true})
		if strings.Contains(got.Value.Text(), "1990") || got.Hidden == nil {
			t.Errorf("%.60s gives %+v", text, got)
		}
	}
}

func TestATextThatOnlyMentionsAFieldIsKept(t *testing.T) {
	for _, text := range []string{"invalid dob: no date (400)", "(see https://crm.example/?dob=1)", "{adob: 1} (dob)"} {
		if got := apply(t, "$..dob", jsonval.NewString(text), hide.Source{Failed: true}); got.Hidden != nil {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

// A hook cannot tell an agent's report from a record that a tool with a plain name has returned.
func TestARecordThatMayBeAReport(t *testing.T) {
	for _, template := range []string{
		`{"name": "Ann", "dob": «1990», "code": «7», "file": «"a.pdf"»}`,
		`{"result": {"dob": «1990»}}`,
		`{"type": "text", "code": 200, "codeText": "OK", "result": "{}", "numLines": 1}`,
	} {
		before, after := sides(template)
		got := apply(t, "$..dob $..code $..file $..type $..numLines", jsonval.MustParse(before), hide.Source{Wrapped: true})
		if !got.Value.Equal(jsonval.MustParse(after)) || got.NotJSON {
			t.Errorf("%s gives %+v", before, got)
		}
	}
}

func TestAScriptMayMoveAResult(t *testing.T) {
	before, after := sides(`{"a": [{"rows": [{"phone": «1»}]}], "b": 1}`)
	got := apply(t, "$.rows[*].phone", jsonval.NewString(before), hide.Source{Rearranged: true})
	if got.Value.Text() != after {
		t.Errorf("got %+v", got)
	}
	prose := jsonval.NewString(`{"a": {"content": [{"type": "text", "text": "Ann, 555"}]}}`)
	if !apply(t, "$..phone", prose, hide.Source{Rearranged: true}).NotJSON {
		t.Error("a result that is not JSON passes inside a script's object")
	}
}

// However a record is nested and encoded, and wherever the text is cut, the field's value is not delivered.
func TestNoEncodingKeepsAField(t *testing.T) {
	r := rand.New(rand.NewPCG(testenv.Seed(), 0))
	for range 3000 {
		text := `{"kept": "KEPT", "` + []string{"dob", "DOB", "Dob"}[r.IntN(3)] + `": ["SECRET"]}`
		for range r.IntN(6) {
			text = []string{
				"[1, " + text + "]", `{"a": ` + text + `}`, `{"a": ` + quote(text) + `}`, `{"a": 1, "a": ` + text + `}`,
				`{"b": ` + quote("see: "+text+" [1]") + `}`, `{"structuredContent": ` + text + `}`,
			}[r.IntN(6)]
		}
		source := hide.Source{Rearranged: r.IntN(2) == 0}
		whole := apply(t, "$..dob", jsonval.NewString(text), source)
		if got := whole.Value.Text(); whole.NotJSON || strings.Contains(got, "SECRET") || !strings.Contains(got, "KEPT") {
			t.Fatalf("%s gives %+v", text, whole)
		}
		source.Failed, text = true, text[:r.IntN(len(text))]
		if cut := apply(t, "$..dob", jsonval.NewString(text), source); strings.Contains(cut.Value.Text(), "SECRET") {
			t.Fatalf("%s gives %+v", text, cut)
		}
	}
}
