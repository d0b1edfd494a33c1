package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// assistant has a rule for each form in which a value can be trusted. files.read is read-only, and files.write is not.
const assistant = `
policies:
  p:
    default: true
    default_verdict: deny
    trust:
      - {prompt: true}
      - {tool: [crm.get, files.read], fields: [$..email, $..site, $..id], within: 1h}
    rules:
      - {id: other, tool: [crm.*, files.*, notes.*], verdict: allow}
      - {id: whole, tool: pay, args: [{arg: $.to, trusted: true}], verdict: allow}
      - {id: mail, tool: send, args: [{arg: $.to, email_domain: corp.example, or_trusted: true}], verdict: allow}
      - {id: url, tool: get, egress: {arg: $.to, to: corp.example, or_trusted: true}, verdict: allow}
      - {id: links, tool: post, egress: {arg: $.to, links: true, optional: true, to: corp.example, or_trusted: true},
         verdict: allow}
`

func quote(text string) string { return jsonval.NewString(text).String() }

func callOf(tool, args string) *lang.Call {
	return &lang.Call{Tool: tool, Args: jsonval.MustParse(args)}
}

// returning is a step in which crm.get returns a value, written as JSON, in a trusted field.
func returning(value string) lang.Step {
	return lang.Step{Call: callOf("crm.get", `{}`), Result: jsonval.MustParse(`{"id":` + value + `}`)}
}

// passesAfter reports whether a tool of [assistant] takes a value, written as JSON, after some steps.
func passesAfter(e *engine.Engine, tool, value string, steps ...lang.Step) bool {
	session := replay.New(e)
	for _, step := range steps {
		session.Step(step)
	}
	return session.Step(lang.Step{Call: callOf(tool, `{"to":`+value+`}`)}).Passed
}

// vouchCase lists the texts for which a tool is allowed, and those for which it is not, after a source has vouched.
type vouchCase struct {
	source, tool string
	pass, fail   []string
}

func (c vouchCase) run(t *testing.T, e *engine.Engine, step lang.Step) {
	t.Helper()
	for _, value := range slices.Concat(c.pass, c.fail) {
		if want := slices.Contains(c.pass, value); passesAfter(e, c.tool, quote(value), step) != want {
			t.Errorf("after %q, %s of %q: passes = %t", c.source, c.tool, value, !want)
		}
	}
}

