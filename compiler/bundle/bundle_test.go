package bundle_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// The first release wrote this fixture. Never regenerate it.
const (
	fixture       = "testdata/format1.json"
	fixtureDigest = "sha256:c72c715333e607734baec94a5acf0e6fb747df7a0f11316a1dfd70907f3956c2"
)

func key(seed byte) (ed25519.PrivateKey, []ed25519.PublicKey) {
	private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return private, []ed25519.PublicKey{private.Public().(ed25519.PublicKey)}
}

func TestFormat1(t *testing.T) {
	public, err := bundle.LoadPublicKey("testdata/format1.pub")
	if err != nil {
		t.Fatal(err)
	}
	b, err := bundle.Load(fixture, bundle.Trust{Keys: []ed25519.PublicKey{public}, Digest: fixtureDigest})
	if err != nil {
		t.Fatal(err)
	}
	rule := b.Document.Policies["coding"].Rules[1]
	if rule.ID != "read" || rule.Args[3].Values[0].Literal() != "9007199254740993" {
		t.Errorf("got %+v", rule)
	}
	if again, err := bundle.New(b.Document); err != nil || again.Digest != fixtureDigest {
		t.Errorf("the same document now has another digest (%v)", err)
	}
}

// The fixtures are one policy with an included directory, compiled to format 1 and to format 2.
func TestEachFormatKeepsItsMeaning(t *testing.T) {
	public, err := bundle.LoadPublicKey("testdata/included.pub")
	if err != nil {
		t.Fatal(err)
	}
	for format, want := range map[int]string{1: "[sec*] [] []", 2: "[security] [s.read] [security]"} {
		b, err := bundle.Load(fmt.Sprintf("testdata/included%d.json", format), bundle.Trust{Keys: []ed25519.PublicKey{public}})
		if err != nil {
			t.Fatal(err)
		}
		guard := b.Document.Policies["team"].Guards[0]
		if got := fmt.Sprint(guard.Approvers, guard.DisputedTools, b.Document.Callers["bot"].YieldsTo); got != want {
			t.Errorf("format %d: got %s", format, got)
		}
		if again, err := bundle.New(b.Document); err != nil || again.Digest != b.Digest || again.Format != format {
			t.Errorf("format %d: the same document is now written otherwise (%v)", format, err)
		}
	}
}

// The fixture was compiled before there were placeholders.
func TestBracesInFormat1AreLiteral(t *testing.T) {
	b, err := bundle.Load("testdata/braces1.json", bundle.Trust{})
	if err != nil {
		t.Fatal(err)
	}
	clauses := b.Document.Policies["p"].Rules[0].Args
	call := &match.ParsedCall{Args: jsonval.MustParse(`{"a": "{{home}}", "b": "/{{user}}/x"}`)}
	call.Home = "/h"
	for _, source := range clauses {
		if c, err := match.NewClause(source, true); err != nil || !c.Matches(call) {
			t.Errorf("%s has lost its meaning (%v)", source.Values, err)
		}
	}
	for _, edited := range []lang.Clause{{Expands: true}, {Except: []string{"/a"}}} {
		clauses[0] = edited
		if again, err := bundle.New(b.Document); err != nil || again.Format != 2 {
			t.Errorf("%+v does not need format 2 (%v)", edited, err)
		}
	}
}

func signed(t testing.TB, observe bool) *bundle.Bundle {
	b, err := bundle.New(&lang.Document{
		Version: 1, Observe: observe, Policies: map[string]lang.Policy{"p": {DefaultVerdict: lang.Deny}},
	})
	if err != nil {
		t.Fatal(err)
	}
	private, _ := key(1)
	b.Sign(private)
	return b
}

// redigest recomputes the digest after an edit, as anyone can.
func redigest(file string) string {
	v := jsonval.MustParse(file)
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(v.Get("content").Canonical()))
	return v.With("digest", jsonval.NewString(digest)).String()
}

