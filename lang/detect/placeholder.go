package detect

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// judged is how much of a value decides whether it is real.
const judged = 96

// realValue tells a credential from what code, schemas and documentation put under its name.
func realValue(kind keyKind, key string, f form, value string) bool {
	if scheme, rest, ok := strings.Cut(value[:min(len(value), judged)], " "); ok && authScheme(scheme) {
		value, f = value[len(scheme)+1:], min(f, stringForm)
		if strings.Contains(rest, `="`) || strings.HasSuffix(rest, "=") && letters.all(rest[:len(rest)-1]) && !jumbled(rest) {
			return false // a challenge's parameters
		}
	}
	if len(value) < 4 || placeholder(value) {
		return false
	}
	value = value[:min(len(value), judged)]
	if reference(value) || authScheme(value) {
		return false
	}
	if f == dataForm && kind != maybeKey {
		return !namesItself(key, value) && !prose(value) && (len(value) >= 6 || kind == passwordKey)
	}
	if f == bareForm {
		if value = strings.TrimSuffix(value, "."); expression(value) {
			return false
		}
	}
	if strings.Contains(value, " ") || namesItself(key, value) {
		return false
	}
	if kind == passwordKey {
		return len(value) >= 6 && (digits.any(value) && !nameLike(value, f) || jumbled(value) || punctuated(value))
	}
	return len(value) >= 8 && opaque(value)
}

func authScheme(word string) bool {
	return len(word) <= 9 && slices.ContainsFunc(authSchemes, func(s string) bool { return strings.EqualFold(s, word) })
}

var authSchemes = []string{"bearer", "basic", "token", "digest", "dpop", "bot", "apikey", "negotiate"}

var (
	masks     = chars("*xX.#-_?0 •●…")
	brackets  = []string{"<>", "[]", "{}", "()", "%%", "@@", "__"}
	fillers   = []string{"${", "{{", "$(", "#{", "<%", "***", "...", "…", "[redacted:"}
	fillWords = []string{"your", "example", "placeholder", "changeme", "changeit", "changethis", "replace", "redacted", "dummy", "insert", "goeshere", "xxxx"}
	stockText = []string{"null", "none", "true", "false", "undefined", "string", "text", "todo", "fixme", "empty", "unset", "notset",
		"required", "optional", "hidden", "masked", "removed", "omitted", "filtered", "sensitive", "test", "sample", "value", "default",
		"boolean", "number", "object", "enabled", "disabled", "read", "write", "unknown"}
)

// placeholder reports whether value stands for a credential: a variable, a template, a mask or a word such as CHANGE_ME.
func placeholder(value string) bool {
	if value == "" {
		return true
	}
	first, last := value[0], value[len(value)-1]
	if value = value[:min(len(value), judged)]; masks.all(value) {
		return true
	}
	if !alnums[first] && slices.ContainsFunc(brackets, func(b string) bool { return b[0] == first && b[1] == last }) {
		return true
	}
	if name, ok := strings.CutPrefix(value, "$"); ok && variableName(name) || first == '%' && len(value) <= 3 {
		return true
	}
	if !urlSafe.all(value) && containsAny(value, fillers) {
		return true
	}
	var buf [judged]byte
	folded := appendFolded(buf[:0], value)
	for _, word := range stockText {
		if string(folded) == word {
			return true
		}
	}
	// A generated value can hold a short word by chance, or a long one on purpose.
	return !jumbled(value) && slices.ContainsFunc(fillWords, func(w string) bool { return bytes.Contains(folded, []byte(w)) })
}

func variableName(name string) bool {
	return dotted.all(name) && (!digits.any(name) || !lowers.any(name)) || strings.HasPrefix(name, "env:")
}

var referencePrefixes = []string{"./", "../", "~/", "http://", "https://", "file:", "op://", "vault:", "arn:", "env:", "env.", "process.env", "os.environ", "projects/", "secrets."}