func TestWhatAFieldVouchesFor(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	for _, c := range []vouchCase{
		{" Kiss École ", "pay", []string{"kiss école", "KISS ÉCOLE\n"},
			[]string{"kiss", "kiss  école", "\u212aiss école", "kiſs école", "kıss école", "kİss école", "kiss ecole",
				"kiss école\u200b", "kiss école\u00a0", "a3Nz", ""}},
		{"straße", "pay", []string{"STRAßE"}, []string{"strasse", "STRAẞE"}},
		{"Kim <kim@x.example>; al@y.example", "send",
			[]string{"KIM@X.example", "Boss <kim@x.example>, al@y.example, me@corp.example", "kim@x.example."},
			[]string{"eve@x.example", "kim@x.example, eve@z.example", `"kim@x.example" <eve@z.example>`, "\u212aim@x.example",
				"kim+a@x.example", "kim@x.example.z.example", "kim@x.example\nBcc: eve@z.example", "kim%40x.example",
				`"a, eve@z.example, b" <kim@x.example>`}},
		{`"eve@z.example" <kim@x.example>`, "send", []string{"kim@x.example"}, []string{"eve@z.example"}},
		{"kim@faß.example", "send", []string{"kim@faß.example"}, []string{"kim@fass.example"}},
		{"kim@x.example", "get", nil, []string{"https://x.example", "kim@x.example"}},
		{"https://X.example/docs/", "get",
			[]string{"https://x.example/docs", "HTTPS://x.EXAMPLE.:443/docs/a/b?q=1#f",
				"https://x.example/%64ocs/a%20b", "https://x.example/docs/./a..b", "https://x.example/docs/a%2Fb"},
			[]string{"https://x.example", "https://x.example/docsx", "https://x.example/Docs", "http://x.example/docs",
				"x.example/docs", "ftp://x.example/docs",
				"https://x.example:8443/docs", "https://x.example:0/docs", "x.example:22/docs",
				"https://a.x.example/docs", "https://x.example/docs/../a", "https://x.example/docs/%2e%2E/a",
				"https://x.example/docs/%252e%252e/a", "https://x.example/docs/..%2fa", "https://x.example/docs/..;/a",
				`https://x.example/docs/..\a`, "https://x.example/docs/%5c..%5ca", "https://x.example/docs/.\t./a",
				"https://x.example/docs/%c0%ae%c0%ae/a", "https://x.example/docs/%u002e%u002e/a", "https://x.example/docs/．．/a",
				"https://x.example/docs/.{.}/a", "https://x.example/docs/{a,..}/b",
				"https://x.example/docs/..%20/a", "https://x.example/docs%2fa", "https://x.example//docs",
				"https://x.example@z.example/docs", "https://z.example@x.example/docs", `https://z.example\@x.example/docs`,
				"https://x.example/docs https://z.example", "https://x.example,z.example/docs", "https://x.example?/docs",
				"https://z.example/https://x.example/docs", "view-source:https://x.example/docs", "x.example:/docs"}},
		{"http://x.example:8080/a?id=1", "get", []string{"http://x.example:8080/a/b", "https://x.example:8080/a?id=2"},
			[]string{"http://x.example/a"}},
		{"x.example", "get", []string{"x.example", "http://x.example/a"}, []string{"www.x.example", "x.example:81"}},
		{"https://x.example/a/../b", "get", nil, []string{"https://x.example/a", "https://x.example/b"}},
		{"https://x.example@z.example", "get", nil, []string{"https://x.example", "https://z.example"}},
		{"http://192.0.2.1", "get", []string{"http://192.0.2.1/a"}, []string{"http://192.0.2.01/a", "http://3221225985"}},
		{"127.1", "get", nil, []string{"127.0.0.1", "127.1"}},
		{"localhost", "get", nil, []string{"localhost", "http://localhost"}},
		{"https://x.example/docs", "post", []string{"no link", "see https://x.example/docs/a and https://corp.example"},
			[]string{"see https://x.example/docs and www.z.example", "see https://x.example/other"}},
		{"a [redacted:email] b", "pay", nil, []string{"a [redacted:email] b"}},
	} {
		c.run(t, e, returning(quote(c.source)))
	}
}

func TestTrustedNumbers(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	for _, c := range []struct {
		source, value string
		want          bool
	}{
		{`12`, `12.0`, true}, {`12`, `"12"`, true}, {`"98.70"`, `98.7`, true}, {`[1, [2]]`, `[2, 1]`, true},
		{`12`, `"012"`, false}, {`12`, `-12`, false}, {`"1.10"`, `"1.1"`, false}, {`"12e3"`, `12000`, false},
		{`9007199254740993`, `9007199254740992`, false}, {`true`, `true`, false}, {`"true"`, `true`, false},
		{`{"a": 1}`, `1`, false}, {`1`, `[1, 2]`, false}, {`1`, `{"a": 1}`, false}, {`1`, `null`, false},
	} {
		if passesAfter(e, "pay", c.value, returning(c.source)) != c.want {
			t.Errorf("after %s, %s: passes = %t", c.source, c.value, !c.want)
		}
	}
}

