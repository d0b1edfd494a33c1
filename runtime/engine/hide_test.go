package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const contact = `{"dob": 1990, "phone": 555, "mail": "ann@corp.example"}`

// delivered describes an inspection by its outcomes, its signals, and the values of the contact that are left.
func delivered(in engine.Inspection) string {
	var left []string
	for _, value := range []string{"1990", "555", "ann@"} {
		if strings.Contains(in.Value.String(), value) {
			left = append(left, value)
		}
	}
	return fmt.Sprint(in.Outcome, "/", in.Would, " ", in.Signals, " ", left)
}

func TestWhichEntriesHide(t *testing.T) {
	const (
		dob   = "output: {hide: [{tool: crm.get, fields: $..dob}]}"
		phone = "output: {hide: [{tool: crm.*, fields: $.phone}]}"
	)
	for policies, want := range map[string]string{
		"{p: {" + dob + "}}": "redacted/ [hidden:$..dob] [555 ann@]",
		"{p: {output: {hide: [{tool: crm.list, fields: $..dob}]}}}": "clean/ [] [1990 555 ann@]",
		"{p: {output: {hide: [{tool: get, fields: $..born}]}}}":     "clean/ [] [1990 555 ann@]",
		"{p: {output: {hide: [{tool: get, fields: $..dob, detectors: email}], " +
			"except: [{tool: get, detectors: email, reason: r}]}}}": "redacted/ [email hidden:$..dob] [555]",
		"{p: {shadow: true, " + dob + "}}":                                  "clean/redacted [hidden:$..dob] [1990 555 ann@]",
		"{b: {" + dob + "}, p: {default: true, extends: b, " + phone + "}}": "redacted/ [hidden:$..dob hidden:$.phone] [ann@]",
		"{b: {" + dob + "}, p: {default: true, extends: b, shadow: true, " + phone + "}}": "redacted/ " +
			"[hidden:$..dob hidden:$.phone] [555 ann@]",
	} {
		e, call := load(t, "policies: "+policies, engine.Options{}), lang.Call{Tool: "crm.get"}
		if got := delivered(e.Inspect(call, fileResult(contact))); got != want {
			t.Errorf("%s\n got %s\nwant %s", policies, got, want)
		}
	}
}

func TestAResultThatIsNotJSON(t *testing.T) {
	for policy, want := range map[string]string{
		"output: {hide: [{tool: t, fields: $..dob}]}":               "blocked/ [not_json] []",
		"output: {hide: [{tool: t, fields: $..dob}]}, shadow: true": "clean/blocked [not_json] [1990 ann@]",
		"output: {hide: [{tool: t, detectors: email}]}":             "redacted/ [email] [1990]",
	} {
		e := load(t, "policies: {p: {"+policy+"}}", engine.Options{})
		if got := delivered(e.Inspect(lang.Call{Tool: "t"}, fileResult("ann@corp.example, born 1990"))); got != want {
			t.Errorf("%s\n got %s\nwant %s", policy, got, want)
		}
	}
}

func TestHidingLiftsNoBlock(t *testing.T) {
	secret := "x7Kq" + "92mfLp0Zr4Tb"
	record := fmt.Sprintf(`{"id": 1, "password": %q}`, secret)
	result := fileResult(record).With("structuredContent", jsonval.MustParse(record))
	for except, want := range map[string]lang.OutputOutcome{
		"[]": lang.Blocked, "[{tool: t, detectors: sensitive_key, reason: it is hidden}]": lang.Redacted,
	} {
		e := load(t, "policies: {p: {output: {except: "+except+", hide: [{tool: t, fields: $..password}]}}}", engine.Options{})
		if in := e.Inspect(lang.Call{Tool: "t"}, result); in.Outcome != want || strings.Contains(in.Value.String(), secret) {
			t.Errorf("with the exceptions %s: %+v, want %s", except, in, want)
		}
	}
}

