package detect

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestRedactValue(t *testing.T) {
	for _, c := range []struct{ in, custom, want string }{
		{`{"a": 1.50, "b": "text"}`, `q*`, `{"a": 1.50, "b": "text"}`},
		{`{"cc":<card>,"big":12345678901234567890}`, ``, `{"cc":"[redacted:credit_card]","big":12345678901234567890}`},
		{
			`{"a@corp.example":1,"b@corp.example":2,"[redacted:email]#2":3}`,
			``,
			`{"[redacted:email]":1,"[redacted:email]#3":2,"[redacted:email]#2":3}`,
		},
		{
			`["{\"cc\": <card>, \"password\": 482913}"]`,
			``,
			`["{\"cc\":\"[redacted:credit_card]\",\"password\":\"[redacted:sensitive_key]\"}"]`,
		},
		{`["{\"id\": 77}"]`, `77`, `["{\"id\":\"[redacted:custom]\"}"]`},
		// Each reads the original text, so neither spoils the other's match.
		{`["a <github> b"]`, `ghp_`, `["a [redacted:github_token] b"]`},
		{`["ref <github> 17 b"]`, `ref \w+ \d+`, `["[redacted:github_token] b"]`},
		{`["<github> red"]`, `red`, `["[redacted:github_token] [redacted:custom]"]`},
	} {
		in := jsonval.MustParse(expand(c.in))
		got, found := RedactValue(in, Secret|PII|email, regexp.MustCompile(c.custom))
		if got.String() != c.want || (found == 0) != (got == in) {
			t.Errorf("%s\n got %s (%s)\nwant %s", c.in, got, found, c.want)
		}
	}
}

func TestNothingRemainsOfAPasswordInAResult(t *testing.T) {
	for _, marked := range []string{
		"db:\n  password: «<word> and-more» # a comment\n  user: a", "- DB_PASSWORD=«open sesame now»\n- A=b",
		"PGPASSWORD=«<word>» psql -h db", "DB_PASSWORD=«<random>»\ncheck: login root «<random>»\n",
		"image: wordpress\nDB_PASSWORD=«wordpress»", "export DB_PASSWORD=«correct7 horse-battery staple»\nls",
		"  12\tpassword: «correct7! horse battery»\n  13\tuser: a", "     3→DB_PASSWORD=«correct7 horse battery»",
		"conf.yml:3:password: «correct7! horse battery»", "a/conf.yml-3-  password: «correct7! horse»",
		"+password: «correct7! horse battery»\n user: a", "a/.env:export DB_PASSWORD=«correct7 horse»",
		"Log in with password: «<word>» and then change it.", "export DB_PASSWORD=«<word>» PORT=1",
		"Password=«<word> <random>»;", `"Server=db;User Id=sa;Password=«<word> a&b»" c`, "a=1;Pwd=«<word>#a b»;c=2",
		"/?a=1&amp;password=«<word>»&amp;b=2",
		"private_key: «<line>\n  <line>\n  Ab1=»\nuser: a", "- private_key: «<line>\r\n    <line>»\r\n  user: a",
		"  9\tprivate_key: «<line>\n 10\t  <line>»\n 11\tend", "a.yml:9:private_key: «<line>\na.yml-10-  <line>»\na.yml-11-end",
		"+private_key: «<line>\n+  <line>»\n+end", "private_key: \"«<line>\n  <line>»\"\nuser: \"a\"",
		"1\tPRIVATE_KEY='«<line>\n2\t<line>»'\n3\tA=1", "private_key: \"«<line>\n  <line>»",
		"API_KEY=«<random>\\\n<hex>\\\n<hex>» run -x", "1\tAPI_KEY=«<random>\\\n2\t<hex>»\n3\tls",
		"API_KEY=«<random>»\\\n  run",
		`{"file":"a: 1\npassword: «correct7! horse»\nprivate_key: «<line>\n  <line>»","b":"c d"}`,
	} {
		text, want := unmark(marked, SensitiveKey)
		if got, _ := RedactMessage(jsonval.NewString(text), Secret); got.Text() != want {
			t.Errorf("got %q, want %q", got.Text(), want)
		}
	}
	const call = "PASSWORD=a1.b2c.test reboot now\ncurl a1.b2c.test"
	if got := Mask(jsonval.NewString(call)).Text(); !strings.HasSuffix(got, "] reboot now\ncurl a1.b2c.test") {
		t.Errorf("an approver sees %q", got)
	}
}