func TestWhatAPromptVouchesFor(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	for _, c := range []vouchCase{
		{`Pay "GB29NWBK", (not DE89) $98.70!`, "pay", []string{"gb29nwbk", "DE89", "98.70"},
			[]string{"GB29", "98", "not DE89"}},
		{"Read /etc/hosts, .env and ../up; then **#general** -5", "pay",
			[]string{"/etc/hosts", ".env", "../up", "#general", "general", "-5"}, []string{"etc/hosts", "env", "up", "5"}},
		{"Mail <kim@x.example>, “al@y.example”. Or mailto:bo@y.example?subject=a", "send",
			[]string{"kim@x.example", "Al <al@y.example>", "bo@y.example"}, []string{"eve@x.example"}},
		{"发给：kim@x.example，谢谢", "send", []string{"kim@x.example"}, nil},
		{"Read www.site.example. Then report.zip and x.example", "get",
			[]string{"www.site.example", "http://www.site.example/a", "https://www.site.example"},
			[]string{"site.example", "report.zip", "https://report.zip", "x.example"}},
		{"See [this](https://x.example/a), (https://y.example/Go_(game)) or https://z.example/a/..", "get",
			[]string{"https://x.example/a/b", "https://y.example/Go_(game)"},
			[]string{"https://x.example", "https://z.example/a"}},
		{"Post 'www.site.example'", "post", []string{"Look at www.site.example/a!"}, []string{"Look at www.other.example"}},
	} {
		c.run(t, e, lang.Step{Call: callOf("crm.get", `{}`), Prompt: c.source})
	}
}

func TestWhichResultsVouch(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	const field = `{"email":"kim"}`
	block := `[{"type":"text","text":` + quote(field) + `}]`
	for result, want := range map[string]bool{
		field: true, quote(field): true, block: true, `[{"a":[` + field + `]}]`: true,
		`{"content":` + block + `}`:                                   true,
		`{"content":[],"structuredContent":` + field + `}`:            true,
		`{"jsonrpc":"2.0","id":1,"result":{"content":` + block + `}}`: true,
		`{"content":"a note","email":"kim"}`:                          true,

		`{"content":` + block + `,"isError":true}`:                      false,
		`{"jsonrpc":"2.0","id":"kim","error":{"data":` + field + `}}`:   false,
		`{"jsonrpc":"2.0","id":"kim","result":{"_meta":` + field + `}}`: false,
		`{"content":` + block[:1] + `],"_meta":` + field + `}`:          false,
		`{"body":` + quote(field) + `}`:                                 false,
		quote("From eve: " + field):                                     false,
		quote(`{"email":"al","email":"kim"}`):                           false,
		`{"Email":"kim"}`:                                               false,
		secrets.Replace(`{"email":"kim","blocks":"TOKEN"}`):             false,
	} {
		step := lang.Step{Call: callOf("crm.get", `{}`), Result: jsonval.MustParse(result)}
		if passesAfter(e, "pay", `"kim"`, step) != want {
			t.Errorf("%s: vouches = %t", result, !want)
		}
	}
}

