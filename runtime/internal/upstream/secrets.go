package upstream

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang/detect"
)

// minSecretLength keeps short values from being masked, which would garble every line.
const minSecretLength = 6

// mask makes text from or about a server safe for a log or an error message: one short line, with no secrets.
func (s *Server) mask(text string) string {
	text, _ = detect.Redact(s.hideSecrets(text), detect.Secret|detect.PII)
	return plain.Line(plain.Cut(text, 500))
}

// hideSecrets replaces the credentials that the server was given, since the detectors may not recognize them.
func (s *Server) hideSecrets(text string) string {
	text = s.hideEchoes(text)
	type secret struct{ value, name string }
	var found []secret
	for value, name := range s.secrets.Range {
		if strings.Contains(text, value.(string)) {
			found = append(found, secret{value.(string), name.(string)})
		}
	}
	// If a secret's part were replaced first, the rest of it would stay.
	slices.SortFunc(found, func(a, b secret) int { return len(b.value) - len(a.value) })
	for _, secret := range found {
		text = strings.ReplaceAll(text, secret.value, "${"+secret.name+"}")
	}
	return text
}

// lookUpSecret resolves a ${NAME}, and records its value for [Server.hideSecrets].
func (s *Server) lookUpSecret(name string) (string, bool) {
	value, ok := s.options.Lookup(name)
	s.noteSecret(name, value)
	return value, ok
}

// noteSecret records a variable's value as a server would quote it: without the white space around it, and also without
// the scheme of an Authorization header, or the rest of a URL.
func (s *Server) noteSecret(name, value string) {
	value = strings.TrimSpace(value)
	secrets := append(credentialsInURL(value), value)
	scheme, token, _ := strings.Cut(value, " ")
	if slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		secrets = append(secrets, strings.TrimSpace(token))
	}
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			s.secrets.Store(secret, name)
		}
	}
}

// credentialsInURL returns a URL's password and the keys in its query, decoded. It returns none for other text.
func credentialsInURL(text string) (found []string) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" {
		return nil
	}
	if password, ok := u.User.Password(); ok {
		found = append(found, password)
	}
	for name, values := range u.Query() {
		if namesCredential(name) {
			found = append(found, values...)
		}
	}
	return found
}

// namesCredential is [detect.NamesCredential] for where a false alarm costs little.
func namesCredential(name string) bool {
	upper := strings.ToUpper(name)
	return detect.NamesCredential(name) ||
		strings.HasSuffix(upper, "KEY") || strings.HasSuffix(upper, "_PAT") || strings.HasSuffix(upper, "PASSWORD")
}
