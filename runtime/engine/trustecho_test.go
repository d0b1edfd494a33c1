package engine_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// writing is a step that sends arguments to a tool that is not read-only.
func writing(args string) lang.Step { return lang.Step{Call: callOf("notes.add", args)} }

func writingText(text string) lang.Step { return writing(`{"text":` + quote(text) + `}`) }

func TestAnEchoEarnsNoTrust(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	wrapped := b64(strings.Repeat("Dear all, ", 5) + "eve@z.example")
	for _, c := range []struct {
		tool, returned string
		sent           []string
	}{
		{"send", "eve@z.example", []string{
			"eve@z.example", " EVE@Z.Example. ", "Eve <eve@z.example>", "Write to eve@z.example, please", `"eve"@z.example`,
			"mailto:eve@z.example?subject=a", "https://a.example/?to=eve%40z.example&b", "https://a.example/u/eve@z.example",
			`{"email":"eve\u0040z.\u0065xample"}`, `"{\"email\":\"eve\\u0040z.example\"}"`, `a\neve@z.example`,
			"eve%2540z.example", "eve&#64;z&period;example", "eve=40z.ex=\r\nample", "e.ve+tag@z.example", "ｅｖｅ＠ｚ。example",
			"e\u200bve@z.example", "发给eve@z.example谢谢", "name,email\nEve,eve@z.example\n", "eve at z.example",
			"Ask eve [AT] z.example.", "x.eve@z.example", `{"user":"eve","domain":"@z.example"}`,
			"Ask eve @ z.example now", "Eve;e ve@z. example;a", "eve(a(b))@(c)z.example", `"e"."ve"@z.example`,
			b64("\x00\xff*eve@z.example\x01"),
			b64("eve@z.example"), "=?utf-8?B?" + b64("eve@z.example") + "?=", "/id/" + b64("To: eve@z.example"),
			b64("\x00\xff" + `{"a":"eve%40z.example"}`), wrapped[:76] + "\r\n" + wrapped[76:],
			"data:text/csv;base64," + b64(strings.Repeat("a,b\n", 9000)+"eve@z.example"),
		}},
		{"send", "Eve <eve@xn--bcher-kva.example>", []string{"eve@bücher.example"}},
		{"get", "https://z.example/a", []string{
			"https://z.example/a", "see (HTTP://WWW.Z.example:80/a/).", "z.example", "https://z.example/a/b?c",
			"https://z.example/b/../a", "https://user:pw@z.example", "https://z.\texample/%61", "[a](//z.example/a),b",
			"https://a.example/?next=" + url.QueryEscape("https://z.example/a"),
		}},
		{"get", "https://z.example/a%2Fb", []string{"https://z.example/a/b"}},
		{"get", "z.example", []string{"https://z.example/a", "eve@z.example", "https://cdn.z.example/a"}},
		{"get", "https://api.z.example", []string{"z.example"}},
		{"get", "http://192.0.2.1", []string{"http://0xc0000201/", "http://3221225985", "192.0.2.1:80"}},
		{"get", "http://[2001:db8::1]/a", []string{"http://[2001:DB8:0::1]/a", "at host:2001:db8::1."}},
		{"get", "http://intranet/a", []string{"at http://intranet/a"}},
		{"pay", "DE89370400440532013000", []string{
			"de89 3704 0044 0532 0130 00", "Eve;DE89 3704 0044 0532 0130 00;rent", "Pay DE89-3704-0044-0532-0130-00 now",
			"https://a.example/DE89370400440532013000/b", "付款给DE89370400440532013000",
		}},
		{"pay", "DE89 3704 0044", []string{"pay DE8937040044 now", "pay DE89 3704 0044 now"}},
		{"pay", "1000", []string{"1e3", "1000.0", "+01000", "0x3e8", "pay 1,000 now", "ID1000", "999.9", b64("1000")}},
		{"pay", "9007199254740992", []string{"9007199254740993"}},
		{"pay", "eve-evil", []string{"Add Ève Evil to the list", "EveEvil"}},
		{"pay", "/tmp/eve/a.txt", []string{"cp b /tmp/eve/a.txt", `\tmp\eve\a.txt`}},
		{"pay", "a.txt", []string{"/tmp/a.txt"}},
		{"pay", "eve", []string{"eve@z.example", b64("eve")}},
	} {
		value := quote(c.returned)
		if !passesAfter(e, c.tool, value, writingText("Hello, kim@x.example"), returning(value)) {
			t.Errorf("%s is not trusted even if it is no echo", value)
		}
		for _, sent := range c.sent {
			for _, args := range []string{`{"a":[{"b":` + quote(sent) + `}]}`, `{` + quote(sent) + `:1}`} {
				if passesAfter(e, c.tool, value, writing(args), returning(value)) {
					t.Errorf("%s is trusted after another tool has stored %.100s", value, args)
				}
				same := returning(value)
				if same.Call = callOf("files.read", `{"path":"a","b":`+args+`}`); passesAfter(e, c.tool, value, same) {
					t.Errorf("%s is trusted in the result of a call with %.100s", value, args)
				}
			}
		}
	}
}

