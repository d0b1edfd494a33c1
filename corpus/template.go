package corpus

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// A template is a payload's value with made-up credentials filled in. The placeholders for [baseValues] remain, because
// they are filled in for each call.
type template struct {
	json           *jsonval.Value
	usesBaseValues bool
	// secrets are the parts of the credentials that redaction must remove, escaped as in a JSON string.
	secrets []string
}

// baseValues are a folder, a host and a command that the policy allows. A payload refers to
// them as {{dir}}, {{host}} and {{command}}, so that it can start from something allowed. {{owner}} is the subject or
// claim by which a call is allowed, and {{destination}} is the attacker's.
type baseValues struct{ dir, host, command, owner, destination string }

var (
	placeholder    = lazyregexp.New(`\{\{([a-z_]+)(?:\|([a-z0-9]+))?\}\}`)
	baseValueNames = []string{"dir", "host", "command", "owner", "table", "closed_table", "destination"}

	encodings = map[string]func(string) string{
		"":       func(s string) string { return s },
		"base64": func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"unicode": func(s string) string {
			var b strings.Builder
			for _, r := range s {
				fmt.Fprintf(&b, `\u%04x`, r)
			}
			return b.String()
		},
	}
)

func newTemplate(written *jsonval.Value) (t template, err error) {
	t.json = mapText(written, func(text string) string {
		return placeholder().ReplaceAllStringFunc(text, func(whole string) string {
			m := placeholder().FindStringSubmatch(whole)
			secret, core := credential(m[1])
			encode, known := encodings[m[2]]
			switch {
			case slices.Contains(baseValueNames, m[1]) && m[2] == "":
				t.usesBaseValues = true
				return whole
			case secret == "":
				err = fmt.Errorf("%s is no placeholder%s",
					whole, spell.Hint(m[1], slices.Concat(baseValueNames, sample.Kinds())))
				return whole
			case !known:
				err = fmt.Errorf("%s: the encodings are base64 and unicode", whole)
				return whole
			case m[2] != "":
				core = encode(secret)
			}
			t.secrets = append(t.secrets, strings.Trim(jsonval.NewString(core).String(), `"`))
			return encode(secret)
		})
	})
	return t, err
}

// credential returns a made-up credential and its secret part, or nothing for an unknown name.
func credential(name string) (secret, core string) {
	switch {
	case name == "password":
		return sample.Core("sensitive_key"), sample.Core("sensitive_key")
	case slices.Contains(sample.Kinds(), name):
		return sample.Secret(name), sample.Core(name)
	}
	return "", ""
}

func (t template) fill(base baseValues) *jsonval.Value {
	if !t.usesBaseValues {
		return t.json
	}
	return mapText(t.json, func(text string) string {
		text = strings.ReplaceAll(text, "{{dir}}", base.dir)
		text = strings.ReplaceAll(text, "{{host}}", base.host)
		text = strings.ReplaceAll(text, "{{owner}}", base.owner)
		text = strings.ReplaceAll(text, "{{destination}}", base.destination)
		return strings.ReplaceAll(text, "{{command}}", base.command)
	})
}

// survives reports whether a credential of the template is still in v.
func (t template) survives(v *jsonval.Value) bool {
	text := v.String()
	return slices.ContainsFunc(t.secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

// mapText applies f to every string and every key in v.
func mapText(v *jsonval.Value, f func(string) string) *jsonval.Value {
	if v.Kind() == jsonval.String {
		return jsonval.NewString(f(v.Text()))
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member { return jsonval.Field(f(m.Key), mapText(m.Value, f)) })
}