func TestHidingFollowsEveryToolThatAResultMayComeFrom(t *testing.T) {
	e := load(t, "policies: {p: {output: {hide: [{tool: my-crm.get-one, fields: $.dob}]}}}", engine.Options{})
	script := func(source string) lang.Call {
		args := jsonval.NewObject(jsonval.TextField("input", source))
		return lang.Call{Tool: "exec", Surface: lang.SurfaceResponse, Args: args}
	}
	respelled := e.Resolve(lang.Call{}, lang.Spelling{Agent: lang.Codex, Name: "mcp__my_crm__get_one"})
	lost := lang.Call{Tool: lang.UnknownTool, Surface: lang.SurfaceResponse}
	wrapped := fileResult(`{"a": ` + contact + `}`)
	rpc := func(members string) *jsonval.Value { return jsonval.MustParse(`{"jsonrpc": "2.0", ` + members + `}`) }
	log := rpc(`"method": "notifications/message", "params": {"data": ` + contact + `}`)
	for name, c := range map[string]struct {
		call    lang.Call
		message *jsonval.Value
		want    lang.OutputOutcome
	}{
		"a name with no hyphens": {respelled, fileResult(contact), lang.Redacted},
		"a script that calls it": {script("text({a: await tools.mcp__my_crm__get_one({})})"), wrapped, lang.Redacted},
		"a script that does not": {script("text(await tools.exec_command({cmd: 'ls'}))"), fileResult("a.txt"), lang.Clean},
		"a script that loads":    {script("text(load('a'))"), wrapped, lang.Redacted},
		"a lost call":            {lost, fileResult(contact), lang.Redacted},
		"its server's log":       {lang.Call{Tool: "my-crm."}, log, lang.Redacted},
		"another server's log":   {lang.Call{Tool: "files."}, log, lang.Clean},
		"a result with no call": {lang.Call{Tool: "my-crm."}, rpc(`"id": 1, "result": {"structuredContent": {"dob": 1}}`),
			lang.Redacted},
		"its server's list": {lang.Call{Tool: "my-crm."}, rpc(`"id": 1, "result": {"dob": {}}`), lang.Clean},
	} {
		if in := e.Inspect(c.call, c.message); in.Outcome != c.want {
			t.Errorf("%s: %s, want %s", name, delivered(in), c.want)
		}
	}
}

func TestAHiddenFieldIsNotWrittenBack(t *testing.T) {
	e := load(t, `policies:
  base: {default_verdict: allow, output: {secrets: ignore, hide: [{tool: crm.get, fields: $..dob}]}}
  p: {default: true, extends: base, shadow: true}`, engine.Options{})
	s := replay.New(e)
	s.Step(lang.Step{Call: &lang.Call{Tool: "crm.get"}, Result: fileResult(contact)})
	for call, want := range map[string]lang.Verdict{
		`crm.set_contact {"record": {"dob": "[redacted:field]"}}`:              lang.Deny,
		`crm.update_contact {"record": "{\"dob\": \"[redacted:field]\"}"}`:     lang.Deny,
		`crm.update_contact {"email": "[redacted:email]"}`:                     lang.Deny,
		`db.query {"sql": "UPDATE people SET dob = '[redacted:field]'"}`:       lang.Deny,
		`Write {"file_path": "a.json", "content": "[\"[redacted:field]\"]"}`:   lang.Deny,
		`db.query {"sql": "INSERT INTO notes VALUES ('by [redacted:email]')"}`: lang.Deny,
		`db.query {"sql": "UPDATE a SET b = 1 WHERE c <> '[redacted:field]'"}`: lang.Allow,
		`crm.update_contact {"name": "Ann"}`:                                   lang.Allow,
		`crm.search {"dob": "[redacted:field]"}`:                               lang.Allow,
		`chat.send {"text": "Her birthday is [redacted:field]."}`:              lang.Allow,
	} {
		tool, args, _ := strings.Cut(call, " ")
		if got := s.Step(lang.Step{Call: &lang.Call{Tool: tool, Args: jsonval.MustParse(args)}}); got.Verdict != want {
			t.Errorf("%s: %s, want %s", call, got.Verdict, want)
		}
	}
}
