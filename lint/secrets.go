package lint

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
)

var reference = regexp.MustCompile(`\$\{[^}]*\}`)

// credential names what a field holds, or returns "". Its key says what the value is for.
func credential(key, text string) string {
	if reference.MatchString(text) {
		// What is left around a reference, as "Bearer ", is no value of that key.
		key, text = "", reference.ReplaceAllString(text, " ")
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
	// The most telling name comes first.
	names := found.Names()
	if found != detect.SensitiveKey {
		names = (found &^ detect.SensitiveKey).Names()
	}
	return names[0]
}

func (c *checker) checkSecret(key, text string, field ...string) {
	if what := credential(key, text); what != "" {
		c.reportSecret(what, field)
	}
}

func (c *checker) reportSecret(what string, field []string) {
	if field[0] == "servers" && c.waived(literalSecret, field[1]+".*") {
		return
	}
	c.add(Finding{
		ID: literalSecret, Severity: lang.Error, Place: c.sources.Find(field...),
		Message: fmt.Sprintf("%s holds a credential (%s), which Git and every bundle would keep", strings.Join(field, "."), what),
		Fix:     "write ${NAME} here and set NAME where the gateway runs; if it was ever committed, replace the credential",
	})
}

func (c *checker) checkSecrets(fields map[string]string, field ...string) {
	for _, key := range sorted(fields) {
		c.checkSecret(key, fields[key], at(field, key)...)
	}
}

func (c *checker) checkServerSecrets(name string, s lang.Server) {
	c.checkSecret("", s.URL, "servers", name, "url")
	c.checkSecrets(s.Headers, "servers", name, "headers")
	c.checkSecrets(s.Env, "servers", name, "env")
	for i, word := range s.Command {
		// As --token=VALUE, -e TOKEN=VALUE, --header "Name: VALUE" or --token VALUE.
		key, value := "", word
		if cut := strings.IndexAny(word, "=:"); cut > 0 && credential("", word) == "" {
			key, value = word[:cut], strings.TrimSpace(word[cut+1:])
		} else if i > 0 && strings.HasPrefix(s.Command[i-1], "-") && !strings.Contains(s.Command[i-1], "=") && !strings.HasPrefix(word, "-") {
			key = s.Command[i-1]
		}
		c.checkSecret(strings.TrimLeft(key, "-"), value, "servers", name, "command", strconv.Itoa(i))
	}
	if s.OAuth != nil {
		c.checkSecret("", s.OAuth.TokenURL, "servers", name, "oauth", "token_url")
		if secret := s.OAuth.ClientSecret; secret != "" && !reference.MatchString(secret) {
			c.reportSecret("a client secret", []string{"servers", name, "oauth", "client_secret"})
		}
	}
}

func (c *checker) checkRuleSecrets(s *subject) {
	check := func(field []string, texts ...string) {
		if i := slices.IndexFunc(texts, func(text string) bool { return credential("", text) != "" }); i >= 0 {
			c.onRule(s, field, literalSecret, lang.Error,
				fmt.Sprintf("%s holds a credential (%s), which Git and every bundle would keep", s, credential("", texts[i])),
				"to stop credentials, use `detect: secret` or the preset secrets-in-args; if it was ever committed, replace the credential")
		}
	}
	check([]string{"reason"}, s.Reason)
	check([]string{"redact_regex"}, s.RedactRegex...)
	for field, conditions := range s.AllConditions() {
		for i, written := range conditions.Args {
			check(at(field, "args", strconv.Itoa(i)), written.Texts()...)
		}
	}
}
