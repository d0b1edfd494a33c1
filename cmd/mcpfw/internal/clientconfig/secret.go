package clientconfig

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang/detect"
)

// A secret left in a policy goes into git, while a plain value in the
// environment file costs nothing. So here, unlike in a detector, doubt hides.

var (
	secretName  = regexp.MustCompile(`(?i)key|token|secret|passw|passphrase|auth|credential|cookie|session|signature|bearer|(^|[_-])(pat|pwd?|pass|pin|dsn|sig|code)$`)
	plainHeader = regexp.MustCompile(`(?i)^(accept(-\w+)?|content-type|user-agent|.*-version)$`)
	scheme      = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey) +`)
	longWord    = regexp.MustCompile(`[A-Za-z0-9+_=-]{20,}`)
	assignment  = regexp.MustCompile(`(?s)^(-{0,2}[A-Za-z_][\w.-]*)=(.*)$`)
	headerLine  = regexp.MustCompile(`(?s)^([\w-]+)(: *)(.*)$`)
	isURL       = regexp.MustCompile(`^[a-zA-Z][\w+.:-]*://\S*$`)
	urlPassword = regexp.MustCompile(`^([a-zA-Z][\w+.:-]*://[^/:@]*:)([^/]*)(@.*)$`)
	urlQuery    = regexp.MustCompile(`[?&;#][^=&;#?]+=[^&;#]*`)
	urlSegment  = regexp.MustCompile(`/[^/?#]+`)
)

func looksSecret(value string) bool {
	return detect.Scan(value, detect.Secret) != 0 || slices.ContainsFunc(longWord.FindAllString(value, -1), looksRandom)
}

// looksRandom tells a key from a package's name by how often it turns between letters and digits, or cases.
func looksRandom(word string) bool {
	turns, last := 0, rune(word[0])
	for _, r := range word[1:] {
		if unicode.IsDigit(r) != unicode.IsDigit(last) || unicode.IsUpper(r) && unicode.IsLower(last) {
			turns++
		}
		last = r
	}
	return turns*5 >= len(word)
}

// literals hides the parts of a value that are not references.
func (im *importer) literals(name, value string) string {
	var b strings.Builder
	refs := append(reference.FindAllString(value, -1), "")
	for i, literal := range reference.Split(value, -1) {
		// Beside a reference, a few characters only join it to the next.
		if literal != "" && (len(refs) == 1 || len(literal) > 3) {
			literal = im.hide(name, literal)
		}
		b.WriteString(literal + refs[i])
	}
	return b.String()
}

// unlessPlain hides what is left of a value if it still looks like a secret, or would be read as a reference.
func (im *importer) unlessPlain(name, value string) string {
	if rest := reference.ReplaceAllString(value, "$$X"); looksSecret(rest) || strings.Contains(rest, "${") {
		return im.literals(name, value)
	}
	return value
}

func (im *importer) variable(name, value string) string {
	switch {
	case secretName.MatchString(name) && value != "true" && value != "false":
		return im.literals(name, value)
	case isURL.MatchString(value):
		return im.url(value)
	case secretName.MatchString(value) && strings.ContainsAny(value, "=:"): // a connection string, or JSON
		return im.literals(name, value)
	}
	return im.unlessPlain(name, value)
}

func (im *importer) header(name, value string) string {
	if plainHeader.MatchString(name) {
		return im.unlessPlain(name, value)
	}
	if strings.EqualFold(name, "Authorization") {
		name = "token"
	}
	prefix := scheme.FindString(value)
	return prefix + im.literals(im.server+"_"+strings.TrimPrefix(strings.ToLower(name), "x-"), value[len(prefix):])
}

// url hides a password, and the query values and path segments that are keys. The host stays, for the reviewer.
func (im *importer) url(text string) string {
	if parts := urlPassword.FindStringSubmatch(text); parts != nil {
		text = parts[1] + im.literals(im.server+"_password", parts[2]) + parts[3]
	}
	text = urlQuery.ReplaceAllStringFunc(text, func(pair string) string {
		name, value, _ := strings.Cut(pair, "=")
		if secretName.MatchString(name[1:]) {
			return name + "=" + im.literals(im.server+"_"+name[1:], value)
		}
		return name + "=" + im.unlessPlain(im.server+"_"+name[1:], value)
	})
	text = urlSegment.ReplaceAllStringFunc(text, func(segment string) string {
		return "/" + im.unlessPlain(im.server+"_key", segment[1:])
	})
	return im.unlessPlain(im.server+"_url", text)
}

func (im *importer) arguments(words []string) []string {
	out := slices.Clone(words)
	for i := 1; i < len(words); i++ {
		out[i] = im.argument(words[i-1], words[i])
	}
	return out
}

func (im *importer) argument(before, word string) string {
	flag := strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && !strings.HasPrefix(word, "--")
	if parts := headerLine.FindStringSubmatch(word); parts != nil && flag && (before == "-H" || strings.HasPrefix(before, "--header")) {
		return parts[1] + parts[2] + im.header(parts[1], parts[3])
	}
	if flag && secretName.MatchString(before) {
		return im.literals(im.server+before, word)
	}
	if parts := assignment.FindStringSubmatch(word); parts != nil {
		if strings.HasPrefix(word, "-") {
			return parts[1] + "=" + im.variable(im.server+parts[1], parts[2])
		}
		return parts[1] + "=" + im.variable(parts[1], parts[2])
	}
	if _, err := os.Stat(word); err == nil { // a folder with an odd name is still a folder
		return word
	}
	if isURL.MatchString(word) {
		return im.url(word)
	}
	if secretName.MatchString(word) && strings.ContainsAny(word, `="`) {
		return im.literals(im.server+"_argument", word)
	}
	return im.unlessPlain(im.server+"_argument", word)
}