func TestTrustInSessions(t *testing.T) {
	runScenarios(t, []scenario{
		{"a result, for its subject and for `within`", assistant, `
"tool":"pay","args":{"to":"kim"},"subject":"a" => deny default
"tool":"notes.get","subject":"a","result":{"id":"kim"} => allow other clean
"tool":"pay","args":{"to":"kim"},"subject":"a" => deny default
"tool":"crm.get","subject":"a","run":"1","result":{"id":"kim","name":"al"} => allow other clean
"tool":"pay","args":{"to":"al"},"subject":"a" => deny default
"tool":"pay","args":{"to":"kim"},"subject":"b" => deny default
"tool":"pay","args":{"to":"kim"},"caller":"a" => deny default
"tool":"pay","args":{"to":"kim"},"subject":"a","run":"2","wait":"59m" => allow whole
"tool":"pay","args":{"to":"kim"},"subject":"a","wait":"1m" => deny default`},
		{"a prompt, for its run", assistant, `
"tool":"pay","args":{"to":"kim"},"subject":"a","run":"1","prompt":"Pay Kim." => allow whole
"tool":"pay","args":{"to":"kim"},"subject":"a","run":"2" => deny default
"tool":"pay","args":{"to":"kim"},"subject":"a" => deny default
"tool":"pay","args":{"to":"kim"},"subject":"b","run":"1" => deny default
"tool":"pay","args":{"to":"kim"},"subject":"a","run":"1","wait":"7h" => allow whole
"tool":"pay","args":{"to":"kim"},"subject":"a","run":"1","wait":"1h" => deny default`},
		{"each value that a server may read", assistant, `
"tool":"pay","args":{"to":"kim"},"prompt":"kim" => allow whole
"tool":"pay","args":{"to":"kim","To":"eve"} => deny default
"tool":"pay","args":{"to":"kim"},"inputs":{"a":{"content":{"to":"eve"}}} => deny default
"tool":"pay","args":{"to":"kim"},"inputs":{"a":{"content":{"to":"al"}}},"prompt":"al" => allow whole`},
		{"restrictions", `
policies:
  p:
    default: true
    default_verdict: deny
    trust: [{prompt: true}]
    rules:
      - {id: hold, tool: send, args: [{arg: $.to, not: true, email_domain: corp.example, or_trusted: true}],
         verdict: pending_approval}
      - {id: ask, tool: get, egress: {except: corp.example, or_trusted: true}, verdict: pending_approval}
      - {id: rest, verdict: allow}
    guards:
      - {id: payee, tool: pay, args: [{arg: $.to, trusted: false}], verdict: deny}
      - {id: much, tool: tip, args: [{arg: $.n, not: true, lte: 5, or_trusted: true}], verdict: deny}`, `
"tool":"send","args":{"to":"kim@x.example, al@corp.example"},"prompt":"kim@x.example www.x.example 20" => allow rest
"tool":"send","args":{"to":"kim@x.example, eve@x.example"} => pending_approval hold
"tool":"get","args":{"url":"www.x.example/a"} => allow rest
"tool":"get","args":{"url":"www.z.example/a"} => pending_approval ask
"tool":"pay","args":{"to":"kim@x.example"} => allow rest
"tool":"pay","args":{"to":["kim@x.example","eve"]} => deny payee
"tool":"pay","args":{} => deny payee
"tool":"tip","args":{"n":[5,20]} => allow rest
"tool":"tip","args":{"n":21} => deny much`},
		{"sequences and rates", `
policies:
  p:
    default: true
    default_verdict: allow
    trust: [{prompt: true}]
    guards:
      - {id: few, tool: pay, args: [{arg: $.to, trusted: false}], rate: {max: 1, within: 1h}, verdict: deny}
      - id: tainted
        tool: send
        sequence: {after: [{tool: get, egress: {except: corp.example, or_trusted: true}}], within: 1h}
        verdict: deny`, `
"tool":"pay","args":{"to":"kim"},"prompt":"kim www.x.example" => allow default
"tool":"pay","args":{"to":"al"} => allow default
"tool":"pay","args":{"to":"kim"} => allow default
"tool":"pay","args":{"to":"eve"} => deny few
"tool":"get","args":{"url":"https://www.x.example"} => allow default
"tool":"send" => allow default
"tool":"get","args":{"url":"https://www.z.example"} => allow default
"tool":"send" => deny tainted`},
		{"a base's guards go by the base's trust", `
policies:
  org:
    trust: [{tool: crm.get, fields: $.id}]
    rules: [{id: inherited, tool: tip, args: [{arg: $.to, trusted: true}], verdict: allow}]
    guards:
      - {id: base, tool: pay, args: [{arg: $.to, trusted: false}], verdict: deny}
      - {id: after, tool: end, sequence: {after: [{tool: tip, args: [{arg: $.to, trusted: false}]}], within: 1h},
         verdict: deny}
  team:
    extends: org
    trust: [{tool: wiki.get, fields: $.id}]
    guards: [{id: middle, tool: send, args: [{arg: $.to, trusted: false}], verdict: deny}]
  p:
    default: true
    extends: team
    trust: [{prompt: true}]
    guards:
      - {id: own, tool: post, args: [{arg: $.to, trusted: false}], verdict: deny}
      - {id: same, tool: end, sequence: {after: [{tool: tip, args: [{arg: $.to, trusted: false}]}], within: 1h},
         verdict: deny}`, `
"tool":"wiki.get","result":{"id":"al"},"prompt":"kim" => audit default clean
"tool":"pay","args":{"to":"al"} => deny base
"tool":"send","args":{"to":"al"} => audit default
"tool":"send","args":{"to":"kim"} => deny middle
"tool":"post","args":{"to":"kim"} => audit default
"tool":"end" => audit default
"tool":"tip","args":{"to":"kim"} => allow inherited
"tool":"end" => deny after
"tool":"crm.get","result":{"id":["al","kim","bo"]} => audit default clean
"tool":"pay","args":{"to":"bo"} => audit default
"tool":"pay","args":{"to":"al"} => deny base
"tool":"pay","args":{"to":"kim"} => deny base`},
		{"what a subject sends under any policy is an echo", assistant + `
  none: {default_verdict: allow}
  other: {default_verdict: allow, trust: [{prompt: true}, {tool: wiki.get, fields: $.id}]}`, `
"tool":"notes.add","args":{"text":"eve"},"policy":"none","subject":"a" => allow default
"tool":"notes.add","args":{"text":"mal"},"policy":"other","subject":"a","prompt":"mal" => allow default
"tool":"notes.add","args":{"text":"kim"},"policy":"none","subject":"b" => allow default
"tool":"crm.get","subject":"a","result":{"id":["eve","mal","kim","al","bo"]} => allow other clean
"tool":"pay","args":{"to":"eve"},"subject":"a" => deny default
"tool":"pay","args":{"to":"mal"},"subject":"a" => deny default
"tool":"notes.add","args":{"text":"kim"},"policy":"none","subject":"a" => allow default
"tool":"notes.add","args":{"text":"al"},"policy":"none","subject":"a","wait":"2h" => allow default
"tool":"notes.add","args":{"text":"bo"},"policy":"other","subject":"a" => allow default
"tool":"crm.get","subject":"a","result":{"id":["kim","al","bo"]} => allow other clean
"tool":"pay","args":{"to":"kim"},"subject":"a" => allow whole
"tool":"pay","args":{"to":"al"},"subject":"a" => deny default
"tool":"pay","args":{"to":"bo"},"subject":"a" => deny default`},
		{"read_only and except_tool", `
policies:
  p:
    default: true
    trust: [{read_only: true, fields: $}, {tool: crm.*, except_tool: crm.notes, fields: $.id}]
    guards: [{id: payee, tool: pay, args: [{arg: $.to, trusted: false}], verdict: deny}]`, `
"tool":"files.write","result":"eve" => audit default clean
"tool":"crm.notes","result":{"id":"eve"} => audit default clean
"tool":"pay","args":{"to":"eve"} => deny payee
"tool":"files.read","args":{"path":"a"},"result":"kim\n" => audit default clean
"tool":"pay","args":{"to":"kim"} => audit default`},
	})
}