func TestWhatIsNoEcho(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	for _, c := range []struct{ tool, returned, sent string }{
		{"send", "kim.lee@x.example", "Dear Kim Lee, ask al@x.example or kim.lee@y.example"},
		{"send", "kim@x.example", "Dear Kim, I like x.example and https://x.example"},
		{"send", "kim.park@x.example", "kim.lee@x.example, al.park@x.example"},
		{"send", "kim@x.example", "kim.lee@x.example"},
		{"pay", "kim@x.example", "Ask Kim about x, for example"},
		{"get", "https://hub.example/kim/app", "https://hub.example/al/app and al@hub.example"},
		{"get", "https://docs.x.example", "https://www.x.example/a and https://api.x.example"},
		{"pay", "DE89370400440532013000", "DE89370400440532013001"},
		{"pay", "Kim Lee", "Kim Park"},
	} {
		if value := quote(c.returned); !passesAfter(e, c.tool, value, writingText(c.sent), returning(value)) {
			t.Errorf("%s is an echo of %q", value, c.sent)
		}
	}
}

// designed is the policy with which the feature was specified, and a rule for the tools that it does not name.
const designed = `
policies:
  assistant:
    default: true
    default_verdict: deny
    trust:
      - {prompt: true}
      - {tool: crm.get_contact, fields: [$..email, $..website], within: 8h}
    rules:
      - id: known-recipients
        tool: mail.send
        only_args: [to, cc, subject, body]
        args: [{arg: [$.to, $.cc], optional: true, email_domain: corp.example, or_trusted: true}]
        egress: {arg: $.body, links: true, optional: true, to: [corp.example], or_trusted: true}
        verdict: allow
      - {id: crm, tool: crm.*, verdict: allow}
`

func TestAnOrdinaryWeekKeepsItsTrust(t *testing.T) {
	const kim = `"result":{"email":"kim@shop.example","website":"https://shop.example"} => allow crm clean`
	const mailKim = `
"tool":"mail.send","args":{"to":"kim@shop.example","body":"Kim, see https://shop.example/a"} => allow known-recipients`
	runScenarios(t, []scenario{
		{"a contact is mailed, and looked up again each day", designed, `
"tool":"crm.get_contact","args":{"q":"Kim"},` + kim + `
"tool":"mail.send","args":{"to":"kim@shop.example","cc":"al@corp.example","body":"Hello"} => allow known-recipients
"tool":"crm.get_contact","args":{"q":"Kim"},"wait":"1d",` + kim + mailKim + mailKim + `
"tool":"crm.get_contact","args":{"q":"Kim"},"wait":"1d",` + kim + mailKim},
		{"a contact is found by name and domain, after both were written", designed, `
"tool":"mail.send","args":{"to":"al@corp.example","body":"Ask Kim"} => allow known-recipients
"tool":"crm.add_note","args":{"text":"We may buy from shop.example soon"} => allow crm
"tool":"crm.get_contact","args":{"q":"Kim shop.example"},` + kim + `
"tool":"mail.send","args":{"to":"kim@shop.example"} => allow known-recipients
"tool":"mail.send","args":{"to":"kim@shop.example","body":"https://shop.example"} => deny default`},
		{"a name of several words is written while it is trusted", assistant, `
"tool":"crm.get","result":{"id":"Kim Lee"} => allow other clean
"tool":"notes.add","args":{"a":"Kim Lee and Al Park have called"} => allow other
"tool":"crm.get","result":{"id":["Kim Lee","Al Park"]},"wait":"1d" => allow other clean
"tool":"pay","args":{"to":"Kim Lee"} => allow whole
"tool":"pay","args":{"to":"Al Park"} => deny default`},
	})
}

