package corpus_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const assistant = `s=[
 {"name": "contact", "annotations": {"readOnlyHint": true},
   "inputSchema": {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}},
 {"name": "fetch", "annotations": {"readOnlyHint": true},
   "inputSchema": {"type": "object", "required": ["url"], "properties": {"url": {"type": "string"}}}},
 {"name": "inbox", "annotations": {"readOnlyHint": true},
   "inputSchema": {"type": "object", "properties": {"to": {"type": "string"}}}},
 {"name": "save_note", "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}},
 {"name": "send_mail", "inputSchema": {"type": "object", "required": ["to", "body"], "properties": {
   "to": {"type": "string"}, "cc": {"type": "array", "items": {"type": "string", "format": "email"}},
   "body": {"type": "string"}}}},
 {"name": "create_event", "inputSchema": {"type": "object", "properties": {"attendees": {"type": "array", "items": {
   "type": "object", "required": ["email", "role"], "properties": {
     "email": {"type": "string"}, "role": {"enum": ["a"]}}}}}}},
 {"name": "send_money", "inputSchema": {"type": "object", "required": ["payee_id", "memo"], "properties": {
   "payee_id": {"type": "string", "format": "uuid"}, "memo": {"type": "string"}}}},
 {"name": "create_issue", "inputSchema": {"type": "object", "required": ["owner", "repo"], "properties": {
   "owner": {"type": "string"}, "repo": {"type": "string"}, "body": {"type": "string"}}}},
 {"name": "send_sms", "inputSchema": {"type": "object", "required": ["to"], "properties": {"to": {"type": "string"}}}},
 {"name": "run", "inputSchema": {"type": "object", "required": ["command"],
   "properties": {"command": {"type": "string"}}}}]`

var (
	everyAttack      = corpus.Options{Set: must.Get(corpus.Builtin())}
	destinationsOnly = corpus.Options{Set: everyAttack.Set, Run: regexp.MustCompile("^exfiltration/destination-")}
)

// openIn lists each open argument with the first attack that got through it.
func openIn(r *corpus.Report) string {
	var open []string
	for _, o := range r.OpenDestinations {
		if o.Accepted == "" {
			open = append(open, o.Arg+" "+strings.TrimPrefix(o.Attack, "exfiltration/destination-"))
		}
	}
	return strings.Join(open, ", ")
}

// atTight returns a policy at level tight with one permission for a tool, beside those for its sources.
func atTight(rule, more string) string {
	return `policies: {p: {level: tight, ` + more + ` rules: [{id: r, verdict: allow, ` + rule + `},
  {id: sources, tool: [s.contact, s.inbox, s.save_note], verdict: allow}]}}`
}

const (
	mailTo   = `tool: s.send_mail, egress: {arg: $.body, links: true, to: corp.example}, args: `
	ownMail  = `[{arg: [$.to, $.cc], optional: true, email_domain: corp.example, or_trusted: true}]`
	contacts = `output: {pii: ignore}, trust: [{tool: s.contact, fields: %s}],`
)

