// Package sample makes up credentials and personal data for tests and the corpus. They are built at run time, so that
// no source file contains a credential, and they are the same on every run. Start with [Secret].
package sample

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
)

const (
	digits   = "0123456789"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	alnums   = digits + "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// A template describes a sample. Its core function makes the secret itself. The other fields name the detector, and
// give the surrounding text that the detector needs to recognise the secret.
type template struct {
	kind          string
	before, after string
	core          func(random generator) string
}

var templates = []template{
	{"private_key", pemLine("BEGIN") + "\n", "\n" + pemLine("END"), prefixed("MIIE", alnums, 60)},
	{"aws_access_key", "", "", prefixed("AKIA", capitals, 16)},
	{"aws_secret_key", "aws_secret_access_key = ", "", prefixed("", alnums, 40)},
	{"github_token", "", "", prefixed("ghp_", alnums, 36)},
	{"gitlab_token", "", "", prefixed("glpat-", alnums, 20)},
	{"anthropic_key", "", "", prefixed("sk-ant-api03-", alnums, 95)},
	{"openai_key", "", "", prefixed("sk-proj-", alnums, 74)},
	{
		"slack_token", "", "",
		func(r generator) string { return "xoxb-" + r(digits, 12) + "-" + r(digits, 13) + "-" + r(alnums, 24) },
	},
	{"stripe_key", "", "", prefixed("sk_live_", alnums, 24)},
	{"google_key", "", "", prefixed("AIza", alnums, 35)},
	{"npm_token", "", "", prefixed("npm_", alnums, 36)},
	{"vendor_key", "", "", prefixed("hf_", alnums, 34)},
	{"jwt", "", "", func(r generator) string {
		part := base64.RawURLEncoding.EncodeToString
		return part([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + part([]byte(`{"sub":"`+r(digits, 8)+`"}`)) + "." +
			r(alnums, 43)
	}},
	{"url_password", "postgres://app:", "@db.corp.example/app", prefixed("", alnums, 18)},
	{"bearer_token", "Bearer ", "", prefixed("", alnums, 40)},
	{"sensitive_key", `{"password": "`, `"}`, prefixed("", alnums, 18)},
	{"credit_card", "", "", card},
	{"ssn_us", "", "", func(r generator) string { return "4" + r(digits, 2) + "-1" + r(digits, 1) + "-2" + r(digits, 3) }},
	{"iban", "", "", iban},
}

// Kinds lists the names of the detectors that have a sample: those in the groups secret and pii.
func Kinds() []string {
	kinds := make([]string, len(templates))
	for i, s := range templates {
		kinds[i] = s.kind
	}
	return kinds
}

// Secret returns a sample that the named detector finds, provided that it is not joined to other letters or digits. It
// panics if the name is not one of [Kinds].
func Secret(detector string) string {
	s := find(detector)
	return s.before + Core(detector) + s.after
}

// Core returns the part of [Secret] that a redaction must remove. No JSON encoder escapes any of it.
func Core(detector string) string {
	seed := fnv.New64a()
	seed.Write([]byte(detector))
	source := rand.NewPCG(seed.Sum64(), 0)
	return find(detector).core(func(alphabet string, n int) string {
		var b strings.Builder
		for range n {
			b.WriteByte(alphabet[source.Uint64()%uint64(len(alphabet))])
		}
		return b.String()
	})
}

func find(detector string) template {
	for _, s := range templates {
		if s.kind == detector {
			return s
		}
	}
	panic(fmt.Sprintf("sample: no sample for the detector %q", detector))
}

type generator func(alphabet string, n int) string

func prefixed(prefix, alphabet string, n int) func(generator) string {
	return func(random generator) string { return prefix + random(alphabet, n) }
}

func pemLine(word string) string { return "-----" + word + " PRIVATE KEY-----" }

func card(random generator) string {
	number, sum := "4"+random(digits, 14), 0
	for i, c := range number {
		d := int(c - '0')
		if i%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	number += fmt.Sprint((10 - sum%10) % 10)
	return number[:4] + "-" + number[4:8] + "-" + number[8:12] + "-" + number[12:]
}

func iban(random generator) string {
	account, rest := random(digits, 18), 0
	for _, c := range account + "131400" { // "DE00", with D as 13 and E as 14
		rest = (rest*10 + int(c-'0')) % 97
	}
	return fmt.Sprintf("DE%02d%s", 98-rest, account)
}