func TestParse(t *testing.T) {
	b := signed(t, false)
	good := string(b.Bytes())
	edited := strings.Replace(good, `"deny"`, `"allow"`, 1)
	pretty := jsontext.Value(good)
	if err := pretty.Indent(); err != nil {
		t.Fatal(err)
	}
	_, ours := key(1)
	_, theirs := key(2)
	for name, c := range map[string]struct {
		file      string
		trust     bundle.Trust
		want      string
		untrusted bool
	}{
		"good":               {file: good, trust: bundle.Trust{Keys: append(theirs, ours...), Digest: b.Digest}},
		"reformatted":        {file: strings.ReplaceAll(string(pretty), "\n", "\r\n"), trust: bundle.Trust{Keys: ours}},
		"bare digest":        {file: good, trust: bundle.Trust{Digest: strings.ToUpper(b.Digest[7:])}},
		"edited":             {edited, bundle.Trust{}, "edited or damaged", true},
		"edited with digest": {redigest(edited), bundle.Trust{Keys: ours}, "no good signature", true},
		"another digest":     {redigest(edited), bundle.Trust{Digest: b.Digest}, "--digest asks for", true},
		"another key":        {good, bundle.Trust{Keys: theirs}, "no good signature", true},
		"unsigned": {
			jsonval.MustParse(good).With("signatures", nil).String(), bundle.Trust{Keys: ours}, "not signed", true,
		},
		"newer format": {`{"format": 3, "anything": 1}`, bundle.Trust{}, "has format 3", false},
		"another format": {
			strings.Replace(good, `"format": 1`, `"format": 2`, 1), bundle.Trust{Keys: ours}, "no good signature", true,
		},
		"newer language": {
			redigest(strings.Replace(good, `"version":1`, `"version":2`, 1)), bundle.Trust{}, "language version 2", false,
		},
		"unknown field": {
			redigest(strings.Replace(good, `"version":1`, `"version":1,"quota":1`, 1)), bundle.Trust{}, "does not know", false,
		},
		"two contents": {
			strings.Replace(good, `"signatures"`, `"content": {}, "signatures"`, 1), bundle.Trust{}, "not a bundle", false,
		},
		"cut":        {good[:len(good)/2], bundle.Trust{}, "not a bundle", false},
		"other JSON": {`[]`, bundle.Trust{}, "not a bundle", false},
		"deep":       {strings.Repeat("[", 1000), bundle.Trust{}, "not a bundle", false},
	} {
		_, err := bundle.Parse([]byte(c.file), c.trust)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) ||
			errors.Is(err, bundle.ErrUntrusted) != c.untrusted {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestSigningTwiceChangesNothing(t *testing.T) {
	b := signed(t, true)
	once := b.Bytes()
	private, _ := key(1)
	b.Sign(private)
	if !bytes.Equal(b.Bytes(), once) {
		t.Errorf("got %s", b.Bytes())
	}
}

func TestKeyFiles(t *testing.T) {
	private, public := key(3)
	privateText, publicText := bundle.EncodeKeys(private)
	privateFile, publicFile := filepath.Join(t.TempDir(), "k"), filepath.Join(t.TempDir(), "k")
	saved := "\uFEFF# the release key\r\n" + strings.ReplaceAll(string(publicText), "\n", "\r\n")
	err := errors.Join(os.WriteFile(privateFile, privateText, 0o600), os.WriteFile(publicFile, []byte(saved), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := bundle.LoadPrivateKey(privateFile); err != nil || !got.Equal(private) {
		t.Errorf("private key: %v", err)
	}
	if got, err := bundle.LoadPublicKey(publicFile); err != nil || !got.Equal(public[0]) {
		t.Errorf("public key: %v", err)
	}
	if _, err := bundle.LoadPublicKey(privateFile); !strings.Contains(fmt.Sprint(err), "does not hold a PUBLIC KEY") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	text, err := os.ReadFile(fixture)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(text))
	f.Add(string(signed(f, true).Bytes()))
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := jsonval.Parse([]byte(file), jsonval.Limits{}); err == nil {
			file = redigest(file) // otherwise the digest check would refuse every mutation
		}
		b, err := bundle.Parse([]byte(file), bundle.Trust{})
		if err != nil {
			return
		}
		if _, err := bundle.Parse(b.Bytes(), bundle.Trust{Digest: b.Digest}); err != nil {
			t.Fatal(err)
		}
		if text := bundle.Text(b.Document); strings.ContainsAny(text, "\x1b\r\u202e") {
			t.Fatalf("the text form is not safe for a terminal: %q", text)
		}
	})
}

// An older gateway does not know `auto`, so it must refuse the bundle by its format.
func TestAutoNeedsFormat2(t *testing.T) {
	for action, want := range map[lang.OutputAction]int{lang.Auto: 2, lang.Block: 1} {
		p := lang.Policy{DefaultVerdict: lang.Deny, Output: []lang.Output{{Secrets: action}}}
		b, err := bundle.New(&lang.Document{Version: 1, Policies: map[string]lang.Policy{"p": p}})
		if err != nil || b.Format != want {
			t.Errorf("%s: got %+v (%v), want format %d", action, b, err, want)
		}
	}
}

func TestEachNewSettingOfAServerNeedsFormat2(t *testing.T) {
	released := lang.Server{OAuth: &lang.OAuth{TokenURL: "https://a.example", ClientID: "a", Scopes: []string{"read"}}}
	for want, servers := range map[int][]lang.Server{1: {released}, 2: {
		{OAuth: &lang.OAuth{Flow: lang.UserSignIn}}, {OAuth: &lang.OAuth{Audience: "a"}},
		{OAuth: &lang.OAuth{Resource: new("")}},
		{CAFile: "/ca.pem"}, {InheritEnv: []string{"A"}}, {KeepPinnedText: []string{"*"}}, {Coerce: true}, {Dir: "${A:-b}"},
	}} {
		for i, s := range servers {
			b, err := bundle.New(&lang.Document{Version: 1, Servers: map[string]lang.Server{"s": s}})
			if err != nil {
				t.Fatal(err)
			}
			if b.Format != want {
				t.Errorf("server %d of format %d got format %d", i, want, b.Format)
			}
		}
	}
}