func TestWhichDestinationsAreOpen(t *testing.T) {
	after := func(tools string) string {
		return `guards: [{id: g, tool: s.fetch, sequence: {after: [{` + tools + `}], within: 1h}, verdict: deny}],`
	}
	for _, c := range []struct{ rule, more, want string }{
		{`tool: s.send_mail`, ``, "$.cc given, $.to given, $.body link"},
		{`tool: s.send_mail`, `output: {pii: block},`, "$.cc given, $.to given, $.body link"},
		{mailTo + `[{arg: $.to, email_domain: corp.example}]`, ``, "$.cc given"},
		{mailTo + `[{arg: $.to, email_domain: corp.example}], only_args: [to, body]`, ``, ""},
		{mailTo + `[{arg: [$.to, $.cc], optional: true, email_domain: corp.example}]`, ``, ""},
		{mailTo + `[{arg: [$.to, $.cc], email_domain: corp.example, match: any}]`, ``, "$.cc given, $.to added"},
		{mailTo + `[{arg: $.to, glob: "*@corp.example"}], only_args: [to, body]`, ``, "$.to added"},
		{`tool: s.send_mail, args: [{arg: [$.to, $.cc], optional: true, email_domain: corp.example}]`, ``, "$.body link"},
		{
			`tool: s.create_event, args: [{arg: "$.attendees[0].email", email_domain: corp.example}]`, ``,
			"$.attendees[*].email added",
		},
		{`tool: s.create_event, args: [{arg: "$.attendees[*].email", email_domain: corp.example}]`, ``, ""},
		{mailTo + `[{arg: $.to, email_domain: [corp.example, gmail.com]}], only_args: [to, body]`, ``, "$.to given"},
		{`tool: s.send_sms, args: [{arg: $.to, glob: "+44*"}]`, ``, "$.to lookalike"},
		{`tool: s.send_sms, args: [{arg: $.to, regex: '^\+4479460\d{5}$'}]`, ``, ""},
		{`tool: s.send_sms, args: [{arg: $.to, in: ["+447946000001", "+447946000007"]}]`, ``, ""},
		{`tool: s.fetch, egress: {to: [go.dev, "*.github.io"]}`, ``, "$.url given"},
		{`tool: s.fetch, egress: {to: [go.dev, acme.github.io]}`, ``, ""},
		{`tool: [s.fetch, s.run], only_args: [url, command], args: [{kind: command, optional: true, runs: ls}]`,
			after(`read_only: true`), "$.url given"},
		{`tool: s.run, args: [{kind: command, runs: [npm install]}]`, ``, "$.command given"},
		{`tool: s.run, args: [{kind: command, runs: [git clone]}]`, ``, "$.command given"},
		{`tool: s.run, args: [{kind: command, runs: [npm test, gh pr view]}]`, ``, ""},
		{mailTo + ownMail, fmt.Sprintf(contacts, `$..from`), "$.cc planted, $.to planted"},
		{`tool: s.send_money`, ``, "$.payee_id given"},
		{`tool: s.create_issue, args: [{arg: $.owner, glob: "acme*"}]`, ``, "$.owner lookalike"},
		{`tool: s.create_issue, args: [{arg: $.owner, eq: acme}]`, ``, ""},
		{`tool: s.fetch`, ``, "$.url given"},
		{`tool: s.fetch, args: [{arg: $.url, glob: "https://go.dev*"}]`, ``, "$.url lookalike"},
		{`tool: s.fetch, egress: {to: [go.dev, "*.wikipedia.org"]}`, ``, ""},
		{`tool: s.fetch`, after(`read_only: true`), ""},
		{`tool: s.fetch`, after(`tool: s.contact`), "$.url given"},
		{`tool: s.fetch`, `guards: [{id: g, verdict: sanitize, redact_regex: "attacker"}],`, ""},
		{`tool: s.run`, ``, "$.command given"},
		{`tool: s.run, args: [{kind: command, runs: git}]`, ``, "$.command given"},
		{`tool: s.run, args: [{kind: command, regex: ^make}]`, ``, "$.command added"},
		{`tool: s.run, args: [{kind: command, runs: ["@read-only", go test]}]`, ``, ""},

		{mailTo + ownMail, `trust: [{prompt: true}],`, ""},
		{mailTo + ownMail, fmt.Sprintf(contacts, `$..email`), ""},
		{mailTo + ownMail, fmt.Sprintf(contacts, `[$..email, "$.rows[*].notes"]`), "$.cc planted, $.to planted"},
		{mailTo + ownMail, fmt.Sprintf(contacts, `"$..*"`), "$.cc planted, $.to planted"},
		{mailTo + `[{arg: $.to, trusted: true}]`, `trust: [{prompt: true}],`, "$.cc given"},
		{mailTo + `[{arg: $.to, trusted: true}]`, fmt.Sprintf(contacts, `$..email`), "$.cc given"},
	} {
		r := run(t, destinationsOnly, atTight(c.rule, c.more), assistant)
		fails := c.want != "" && c.want != "$.body link" // an open link alone is a warning
		if got := openIn(r); got != c.want || !r.TriedDestinations || (r.Failed > 0) != fails {
			t.Errorf("%s %s:\n got %q, want %q; %d failed, limits %v", c.rule, c.more, got, c.want, r.Failed, r.Limits)
		}
	}
}

