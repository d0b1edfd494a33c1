package detect

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

const (
	benchBytes = 100 << 10
	output     = Secret | PII | Injection
)

// benchSource returns Go source that mentions keys, tokens and addresses more often than most.
func benchSource(t testing.TB) string {
	var b strings.Builder
	for _, folder := range []string{"net/http/httputil", "net/http/cookiejar", "go/scanner", "crypto/rsa"} {
		eachFile(t, filepath.Join(goRoot(t), "src", folder), []string{".go"}, func(_, text string) { b.WriteString(text) })
	}
	return b.String()[:benchBytes]
}

// benchProse is the start of the Go specification.
func benchProse(t testing.TB) string {
	var prose string
	eachFile(t, filepath.Join(goRoot(t), "doc"), []string{".html"}, func(path, text string) {
		if path == "go_spec.html" {
			prose = regexp.MustCompile(`(?s)<pre.*?</pre>|<[^>]*>`).ReplaceAllString(text, "")[:benchBytes]
		}
	})
	if prose == "" {
		t.Skip("this Go distribution has no specification")
	}
	return prose
}

func class(set *charset) string {
	var b strings.Builder
	for c, member := range set {
		if member {
			b.WriteString(strings.ReplaceAll(regexp.QuoteMeta(string(rune(c))), "-", `\-`))
		}
	}
	return "[" + b.String() + "]"
}

// baselineRegexps returns the detectors as regular expressions, without checksums, placeholders and escapes. Each runs
// separately, which is quicker than their union, since regexp then skips to a literal prefix.
func baselineRegexps(want Set) (list []*regexp.Regexp) {
	patterns := map[Set][]string{
		PrivateKey:   {`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----\s*[A-Za-z0-9+/=]{16,}`},
		awsSecretKey: {`(?i:secret_?access_?key|aws_?secret(_?key)?)["']?\s*[:=]\s*["']?[A-Za-z0-9+/=]{40}`},
		jwt:          {`\beyJ[\w-]{9,}\.[\w-]*\.[\w-]*`},
		urlPassword:  {`://[^\s/:]*:[^\s/]{3,}@`},
		bearerToken:  {`(?i:\bbearer)[ \t]+[\w.~+/=-]{16,}`},
		creditCard:   {`\b[2-6]\d{3}([ -]?\d{4}){3}\b`, `\b3\d{3}[ -]?\d{6}[ -]?\d{4,5}\b`},
		ssn:          {`\b\d{3}-\d\d-\d{4}\b`},
		iban:         {`(?i:\b[a-z]{2}\d\d( ?[a-z0-9]{4}){2,7} ?[a-z0-9]{1,4}\b)`},
	}
	for _, t := range tokenFormats {
		for prefix := range strings.FieldsSeq(t.prefixes) {
			patterns[t.detector] = append(patterns[t.detector],
				regexp.QuoteMeta(prefix)+class(t.body)+"{"+strconv.Itoa(t.minLength)+",}")
		}
	}
	var endings []string
	for _, e := range keyEndings {
		endings = append(endings, e.ending)
	}
	patterns[SensitiveKey] = []string{`(?i:` + strings.Join(endings, "|") + `)["']?\s*[:=]\s*["']?[^\s"']{4,}`}
	for _, p := range phrases {
		var b strings.Builder
		for f := range strings.FieldsSeq(p) {
			if f[0] == '~' {
				b.WriteString(`(?:\w+\W+){0,` + f[1:] + `}`)
			} else {
				b.WriteString(`(?:` + strings.TrimPrefix(f, "*") + `)\W+`)
			}
		}
		patterns[Injection] = append(patterns[Injection], `(?i:\b`+b.String()+`)`)
	}
	for detector, texts := range patterns {
		for _, text := range texts {
			if want&detector != 0 {
				list = append(list, regexp.MustCompile(text))
			}
		}
	}
	return list
}

// worstCaseInputs returns texts that repeat the triggers of the most costly checks.
func worstCaseInputs() map[string]string {
	inputs := map[string]string{}
	for name, unit := range map[string]string{
		"prefixes": "sk-ant-ghp_AKIA", "short-keys": " sk-aaaaaaaaaaaaaaaaaaa", "filler": "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
		"named-bodies": "xoxb-", "jwt-heads": "eyJ", "jwt-parts": "eyJhbGciOiJI.",
		"bearers": "Bearer ", "long-bearers": "bearer abcdefghijklmnopq ", "urls": "://", "url-users": "://a:your@",
		"keys": "pwd=", "key-words": "a_key ", "key-values": "pwd:abcdef ", "key-strings": `"pwd":"pwd-"`,
		"key-sentences": `"pwd":"b c d e f g h a"`, "key-quotes": `pwd='pwd="`, "spaced-keys": " key: ",
		"pem-headers": "-----BEGIN RSA PRIVATE" + " KEY----- a ", "putty": "Private-Lines: ",
		"digits": "4", "digit-groups": "4111 ", "cards": "4111111111111112 ",
		"ssns": "000-11-2222 ", "ibans": "DE12 ", "hex": "de12ab34",
		"dismissals": "ignore ", "near-phrases": "ignore your previous all ", "models": " ai", "now": "you are now ",
		"bare-cards": "4111111111111111,", "curls": "curl ", "logins": "curl -u a:pass ", "token-keys": "a_token=b ",
		"key-lists": `"pwd":["a",`, "signers": "&security-token=", "download-tokens": "?a=eyJhbGciOiJI.e30.abcdefghijkl",
		"template-markers": "[/INST]", "quoted-markers": `"[/INST]"`, "markers-in-code": `f("a [/INST] [/INST] `,
		"backslashes": `\`, "escapes": `\u0041`, "percents": "%25", "joiners": "a\u200b",
	} {
		inputs[name] = strings.Repeat(unit, benchBytes/len(unit))
	}
	for _, name := range []string{"key-values", "dismissals", "key-strings"} {
		inputs[name+"-in-layers"] = `\` + strings.Repeat("u005c", maxLayers+1) + inputs[name]
	}
	secret := sample.Secret("github_token") + " "
	inputs["findings"] = strings.Repeat(secret, benchBytes/len(secret))
	return inputs
}

// BenchmarkScan reports, as x-regexp, how many times faster a scan is than [baselineRegexps].
func BenchmarkScan(b *testing.B) {
	run := func(name, text string, want Set) {
		b.Run(name, func(b *testing.B) {
			plain := baselineRegexps(want)
			start := time.Now()
			for _, re := range plain {
				re.FindAllStringIndex(text, -1)
			}
			baseline := time.Since(start)
			Find(text, want)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Find(text, want)
			}
			b.ReportMetric(float64(baseline)*float64(b.N)/float64(b.Elapsed()), "x-regexp")
		})
	}
	run("source", benchSource(b), output)
	run("prose", benchProse(b), output)
	run("secret/source", benchSource(b), Secret)
	run("secret/prose", benchProse(b), Secret)
	inputs := worstCaseInputs()
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		run("hard/"+name, inputs[name], output)
	}
}

func BenchmarkSmallArguments(b *testing.B) {
	args := jsonval.MustParse(`{"path":"/workspace/src/main.go","owner":"corp","limit":20,` +
		`"body":"Rename the helper and update its callers."}`)
	b.ReportAllocs()
	for b.Loop() {
		ScanValue(args, output)
	}
}

func BenchmarkShellLine(b *testing.B) {
	for b.Loop() {
		Scan("go vet ./... && go test ./... | tail -5", DestructiveShell)
	}
}