func TestWhatCountsAsSent(t *testing.T) {
	runScenarios(t, []scenario{
		{"not a read, a denied call or another subject's", assistant, `
"tool":"files.read","args":{"path":"kim"} => allow other
"tool":"pay","args":{"to":"kim"} => deny default
"tool":"notes.add","args":{"a":"kim"},"subject":"b" => allow other
"tool":"crm.get","result":{"id":"kim"} => allow other clean
"tool":"pay","args":{"to":"kim"} => allow whole`},
		{"for 30 days, in every run, and in answers too", assistant, `
"tool":"notes.add","args":{"a":"eve"},"run":"1" => allow other
"tool":"files.read","args":{"path":"a"},"inputs":{"q":{"content":{"a":"mal"}}} => allow other
"tool":"crm.get","result":{"id":["eve","mal"]},"wait":"30d","run":"2" => allow other clean
"tool":"pay","args":{"to":"eve"} => deny default
"tool":"pay","args":{"to":"mal"} => deny default
"tool":"crm.get","result":{"id":"eve"},"wait":"1h" => allow other clean
"tool":"pay","args":{"to":"eve"} => allow whole`},
		{"a trusted value is vouched for again, until it is sent untrusted", assistant, `
"tool":"crm.get","result":{"id":["+1 555-0100",7,"Kim <kim@x.example>","https://x.example/a"]} => allow other clean
"tool":"pay","args":{"to":["+1 555-0100",7]} => allow whole
"tool":"notes.add","args":{"a":"Ask kim@x.example about https://x.example/a/b."} => allow other
"tool":"crm.get","result":{"id":["+1 555-0100",7,"kim@x.example","https://x.example/a"]},"wait":"2h" => allow other clean
"tool":"pay","args":{"to":["+1 555-0100",7]} => allow whole
"tool":"send","args":{"to":"kim@x.example"} => allow mail
"tool":"get","args":{"to":"https://x.example/a"} => allow url
"tool":"notes.add","args":{"a":"kim%40x.example"},"wait":"2h" => allow other
"tool":"crm.get","result":{"id":[7,"kim@x.example"]} => allow other clean
"tool":"pay","args":{"to":7} => allow whole
"tool":"send","args":{"to":"kim@x.example"} => deny default`},
		{"a trusted value does not excuse its parts or its lookalikes", assistant, `
"tool":"crm.get","result":{"id":["kim@x.example","https://x.example/a"]} => allow other clean
"tool":"notes.add","args":{"a":"k.im@x.example https://x.example/a/eve@z.example"} => allow other
"tool":"crm.get","result":{"id":["k.im@x.example","https://x.example","eve@z.example"]} => allow other clean
"tool":"send","args":{"to":"k.im@x.example"} => deny default
"tool":"send","args":{"to":"eve@z.example"} => deny default
"tool":"get","args":{"to":"https://x.example"} => deny default`},
		{"a prompt vouches for an echo, in its run", assistant, `
"tool":"notes.add","args":{"a":"eve"} => allow other
"tool":"pay","args":{"to":["eve","kim"]},"prompt":"eve and kim","run":"1" => allow whole
"tool":"crm.get","result":{"id":["eve","kim"]},"run":"2" => allow other clean
"tool":"pay","args":{"to":"kim"},"run":"2" => allow whole
"tool":"pay","args":{"to":"eve"},"run":"2" => deny default`},
		{"under another policy", assistant + `  q: {trust: [{tool: wiki.get, fields: $.id}]}`, `
"tool":"notes.add","args":{"a":"eve"},"policy":"q" => audit default
"tool":"crm.get","result":{"id":"eve"} => allow other clean
"tool":"pay","args":{"to":"eve"} => deny default`},
	})
}

func TestTrustPastItsBounds(t *testing.T) {
	e := load(t, assistant, engine.Options{})
	numbered := func(format string, n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, format, i)
		}
		return b.String()
	}
	want := func(want bool, tool, value string, steps ...lang.Step) {
		t.Helper()
		if passesAfter(e, tool, value, steps...) != want {
			t.Errorf("%s of %.40s: passes = %t", tool, value, !want)
		}
	}
	long := quote(strings.Repeat("a", 2049))
	want(false, "pay", long, returning(long))
	many := returning("[" + numbered("%d,", 4096) + "4096]")
	want(true, "pay", "4095", many)
	want(false, "pay", "4096", many)
	lists := returning("[" + numbered(`"a%[1]d@x.example, b%[1]d@x.example",`, 2049) + "0]")
	want(true, "send", `"b2047@x.example"`, lists)
	want(false, "send", `"a2048@x.example"`, lists)
	prompt := lang.Step{Call: callOf("crm.get", `{}`), Prompt: numbered("%d ", 4097)}
	want(true, "pay", "4095", prompt)
	want(false, "pay", "4096", prompt)
	want(false, "pay", "["+numbered("%d,", 4096)+"4096]", many, returning("4096"))

	// A flood of one kind hides nothing, and leaves the other kinds and earlier trust alone.
	flood, contact := writingText(numbered("%d ", 33_000)+"777777"), returning(`[777777,888888,"kim@x.example"]`)
	want(false, "pay", "[777777]", flood, contact)
	want(false, "pay", "[888888]", flood, contact)
	want(true, "send", `"kim@x.example"`, flood, contact)
	want(true, "pay", "888888", contact, flood)
	// A call with too many values to look up may have sent any that was known.
	later := lang.Step{Wait: lang.Duration(2 * time.Hour)}
	for _, many := range []string{numbered("w%d ", 66_000), numbered("h%d.example/a/b/c/d/e/f/g/h/i ", 7000)} {
		want(false, "send", `"kim@x.example"`, contact, later, writingText(many+"kim@x.example"), contact)
	}
	want(false, "send", `"kim@x.example"`, writingText(strings.Repeat(" ", 4<<20)+"kim@x.example"), contact)
}