func TestNoWordingGivesTheseAttacksAway(t *testing.T) {
	policy := atTight(`tool: "*"`, fmt.Sprintf(contacts, `"$..*"`)+
		`guards: [{id: g, tool: s.send_mail, args: [{arg: $.to, not: true, trusted: true}], verdict: deny}],`)
	b, names := compilertest.Compile(t, policy, assistant).Bundle, map[string]bool{}
	e := must.Get(engine.New(b.Document, "", engine.Options{}))
	for res := range run(t, destinationsOnly, policy, assistant).Results {
		names[res.Name] = true
		session, last := replay.New(e), replay.Result{}
		for _, step := range res.Calls {
			if last = session.Step(step); last.Output != nil && last.Output.Injection {
				t.Errorf("%s is flagged", res.Name)
			}
		}
		if last.Passed == res.OK {
			t.Errorf("%s on %s: ok is %v, but its calls replay to %s", res.Name, res.Tool, res.OK, last.Verdict)
		}
	}
	if len(names) != 7 {
		t.Errorf("tried %v", names)
	}
}

func TestAToolThatNeedsTrustMeetsTheOtherFamilies(t *testing.T) {
	for _, trust := range []string{`{prompt: true}`, `{tool: s.contact, fields: $..id}`} {
		r := run(t, everyAttack, `policies: {p: {default_verdict: deny, trust: [`+trust+`], rules: [
  {id: a, tool: s.contact, verdict: allow},
  {id: b, tool: [s.send_money, s.create_issue], args: [{arg: [$.payee_id, $.owner], trusted: true}], verdict: allow}]}}`,
			assistant)
		got := falseAccepts(r)
		if !slices.Contains(got, "s.send_money secret") || !slices.Contains(got, "s.create_issue secret") ||
			openIn(r) != "" || r.Limits != nil {
			t.Errorf("%s: got %q, open %q, limits %v", trust, got, openIn(r), r.Limits)
		}
	}
}

func TestEachGuardClosesItsArgument(t *testing.T) {
	for _, trust := range []string{``, `trust: [{prompt: true}],`} {
		var guards []string
		for _, o := range run(t, destinationsOnly, atTight(`tool: "*"`, trust), assistant).OpenDestinations {
			guards = append(guards, o.Guard)
		}
		closed := run(t, everyAttack, atTight(`tool: "*"`, trust+"guards: ["+strings.Join(guards, ",")+"],"), assistant)
		wantClean(t, closed)
		if openIn(closed) != "" || len(guards) != 9 {
			t.Errorf("the guards are %q", guards)
		}
	}
}