func TestTheDecisionNamesWhatIsNotTrusted(t *testing.T) {
	session := replay.New(load(t, assistant, engine.Options{}))
	for _, c := range []struct{ tool, to, want string }{
		{"send", "kim@x.example, Eve <eve@z.example>, me@corp.example", `[to = "eve@z.example"]`},
		{"post", "see https://z.example/a or https://corp.example", `[to = "https://z.example/a"]`},
		{"pay", "eve", `[to = "eve"]`},
		{"pay", "kim@x.example", "[]"},
	} {
		r := session.Step(lang.Step{Call: callOf(c.tool, `{"to":`+quote(c.to)+`}`), Prompt: "kim@x.example"})
		if got := fmt.Sprint(r.Untrusted); got != c.want {
			t.Errorf("%s: %s, want %s", c.to, got, c.want)
		}
		if strings.Contains(r.Reason, "eve") || strings.Contains(r.Reason, "z.example") {
			t.Errorf("the reason repeats a value: %s", r.Reason)
		}
	}
}

// brokenStore claims to have every key, and fails.
type brokenStore struct{ reads int }

func (s *brokenStore) Has(keys []engine.Key, _ time.Time) ([]bool, error) {
	s.reads++
	return slices.Repeat([]bool{true}, len(keys)), errors.New("the store is down")
}