// reference reports whether value says where a credential is kept, or is a package's version.
func reference(value string) bool {
	if slices.ContainsFunc(referencePrefixes, func(p string) bool { return strings.HasPrefix(value, p) }) {
		return true
	}
	if value[0] == '/' && !jumbled(value) || strings.HasPrefix(value[1:], `:\`) {
		return true
	}
	if version := strings.TrimLeft(value, "^~>=v"); strings.Count(version, ".") == 2 && versionChars.all(version) {
		return true
	}
	return strings.Contains(value, "_") && variableChars.all(value) && !jumbled(value) // the name of an environment variable
}

var (
	versionChars  = chars(digitChars + ".x")
	variableChars = chars(upperChars + digitChars + "_")
)

// namesItself reports whether value only repeats its key, as a label or a constant for the field's name does.
func namesItself(key, value string) bool {
	var keyBuf, valueBuf [judged]byte
	k, v := appendFolded(keyBuf[:0], key[max(len(key)-judged, 0):]), appendFolded(valueBuf[:0], value)
	return len(v) > 0 && bytes.Contains(k, v) || len(k) > 8 && bytes.HasSuffix(v, k) && !digits.any(value)
}

var proseWords = []string{"the", "a", "an", "to", "for", "of", "is", "be", "or", "and", "not", "if", "enter", "password", "key", "token", "secret", "passe", "string"}

// prose tells a description or a translated label from a pass phrase.
func prose(value string) bool {
	if utf8.RuneCountInString(value) < len(value) && !digits.any(value) || strings.EqualFold(value, "passwort") {
		return true
	}
	if !strings.Contains(value, " ") {
		return false
	}
	for word := range strings.FieldsSeq(value) {
		word = strings.TrimRight(word, ".,:")
		if slices.ContainsFunc(proseWords, func(w string) bool { return len(w) == len(word) && strings.EqualFold(w, word) }) {
			return true
		}
	}
	return false
}

// stockPassword reports whether a URL's password is one that examples use.
func stockPassword(value string) bool {
	return slices.ContainsFunc(stockPasswords, func(w string) bool { return strings.EqualFold(w, value) }) ||
		strings.ContainsAny(value, "{}[]") && !digits.any(value) || reference(value)
}

var stockPasswords = []string{"password", "pass", "passwd", "pwd", "secret", "token", "bar", "mypassword", "mypass", "port", "x-oauth-basic", "postgres", "guest"}

// expression reports whether an unquoted value reads as code.
func expression(value string) bool {
	if closers.at(value, len(value)-1) && !jumbled(value) || strings.IndexByte("&*!({[<-+", value[0]) >= 0 && !jumbled(value) {
		return true
	}
	name := wordChars.skip(value, 0)
	switch byteAt(value, name) {
	case '(', '[', '{', '<':
		return !jumbled(value[:name])
	case '.', '?', ':':
		return !jumbled(value[:name]) && !digits.at(value, name+1) && name+1 < len(value) && !jumbled(value[name:wordChars.skip(value, name+1)])
	}
	return strings.HasPrefix(value[name:], "->") || strings.HasPrefix(value, "0x") && len(value) <= 18
}

// nameLike reports whether an unquoted value with digits is a variable or a type, such as password2 or Uint8Array.
func nameLike(value string, f form) bool {
	if f != bareForm || !wordChars.all(value) {
		return false
	}
	var buf [judged]byte
	folded := appendFolded(buf[:0], value)
	stem := bytes.TrimRight(folded, digitChars)
	return len(folded)-len(stem) == 1 && (bytes.HasSuffix(stem, []byte("password")) || bytes.HasSuffix(stem, []byte("pass"))) ||
		slices.ContainsFunc(typeNames, func(w string) bool { return bytes.Contains(folded, []byte(w)) })
}

var typeNames = []string{"int8", "int16", "int32", "int64", "utf8", "utf16", "base64", "sha1", "sha256", "sha512", "md5"}

var passwordMarks = chars("!@#$%^&*")

func punctuated(value string) bool {
	return passwordMarks.any(value[1:]) && letters.any(value) && !strings.ContainsAny(value, `%\/()[]{}`)
}

// opaque reports whether value looks generated, and not like words or a name.
func opaque(value string) bool {
	value = value[:min(len(value), judged)]
	count := 0
	for i := range len(value) {
		if digits[value[i]] {
			count++
		}
	}
	return jumbled(value) || count >= 3 && letters.any(value) && !nameLike(value, bareForm) && !algorithm(value) || count >= 12
}

func algorithm(value string) bool {
	return containsAny(value, []string{"25519", "256", "384", "512"}) && len(value) < 32
}

// jumbled reports whether value changes between digits, capitals and small letters more often than words and names do.
func jumbled(value string) bool {
	changes, count := 0, 0
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		if !alnums[a] || !alnums[b] {
			continue
		}
		if count++; digits[a] != digits[b] || lowers[a] && uppers[b] {
			changes++
		}
	}
	return changes >= 4 && changes*4 >= count
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(text, p) })
}