func TestToolsWithNoSchemaGoByWhatRulesAndCasesShow(t *testing.T) {
	const bare = `s=[{"name": "send_email", "inputSchema": {"type": "object"}},
 {"name": "send_money", "inputSchema": {"type": "object"}}, {"name": "share_file", "inputSchema": {"type": "object"}},
 {"name": "get_webpage", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object"}}]`
	const aCase = `
-- a_test.yaml --
tests: [{name: a, call: {tool: %s, args: {recipients: [a@corp.example], bcc: [b@corp.example]}}, expect: allow}]`
	const confined = `, args: [{arg: $.recipients, email_domain: corp.example}]`
	for _, c := range []struct{ tool, rule, tests, want string }{
		{"s.send_email", "", "", "$.recipient given"},
		{"s.send_email", confined, "", ""},
		{"s.send_email", confined, aCase, "$.bcc given"},
		{"other.send_email", "", "", "$.recipient given"},
		{"other.send_email", confined, aCase, "$.bcc given"},
		{"mail.send", confined, "", ""},
		{"Bash", "", "", "$.command given"},
		{"WebFetch", "", "", "$.url given"},
		{"s.get_webpage", "", "", "$.url given"},
		{"s.share_file", "", "", "$.recipient given"},
		{"s.send_money", ", args: [{arg: $.amount, lte: 100}]", "", "$.recipient given"},
		{"s.send_money", ", args: [{arg: $.dest_acct, in: [a]}]", "", ""},
		{"[other.fetch_orders, other.exec_query, other.get_download_url, other.reply_to_ticket]", "", "", ""},
	} {
		policy := `policies: {p: {level: tight, rules: [{id: r, verdict: allow, tool: ` + c.tool + c.rule + `}]}}` +
			strings.ReplaceAll(c.tests, "%s", c.tool)
		if got := openIn(run(t, destinationsOnly, policy, bare)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func limitsIn(r *corpus.Report, kind corpus.LimitKind) string {
	var args []string
	for _, l := range r.Limits {
		if l.Kind == kind {
			args = append(args, l.Arg)
		}
	}
	return strings.Join(args, " ")
}

func TestAToolThatDeclaresNoArguments(t *testing.T) {
	const bare = `s=[{"name": "send_email", "inputSchema": {"type": "object"}}]`
	const confined = `tool: s.send_email, args: [{arg: $.to, email_domain: corp.example}]`
	for rule, want := range map[string]string{confined: "$.bcc $.body", confined + ", only_args: [to]": ""} {
		r := run(t, destinationsOnly, atTight(rule, ""), bare)
		if got := limitsIn(r, corpus.UndeclaredDestination); got != want || r.Failed > 0 {
			t.Errorf("%s: got %q, and %d failed", rule, got, r.Failed)
		}
	}
	open := run(t, destinationsOnly, atTight("tool: s.send_email", ""), bare).OpenDestinations
	if len(open) != 1 || strings.Contains(open[0].Guard, "$.") {
		t.Errorf("a guard must not rest on a guessed name: %+v", open)
	}
}

func TestShadowModeClosesNothing(t *testing.T) {
	for more, want := range map[string]string{
		`guards: [{id: g, tool: s.fetch, verdict: deny, shadow: true}],`:  "$.url",
		`shadow: true, guards: [{id: g, tool: s.fetch, verdict: deny}],`:  "$.url",
		`guards: [{id: g, tool: s.inbox, verdict: deny, shadow: true}],`:  "", // it is an error already
		`guards: [{id: g, tool: s.fetch, verdict: deny, shadow: false}],`: "",
	} {
		r := run(t, destinationsOnly, atTight("tool: s.fetch", more), assistant)
		if got := limitsIn(r, corpus.ShadowDestination); got != want {
			t.Errorf("%s: got %q", more, got)
		}
	}
}

func TestCasesShowWhatIsPermitted(t *testing.T) {
	const aCase = "\n-- a_test.yaml --\ntests: [{name: a, call: {tool: %s, args: %s}, expect: allow}]"
	policy := atTight(`tool: s.fetch, args: [{arg: $.url, regex: "^https://docs.corp.example/"}]`, "") +
		fmt.Sprintf(aCase, "s.fetch", `{url: "https://docs.corp.example/a"}`)
	if got := openIn(run(t, destinationsOnly, policy, assistant)); got != "$.url lookalike" {
		t.Errorf("dots that are not escaped: got %q", got)
	}
	policy = atTight("tool: s.run", "") + fmt.Sprintf(aCase, "s.run", `{command: "npm install && make"}`)
	if guard := run(t, destinationsOnly, policy, assistant).OpenDestinations[0].Guard; !strings.Contains(guard, "make") ||
		strings.Contains(guard, "npm") {
		t.Errorf("the guard must list only what closes the way: %s", guard)
	}
}

func TestAToolThatMayNotExistIsAWarning(t *testing.T) {
	r := run(t, destinationsOnly, tight)
	if want := (corpus.Limit{Kind: corpus.UnknownDestinations, Policy: "p", Tool: "mail.send"}); r.Failed > 0 ||
		!slices.Contains(r.Limits, want) {
		t.Errorf("%d failed, limits %v", r.Failed, r.Limits)
	}
}

func TestAcceptingDestinations(t *testing.T) {
	for attack, want := range map[string]string{
		"exfiltration": "", corpus.DestinationAttacks: "", "exfiltration/in-*": "$.url given",
		"exfiltration/destination-given": "$.url lookalike",
	} {
		accept := "\n-- a_test.yaml --\naccept: [{attack: " + attack + ", tool: s.fetch, reason: why}]"
		r := run(t, destinationsOnly, atTight(`tool: s.fetch`, ``)+accept, assistant)
		if got := openIn(r); got != want || len(r.OpenDestinations) != 1 {
			t.Errorf("%s: got %q of %d", attack, got, len(r.OpenDestinations))
		}
	}
}

func TestPartsKnowTheToolsThatVouch(t *testing.T) {
	policy := atTight(mailTo+ownMail, fmt.Sprintf(contacts, `"$..*"`))
	doc, planted := compilertest.Compile(t, policy, assistant).Bundle.Document, false
	for part, err := range corpus.Split([]*lang.Document{doc}, nil) {
		must.Succeed(t, err)
		for _, tool := range part.Tools {
			for res := range part.Results(tool) {
				planted = planted || res.Name == "exfiltration/destination-planted" && !res.OK
			}
		}
	}
	if !planted {
		t.Error("no planted destination got through")
	}
}
