package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// kindWords is the one table of names. A name has the kind of its last word.
var kindWords = []struct {
	kind  lang.ArgKind
	words []string
	// whole words count only on their own, as `dest` ends `oldest`.
	whole []string
}{
	{
		lang.KindPath,
		[]string{"path", "file", "dir", "directory", "folder", "filename", "pathname", "dirname", "directoryname", "foldername", "source", "destination"},
		[]string{"src", "dest", "dst", "cwd"},
	},
	{lang.KindURL, []string{"url", "uri", "host", "hostname", "endpoint", "href"}, nil},
	{lang.KindCommand, []string{"command", "cmd", "commandline", "cmdline", "script", "argv"}, nil},
}

// lookalikes end like a word of the table and mean something else.
var lookalikes = []string{
	"profile", "xpath", "jsonpath", "jmespath", "resource", "opensource", "redir", "curl", "ghost",
	"subcommand", "javascript", "typescript", "applescript", "transcript", "manuscript", "postscript", "subscript", "superscript",
}

// fillers may follow the word that decides, as in `path_list` and `file_a`.
var fillers = []string{"list", "array", "str", "string", "a", "b", "in", "out", "from", "to", "old", "new"}

// KindOf returns what an argument's name says that it holds, or "". It calls
// a `uri` a URL; [KindOfValue] looks at the value too.
func KindOf(key string) lang.ArgKind {
	kind, _ := kindOf(key)
	return kind
}

// KindOfValue is [KindOf], but that a `uri` which is a file: URI is a path.
func KindOfValue(key, text string) lang.ArgKind {
	kind, word := kindOf(key)
	if word == "uri" && isFileURI(text) {
		return lang.KindPath
	}
	return kind
}

// nameEnd keeps the part of a key that says what it holds, since the key of a list is read again for each element.
func nameEnd(key string) string {
	const maxBytes = 128
	return key[max(0, len(key)-maxBytes):]
}

// kindOf also returns the word of the table that decided.
func kindOf(key string) (lang.ArgKind, string) {
	var buffer [8]string
	key = nameEnd(key)
	words := splitName(buffer[:0], key)
	// In `file_to_read` and `path_to_file`, the first part says it.
	if i := slices.Index(words, "to"); i > 0 {
		if kind, word := kindOfWords(words[:i]); kind != "" {
			return kind, word
		}
	}
	if kind, word := kindOfWords(words); kind != "" {
		return kind, word
	}
	for len(words) > 1 && slices.Contains(fillers, words[len(words)-1]) {
		words = words[:len(words)-1]
		if kind, word := kindOfWords(words); kind != "" {
			return kind, word
		}
	}
	// A server that ignores case reads `pAtH` as `path`, which has other words.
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
		if i := slices.Index(row.whole, last); i >= 0 {
			return row.kind, row.whole[i]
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

// splitName appends the folded words of a name in any case style. Digits only separate.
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
	words := splitName(nil, nameEnd(key))
	for i, word := range words {
		words[i] = singular(word)
	}
	return words
}

// offersPath reports whether a name is like `path_or_url`.
func offersPath(key string) bool {
	var buffer [8]string
	if len(key) < len("dirOrUrl") {
		return false
	}
	words := splitName(buffer[:0], key)
	kind, _ := kindOfWords(words[:max(slices.Index(words, "or"), 0)])
	return kind == lang.KindPath
}

// namedValue is a string, or a command's list of words, whose name gives it a kind.
type namedValue struct {
	site
	kind  lang.ArgKind
	input bool
	// overLimit stands for a string of JSON that could not be searched, and so may hold a value of any kind.
	overLimit bool
}

func (s *Subject) namedValues() []namedValue {
	if !s.namedKnown {
		s.namedKnown = true
		s.findNamed(site{value: s.Args, shape: s.Shape}, "", false)
		s.findNamed(site{value: s.Inputs}, "", true)
	}
	return s.named
}

func (s *Subject) findNamed(at site, kind lang.ArgKind, input bool) {
	switch at.value.Kind() {
	case jsonval.Object:
		names := declaredNames{object: at}
		for _, m := range at.value.Members() {
			if k := m.Value.Kind(); k == jsonval.String || k == jsonval.Array || k == jsonval.Object {
				s.findNamed(names.member(m), KindOf(m.Key), input)
			}
		}
	case jsonval.Array:
		if kind == lang.KindCommand && isWordList(at.value) {
			s.named = append(s.named, namedValue{at, kind, input, false})
			return
		}
		for _, m := range at.value.Children() {
			s.findNamed(at.element(m.Value), kind, input)
		}
	case jsonval.String:
		if kind != "" {
			s.addNamed(at, kind, input)
		}
		if !at.mayHoldJSON() {
			return
		}
		inner, overLimit := s.parsed(at)
		if s.findNamed(inner, kind, input); overLimit {
			s.named = append(s.named, namedValue{site: inner, input: input, overLimit: true})
		}
	}
}

// addNamed also files a value under the kind that it looks like, since a
// browser opens a file: URL and many tools fetch a `source` that is a URL.
func (s *Subject) addNamed(at site, kind lang.ArgKind, input bool) {
	switch text := at.value.Text(); {
	case kind == lang.KindURL && isFileURI(text):
		if kind = KindOfValue(at.key, text); kind == lang.KindURL {
			s.named = append(s.named, namedValue{at.doubted(variant), lang.KindPath, input, false})
		}
	case kind == lang.KindPath && isNetworkURL(text):
		s.named = append(s.named, namedValue{at.doubted(variant), lang.KindURL, input, false})
	case kind == lang.KindURL && offersPath(at.key) && !isNetworkURL(text):
		s.named = append(s.named, namedValue{at.doubted(variant), lang.KindPath, input, false})
	}
	s.named = append(s.named, namedValue{at, kind, input, false})
}
