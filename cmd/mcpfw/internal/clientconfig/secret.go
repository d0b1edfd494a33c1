package clientconfig

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// The methods named clean* return a value with its secrets replaced by ${NAME} references. Unlike package detect, they
// treat anything suspicious as a secret: a secret left in a policy ends up in git, while a harmless value in the
// environment file costs nothing.

var (
	secretName = lazyregexp.New(`(?i)key|token|secret|passw|passphrase|auth|credential|cookie|session|signature|` +
		`bearer|(^|[_-])(pat|pwd?|pass|pin|dsn|sig|code)$`)
	harmlessHeader = lazyregexp.New(`(?i)^(accept(-\w+)?|content-type|user-agent|.*-version)$`)
	scheme         = lazyregexp.New(`(?i)^(bearer|basic|token|apikey) +`)
	longWord       = lazyregexp.New(`[A-Za-z0-9+_=-]{20,}`)
	assignment     = lazyregexp.New(`(?s)^(-{0,2}[A-Za-z_][\w.-]*)=(.*)$`)
	headerLine     = lazyregexp.New(`(?s)^([\w-]+)(: *)(.*)$`)
	isURL          = lazyregexp.New(`^[a-zA-Z][\w+.:-]*://\S*$`)
	urlPassword    = lazyregexp.New(`^([a-zA-Z][\w+.:-]*://[^/:@]*:)([^/]*)(@.*)$`)
	urlQuery       = lazyregexp.New(`[?&;#][^=&;#?]+=[^&;#]*`)
	urlSegment     = lazyregexp.New(`/[^/?#]+`)
	startsAtFolder = lazyregexp.New(`^\$\{(PWD|HOME|USERPROFILE|CLAUDE_PLUGIN_ROOT|EXTENSION_PATH)\}[\w./\\-]*$`)
)

func looksSecret(value string) bool {
	return detect.Scan(value, detect.Secret) != 0 || slices.ContainsFunc(longWord().FindAllString(value, -1), looksRandom)
}

// looksRandom reports whether a word looks like an API key rather than, say, a package name. It counts how often the
// word switches between letters and digits, or from lower to upper case.
func looksRandom(word string) bool {
	switches, last := 0, rune(word[0])
	for _, r := range word[1:] {
		if unicode.IsDigit(r) != unicode.IsDigit(last) || unicode.IsUpper(r) && unicode.IsLower(last) {
			switches++
		}
		last = r
	}
	return switches*5 >= len(word)
}

// extractLiterals moves every part of a value that is not already a reference into a variable.
func (im *importer) extractLiterals(name, value string) string {
	var b strings.Builder
	refs := append(lang.EnvReference().FindAllString(value, -1), "")
	for i, literal := range lang.EnvReference().Split(value, -1) {
		// Keep a literal of up to three characters next to a reference: it is probably a separator.
		if literal != "" && (len(refs) == 1 || len(literal) > 3) {
			literal = im.extract(name, literal)
		}
		if secretName().MatchString(name) {
			im.hideDefault(refs[i])
		}
		b.WriteString(literal + refs[i])
	}
	return b.String()
}

// extractIfSecret extracts a value's literal parts if they look like a secret.
func (im *importer) extractIfSecret(name, value string) string {
	if looksSecret(lang.EnvReference().ReplaceAllString(value, "$$X")) {
		return im.extractLiterals(name, value)
	}
	return value
}

func (im *importer) cleanVariable(name, value string) string {
	switch {
	case startsAtFolder().MatchString(value): // it says where a secret is
	case secretName().MatchString(name) && value != "true" && value != "false":
		return im.extractLiterals(name, value)
	case isURL().MatchString(value):
		return im.cleanURL(value)
	case secretName().MatchString(value) && strings.ContainsAny(value, "=:"): // a connection string, or JSON
		return im.extractLiterals(name, value)
	}
	return im.extractIfSecret(name, value)
}

func (im *importer) cleanHeader(name, value string) string {
	if harmlessHeader().MatchString(name) {
		return im.extractIfSecret(name, value)
	}
	if strings.EqualFold(name, "Authorization") {
		name = "token"
	}
	prefix := scheme().FindString(value)
	variable := im.server + "_" + strings.TrimPrefix(strings.ToLower(name), "x-")
	return prefix + im.extractLiterals(variable, value[len(prefix):])
}

// cleanURL extracts a password, and any query values and path segments that look like
// keys. The host stays visible for the reviewer.
func (im *importer) cleanURL(text string) string {
	if parts := urlPassword().FindStringSubmatch(text); parts != nil {
		text = parts[1] + im.extractLiterals(im.server+"_password", parts[2]) + parts[3]
	}
	text = urlQuery().ReplaceAllStringFunc(text, func(pair string) string {
		name, value, _ := strings.Cut(pair, "=")
		if secretName().MatchString(name[1:]) {
			return name + "=" + im.extractLiterals(im.server+"_"+name[1:], value)
		}
		return name + "=" + im.extractIfSecret(im.server+"_"+name[1:], value)
	})
	text = urlSegment().ReplaceAllStringFunc(text, func(segment string) string {
		return "/" + im.extractIfSecret(im.server+"_key", segment[1:])
	})
	return im.extractIfSecret(im.server+"_url", text)
}

func (im *importer) cleanArguments(words []string) []string {
	out := slices.Clone(words)
	if strings.ContainsAny(words[0], " =") && !im.exists(words[0]) { // a command line that is not split, or NAME=VALUE
		out[0] = strings.Join(im.cleanArguments(append([]string{""}, strings.Split(words[0], " ")...))[1:], " ")
	}
	for i := 1; i < len(words); i++ {
		out[i] = im.cleanArgument(words[i-1], words[i])
	}
	return out
}

func (im *importer) cleanArgument(previous, word string) string {
	flag := strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && !strings.HasPrefix(word, "--")
	parts := headerLine().FindStringSubmatch(word)
	if parts != nil && flag && (previous == "-H" || strings.HasPrefix(previous, "--header")) {
		return parts[1] + parts[2] + im.cleanHeader(parts[1], parts[3])
	}
	if flag && secretName().MatchString(previous) && !startsAtFolder().MatchString(word) {
		return im.extractLiterals(im.server+previous, word)
	}
	if parts := assignment().FindStringSubmatch(word); parts != nil {
		if strings.HasPrefix(word, "-") {
			return parts[1] + "=" + im.cleanVariable(im.server+parts[1], parts[2])
		}
		return parts[1] + "=" + im.cleanVariable(parts[1], parts[2])
	}
	if im.exists(word) { // the path of an existing file is not a secret, even if it looks random
		return word
	}
	if isURL().MatchString(word) {
		return im.cleanURL(word)
	}
	if secretName().MatchString(word) && strings.ContainsAny(word, `="`) {
		return im.extractLiterals(im.server+"_argument", word)
	}
	return im.extractIfSecret(im.server+"_argument", word)
}
