package lint

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

var envReference = lazyregexp.New(`\$\{[^}]*\}`)

// credentialKind returns the name of the detector that finds a credential in the text, or "". The key is the name of
// the field that has the text. A key such as "password" can mark the text as a secret.
func credentialKind(key, text string) string {
	text = lang.WithEnvDefaults(text)
	if envReference().MatchString(text) {
		// In "Bearer ${TOKEN}", the secret is in the environment. Ignore the key, so that a key such as Authorization does
		// not mark the remaining text as a secret.
		key, text = "", envReference().ReplaceAllString(text, " ")
	}
	found := detect.ScanField(key, text, detect.Secret)
	if address, err := url.Parse(text); err == nil && found == 0 && address.Host != "" {
		for name, values := range address.Query() {
			found |= detect.ScanField(name, values[0], detect.Secret)
		}
	}
	if found == 0 {
		return ""
	}
	// Prefer a specific detector to sensitive_key.
	names := found.Names()
	if found != detect.SensitiveKey {
		names = (found &^ detect.SensitiveKey).Names()
	}
	return names[0]
}

func (c *checker) checkSecret(key, text string, field ...string) {
	if kind := credentialKind(key, text); kind != "" {
		c.reportSecret(kind, field)
	}
}

const secretMessage = "%s holds a credential (%s), which Git and every bundle would keep"

func (c *checker) reportSecret(kind string, field []string) {
	c.reportField(field, Finding{
		ID: literalSecret, Severity: lang.Error,
		Message: fmt.Sprintf(secretMessage, strings.Join(field, "."), kind),
		Fix:     "write ${NAME} here and set NAME where the gateway runs; if it was ever committed, replace the credential",
	})
}

func (c *checker) checkSecrets(fields map[string]string, field ...string) {
	for _, key := range sortedKeys(fields) {
		c.checkSecret(key, fields[key], subfield(field, key)...)
	}
}

func (c *checker) checkServerSecrets(name string, s lang.Server) {
	c.checkSecret("", s.URL, "servers", name, "url")
	c.checkSecrets(s.Headers, "servers", name, "headers")
	c.checkSecrets(s.Env, "servers", name, "env")
	for i, word := range s.Command {
		word = lang.WithEnvDefaults(word)
		// Find the key in --token=VALUE, -e TOKEN=VALUE, --header "Name: VALUE" or --token VALUE.
		followsFlag := i > 0 && strings.HasPrefix(s.Command[i-1], "-") && !strings.Contains(s.Command[i-1], "=")
		key, value := "", word
		if cut := strings.IndexAny(word, "=:"); cut > 0 && credentialKind("", word) == "" {
			key, value = word[:cut], strings.TrimSpace(word[cut+1:])
		} else if followsFlag && !strings.HasPrefix(word, "-") {
			key = s.Command[i-1]
		}
		c.checkSecret(strings.TrimLeft(key, "-"), value, "servers", name, "command", strconv.Itoa(i))
	}
	if s.OAuth != nil {
		c.checkSecret("", s.OAuth.TokenURL, "servers", name, "oauth", "token_url")
		if secret := lang.WithEnvDefaults(s.OAuth.ClientSecret); secret != "" && !envReference().MatchString(secret) {
			c.reportSecret("a client secret", []string{"servers", name, "oauth", "client_secret"})
		}
	}
}

func (c *checker) checkRuleSecrets(rule *checkedRule) {
	check := func(field []string, texts ...string) {
		if i := slices.IndexFunc(texts, func(text string) bool { return credentialKind("", text) != "" }); i >= 0 {
			c.reportRule(rule, field, literalSecret, lang.Error,
				fmt.Sprintf(secretMessage, rule, credentialKind("", texts[i])),
				"to stop credentials, use `detect: secret` or the preset secrets-in-args; "+
					"if it was ever committed, replace the credential")
		}
	}
	check([]string{"reason"}, rule.Reason)
	check([]string{"redact_regex"}, rule.RedactRegex...)
	for field, conditions := range rule.AllConditions() {
		for i, cl := range conditions.Args {
			check(subfield(field, "args", strconv.Itoa(i)), cl.Texts()...)
		}
	}
}
