package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang"
)

// kindWords lists the words that give an argument its kind. The last word of the argument's name usually decides, so
// `output_file` is a path.
var kindWords = []struct {
	kind  lang.ArgKind
	words []string
	// wholeWords must match in full, not as a suffix: `oldest` ends in `dest`, but is not a path.
	wholeWords []string
}{
	{
		lang.KindPath,
		[]string{
			"path", "file", "dir", "directory", "folder", "filename", "pathname", "dirname", "directoryname", "foldername",
			"source", "destination",
		},
		[]string{"src", "dest", "dst", "cwd"},
	},
	{lang.KindURL, []string{"url", "uri", "host", "hostname", "endpoint", "href"}, nil},
	{lang.KindCommand, []string{"command", "cmd", "commandline", "cmdline", "script", "argv"}, nil},
}

// lookalikes end in one of the [kindWords], but mean something else.
var lookalikes = []string{
	"profile", "xpath", "jsonpath", "jmespath", "resource", "opensource", "redir", "curl", "ghost",
	"subcommand", "javascript", "typescript", "applescript", "transcript", "manuscript", "postscript", "subscript",
	"superscript", "ecmascript", "coffeescript", "noscript", "unfurl", "crowdsource",
	// In these, the end of one word and the next word spell one by chance. They are listed one by one, since a server
	// that ignores case reads `linkhRef` as `linkHref`, and no rule about a name's shape tells that from `stashRef`.
	"stashref", "branchref", "pushref", "hashref", "fetchref", "patchref", "pathref", "authref", "archref", "matchref",
	"batchref", "watchref", "switchref", "launchref", "refreshref", "publishref", "meshref", "graphref", "healthref",
	"monthref", "specmd", "publicmd", "legendpoint", "trendpoint",
}

// ignoredSuffixes may follow the word that gives the kind, as in `path_list` and `file_a`.
var ignoredSuffixes = []string{"list", "array", "str", "string", "a", "b", "in", "out", "from", "to", "old", "new"}

// KindOf returns the kind that an argument's name implies, or "". A `uri` is always a URL here; [KindOfValue] looks at
// the value too.
func KindOf(key string) lang.ArgKind {
	kind, _ := kindOf(key)
	return kind
}

// KindOfValue is like [KindOf], except that an argument named `uri` is a path if its text is a file: URI.
func KindOfValue(key, text string) lang.ArgKind {
	kind, word := kindOf(key)
	if word == "uri" && isFileURI(text) {
		return lang.KindPath
	}
	return kind
}

// keySuffix returns the last bytes of a key, which are enough to decide its kind. That bounds the cost of a huge key,
// which is examined again for each element of its list.
func keySuffix(key string) string {
	const maxBytes = 128
	return key[max(0, len(key)-maxBytes):]
}

// kindOf returns a name's kind, and the entry of [kindWords] that matched.
func kindOf(key string) (lang.ArgKind, string) {
	var buffer [8]string
	key = keySuffix(key)
	words := splitName(buffer[:0], key)
	// In `file_to_read` and `path_to_file`, the words before "to" decide.
	if i := slices.Index(words, "to"); i > 0 {
		if kind, word := kindOfWords(words[:i]); kind != "" {
			return kind, word
		}
	}
	if kind, word := kindOfWords(words); kind != "" {
		return kind, word
	}
	for len(words) > 1 && slices.Contains(ignoredSuffixes, words[len(words)-1]) {
		words = words[:len(words)-1]
		if kind, word := kindOfWords(words); kind != "" {
			return kind, word
		}
	}
	// A server that ignores case reads `pAtH` as `path`, which splits into different words, so try the lower-case name
	// too.
	if folded := Fold(key); folded != key {
		return kindOf(folded)
	}
	return "", ""
}

func kindOfWords(words []string) (lang.ArgKind, string) {
	if len(words) == 0 {
		return "", ""
	}
	last := singular(words[len(words)-1])
	if len(words) > 1 {
		if pair := words[len(words)-2] + last; last == "name" || last == "line" || last == "path" || last == "script" {
			if slices.Contains(lookalikes, pair) {
				return "", ""
			}
			if last == "name" || last == "line" {
				last = pair
			}
		}
	}
	for _, row := range kindWords {
		if i := slices.Index(row.wholeWords, last); i >= 0 {
			return row.kind, row.wholeWords[i]
		}
		for _, word := range row.words {
			if strings.HasSuffix(last, word) && !isLookalike(strings.TrimSuffix(last, "name")) {
				return row.kind, word
			}
		}
	}
	return "", ""
}

func isLookalike(word string) bool {
	return slices.ContainsFunc(lookalikes, func(other string) bool { return strings.HasSuffix(word, other) })
}

func singular(word string) string {
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	if strings.HasSuffix(word, "ches") {
		return strings.TrimSuffix(word, "es")
	}
	return strings.TrimSuffix(word, "s")
}

// splitName appends the case-folded words of a name in snake, kebab or camel case. Digits count as separators.
func splitName(words []string, name string) []string {
	start, lower := 0, false
	for i, r := range name {
		letter := unicode.IsLetter(r)
		if (!letter || lower && unicode.IsUpper(r)) && start >= 0 {
			if start < i {
				words = append(words, Fold(name[start:i]))
			}
			start = -1
		}
		if letter && start < 0 {
			start = i
		}
		lower = unicode.IsLower(r)
	}
	if start >= 0 && start < len(name) {
		words = append(words, Fold(name[start:]))
	}
	return words
}

// NameWords returns the words of an argument's name, in lower case and in the singular.
func NameWords(key string) []string {
	words := splitName(nil, keySuffix(key))
	for i, word := range words {
		words[i] = singular(word)
	}
	return words
}

// mayBePath reports whether a name offers a path as an alternative, as `path_or_url` does.
func mayBePath(key string) bool {
	var buffer [8]string
	if len(key) < len("dirOrUrl") {
		return false
	}
	words := splitName(buffer[:0], key)
	kind, _ := kindOfWords(words[:max(slices.Index(words, "or"), 0)])
	return kind == lang.KindPath
}