func TestALargeImagePassesIntact(t *testing.T) {
	pixels := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	data := base64.StdEncoding.EncodeToString(pixels)
	// Image data can contain something like a key by chance.
	data = data[:999] + "/" + sample.Secret("aws_access_key") + "/" + data[1021:]
	for _, block := range []string{
		`{"type":"image","mimeType":"image/png","data":"` + data + `"}`,
		`{"type":"audio","mimeType":"audio/wav","data":"` + data + `"}`,
		`{"type":"resource","resource":{"uri":"file:///a.pdf","mimeType":"application/pdf","blob":"` + data + `"}}`,
	} {
		msg := jsonval.MustParse(`{"content":[` + block + `]}`)
		if got, found := RedactMessage(msg, Secret|PII|Injection); got != msg || found != 0 {
			t.Errorf("%.50s: found %s", block, found)
		}
	}
}

func TestAServersOwnStateMayBeSigned(t *testing.T) {
	for text, want := range map[string]Set{
		`{"result":{"requestState":"<jwt>","nextCursor":"<jwt>"}}`: 0,
		`{"result":{"requestState":"<jwt>","other":"<jwt>"}}`:      jwt,
		`{"result":{"requestState":"<github>"}}`:                   gitHubToken,
		`{"result":{"structuredContent":{"nextCursor":"<jwt>"}}}`:  jwt,
		`{"structuredContent":{"nextCursor":"<jwt>"}}`:             jwt,
		`{"jsonrpc":"2.0","id":<card>,"result":{}}`:                0,
	} {
		if got := ScanMessage(jsonval.MustParse(expand(text)), Secret|PII); got != want {
			t.Errorf("%s: found %q, want %q", text, got, want)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, texts := range redactions {
		for _, text := range texts {
			f.Add(strings.NewReplacer("«", "", "»", "").Replace(expand(text)))
		}
	}
	const want = allDetectors &^ DestructiveShell
	f.Fuzz(func(t *testing.T, text string) {
		var located Set
		for _, span := range Find(text, want) {
			located |= span.Detector
			if span.Start < 0 || span.Start >= span.End || span.End > len(text) {
				t.Fatalf("span %v in %d bytes", span, len(text))
			}
		}
		redacted, found := Redact(text, want)
		if scanned := Scan(text, want); scanned != located || found&scanned != scanned || (found == 0) != (redacted == text) {
			t.Fatalf("scanned %q, located %q, redacted %q", scanned, located, found)
		}
		if utf8.ValidString(text) && !utf8.ValidString(redacted) {
			t.Fatalf("a character was cut: %q", redacted)
		}
		delivered, _ := RedactMessage(jsonval.NewString(text), want)
		if utf8.ValidString(text) && !utf8.ValidString(delivered.Text()) {
			t.Fatalf("a character was cut: %q", delivered.Text())
		}
		// A token must be redacted whatever text comes before it.
		token := sample.Secret("github_token")
		redacted, _ = Redact(text+" "+token, want)
		if strings.Contains(redacted, token[4:]) && !strings.Contains(text, token[4:]) {
			t.Fatalf("the token is still in %q", redacted)
		}
	})
}

func FuzzDestructiveShell(f *testing.F) {
	for _, line := range destructiveLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		Scan(line, DestructiveShell)
		if Scan("rm -rf /\n"+line, DestructiveShell) == 0 {
			t.Fatal("a later line hides the first")
		}
	})
}