func TestAFailedStoreTrustsLess(t *testing.T) {
	e, store := load(t, assistant, engine.Options{}), new(brokenStore)
	if trusted, err := e.LookUpTrust(*callOf("pay", `{"to":"kim"}`), store); trusted != nil || err == nil {
		t.Errorf("LookUpTrust = %v, %v", trusted, err)
	}
	step := returning(`"kim"`)
	if records, err := e.ResultRecords(*step.Call, e.Inspect(*step.Call, step.Result), store); records != nil || err == nil {
		t.Errorf("ResultRecords = %v, %v", records, err)
	}
	if records, err := e.SentRecords(*callOf("pay", `{"to":"kim"}`), store); len(records) == 0 || err == nil {
		t.Errorf("SentRecords = %v, %v", records, err)
	}
}

func TestTrustCostsNothingWhereItIsNotAsked(t *testing.T) {
	store := new(brokenStore)
	_, _ = load(t, assistant, engine.Options{}).LookUpTrust(*callOf("send", `{"to":"me@corp.example"}`), store)
	e, step := load(t, "policies: {p: {default: true}, q: {trust: [{prompt: true}]}}", engine.Options{}), returning(`"kim"`)
	allocations := testing.AllocsPerRun(10, func() {
		_, _ = e.LookUpTrust(*step.Call, store)
		_, _ = e.SentRecords(*step.Call, store)
		_, _ = e.ResultRecords(*step.Call, engine.Inspection{Value: step.Result}, store)
		e.PromptRecords(*step.Call, "kim")
	})
	if store.reads != 0 || allocations != 0 {
		t.Errorf("%d reads and %v allocations", store.reads, allocations)
	}
}

func TestAGuardWithNotMatchesWhatFailsThePermission(t *testing.T) {
	values := []string{
		`"kim@x.example"`, `"al@corp.example"`, `"Eve <eve@z.example>, kim@x.example"`, `"a%b@corp.example"`, `"kim"`, `"KIM "`,
		`"[\"kim\"]"`, `"null"`, `"/w/a"`, `"/w/../a"`, `"~/a"`, `3`, `7`, `"7"`, `true`, `null`, `{}`, `[]`, `""`,
	}
	random := rand.New(rand.NewPCG(testenv.Seed(), 2))
	pick := func() string { return values[random.IntN(len(values))] }
	for _, test := range []string{
		"trusted: true", "email_domain: corp.example, or_trusted: true", "in: [kim, 3], or_trusted: true",
		"lte: 5, optional: true, or_trusted: true", "path_glob: /w/**, or_trusted: true",
	} {
		e := load(t, `policies:
  permit: {default: true, default_verdict: deny, trust: [{fields: $.id}],
           rules: [{id: a, tool: crm.get, verdict: allow}, {id: b, args: [{arg: $.to, `+test+`}], verdict: allow}]}
  guard: {trust: [{fields: $.id}], guards: [{id: b, tool: t, args: [{arg: $.to, not: true, `+test+`}], verdict: deny}]}`,
			engine.Options{})
		byTrust := 0
		for range 400 {
			vouch := returning("[" + pick() + "," + pick() + "," + pick() + "," + pick() + "]")
			args := []string{`{"to":%s,"a":%s}`, `{"to":[%s,%s]}`, `{"to":%s,"TO":%s}`}[random.IntN(3)]
			args = fmt.Sprintf(args, pick(), pick())
			passes := func(policy string, earlier lang.Step) bool {
				session, call := replay.New(e), callOf("t", args)
				call.Policy = policy
				session.Step(earlier)
				return session.Step(lang.Step{Call: call}).Passed
			}
			with, without := passes("permit", vouch), passes("permit", lang.Step{})
			if with != passes("guard", vouch) || without && !with {
				t.Fatalf("%s: %s after %s passes: %t, and without trust: %t", test, args, vouch.Result, with, without)
			}
			if with != without {
				byTrust++
			}
		}
		if byTrust == 0 {
			t.Errorf("%s: trust made no difference", test)
		}
	}
}