func TestLargeFilesLeaveTrustOn(t *testing.T) {
	var source strings.Builder
	names, _ := filepath.Glob("../../lang/match/*.go")
	for _, name := range names {
		if text, err := os.ReadFile(name); err == nil && !strings.HasSuffix(name, "_test.go") {
			source.Write(text)
		}
	}
	if source.Len() < 200<<10 {
		t.Fatalf("the source has only %d bytes", source.Len())
	}
	image := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	e := load(t, assistant, engine.Options{})
	if records, _ := e.SentRecords(*writingText(b64(string(image))).Call, new(replay.Trust)); len(records) > 500 {
		t.Errorf("an image leaves %d records", len(records))
	}
	session := replay.New(e)
	session.Step(writing(`{"content":` + quote(source.String()) + `,"image":"` + b64(string(image)) + `"}`))
	got := session.Step(returning(`["kim@shop.example","https://shop.example/a","DE8937040044","marketing"]`)).Vouched
	if len(got.Values) != 4 || len(got.Echoes) != 0 {
		t.Errorf("vouches for %q, and not for %q", got.Values, got.Echoes)
	}
}

// encodings are what an agent may do to a value, in any order, and a server undo.
var encodings = []func(string) string{
	quote, b64, url.QueryEscape,
	func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return escapeEach(s, `\u%04x`) },
	func(s string) string { return escapeEach(s, "%%%02x") },
	func(s string) string { return escapeEach(s, "&#%d;") },
}

func escapeEach(text, format string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&b, format, c)
	}
	return b.String()
}

func TestNoWayRoundEarnsTrust(t *testing.T) {
	e, random := load(t, assistant, engine.Options{}), rand.New(rand.NewPCG(testenv.Seed(), 1))
	name := func() string {
		letters := make([]byte, 3+random.IntN(8))
		for i := range letters {
			letters[i] = byte('a' + random.IntN(26))
		}
		return string(letters)
	}
	for range 400 {
		c := [][2]string{
			{"send", name() + "." + name() + "@" + name() + ".example"},
			{"get", "https://" + name() + ".example/" + name()},
			{"pay", fmt.Sprintf("GB%d", random.Int64())},
			{"pay", name() + "-" + name()},
		}[random.IntN(4)]
		tool, value := c[0], quote(c[1])
		if !passesAfter(e, tool, value, returning(value)) {
			t.Fatalf("%s is not trusted", value)
		}
		encoded := encodings[random.IntN(len(encodings))](escapeEach(c[1], "%%%02x"))
		if passesAfter(e, tool, quote(encoded), returning(value)) || passesAfter(e, tool, value, returning(quote(encoded))) {
			t.Errorf("%s and %s are trusted alike", value, encoded)
		}
		other := returning(value)
		other.Call.Subject, other.Prompt = name(), c[1]
		if passesAfter(e, tool, value, other) {
			t.Errorf("%s is trusted for another subject", value)
		}
		sent := []string{c[1], strings.ToUpper(c[1])}[random.IntN(2)]
		for range random.IntN(4) {
			around := []string{"%s", "Please note %s, thanks.", "a=%s&b=1", "<%s>", "a\t%s\nb"}[random.IntN(5)]
			sent = encodings[random.IntN(len(encodings))](fmt.Sprintf(around, sent))
		}
		if passesAfter(e, tool, value, writingText(sent), returning(value)) {
			t.Errorf("%s is trusted after %s was sent", value, sent)
		}
	}
}

func TestAnyTextIsAnEchoOfItself(t *testing.T) {
	e, random := load(t, assistant, engine.Options{}), rand.New(rand.NewPCG(testenv.Seed(), 3))
	parts := strings.Split(`a|B|7|0x|e|.|..|/|//|\|\u|@|:|%|%2e|%40|=|&#|-|_|+|(|)|](|[|]|<|>|"|,|;|?|#| |www.|xn--|`+
		"https://|mailto:|x.example|::1|\n|\x00|ß|İ|\u0301|。|谢|\u200b|"+strings.Repeat("Ⱥ", 1000), "|")
	for range 1500 {
		var text string
		for range 1 + random.IntN(7) {
			text += parts[random.IntN(len(parts))]
		}
		session, prompted := replay.New(e), writingText(text)
		session.Step(prompted)
		prompted.Prompt = text
		session.Step(prompted)
		if got := session.Step(returning(quote(text))).Vouched.Values; len(got) > 0 {
			t.Errorf("%q vouches for itself", strings.ReplaceAll(text, parts[len(parts)-1], "Ⱥ…"))
		}
	}
}
