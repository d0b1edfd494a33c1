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
	if scheme, rest, ok := strings.Cut(value[:min(len(value), judged)], " "); ok && authSchemes.has(scheme) {
		value, f = value[len(scheme)+1:], min(f, stringForm)
		if strings.EqualFold(scheme, "basic") && basicLogin(rest) {
			return true
		}
		if strings.Contains(rest, `="`) || strings.HasSuffix(rest, "=") && letters.all(rest[:len(rest)-1]) && !jumbled(rest) {
			return false // a challenge's parameters
		}
	}
	if len(value) < 4 {
		return false
	}
	head := value[:min(len(value), judged)]
	if f == dataForm && kind != maybeKey {
		if len(head) < 6 && kind != passwordKey || prose(head) {
			return false
		}
	} else if !secretLike(kind, f, head) {
		return false
	}
	return !namesItself(key, head) && !placeholder(value) && !reference(head) && !authSchemes.has(head)
}

// basicLogin reports whether text is a user and a password in base64.
func basicLogin(text string) bool {
	_, password, _ := bytes.Cut(decodeBase64(text), []byte(":"))
	return base64Std.all(text) && len(password) >= 4 && utf8.Valid(password) && !stockPassword(string(password))
}

// secretLike is asked of a value that could as well be code or a word of a sentence.
func secretLike(kind keyKind, f form, value string) bool {
	if f == bareForm {
		value = strings.TrimSuffix(value, ".")
	}
	if kind == passwordKey {
		if len(value) < 6 || (!digits.any(value) || nameLike(value, f)) && !jumbled(value) && !punctuated(value) {
			return false
		}
	} else if len(value) < 8 || !opaque(value) {
		return false
	}
	return !strings.Contains(value, " ") && (f != bareForm || !expression(value))
}

var authSchemes = listOf("bearer basic token digest dpop bot apikey negotiate")

var (
	masks     = chars("*xX.#-_?0 •●…")
	brackets  = []string{"<>", "[]", "{}", "()", "%%", "@@", "__"}
	fillers   = listOf("${ {{ $( #{ <% *** ... … [redacted:")
	fillWords = listOf("your example placeholder changeme changeit changethis replace redacted dummy insert goeshere xxxx")
	stockText = listOf("null none true false undefined string text todo fixme empty unset notset required optional hidden masked " +
		"removed omitted filtered sensitive test sample value default boolean number object enabled disabled read write unknown")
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
	if name, ok := strings.CutPrefix(value, "$"); ok && variableName(name) || first == '%' && len(value) <= len("%[1]s") {
		return true
	}
	var buf [judged]byte
	folded := string(appendFolded(buf[:0], value))
	// A generated value can hold a short word by chance, or a long one on purpose.
	return fillers.within(value) || stockText.has(folded) || fillWords.within(folded) && !jumbled(value)
}

func variableName(name string) bool {
	return dotted.all(name) && (!digits.any(name) || !lowers.any(name)) || strings.HasPrefix(name, "env:")
}

var referencePrefixes = listOf("./ ../ ~/ http:// https:// file: op:// vault: arn: env: env. process.env os.environ projects/ secrets.")

// reference reports whether value says where a credential is kept, or is a package's version.
func reference(value string) bool {
	if referencePrefixes.starts(value) {
		return true
	}
	if value[0] == '/' && !jumbled(value) || strings.HasPrefix(value[1:], `:\`) {
		return true
	}
	if version := value[versionSigns.skip(value, 0):]; versionChars.all(version) && strings.Count(version, ".") == 2 {
		return true
	}
	return variableChars.all(value) && strings.Contains(value, "_") && !jumbled(value) // the name of an environment variable
}

var (
	versionSigns  = chars("^~>=v")
	versionChars  = chars(digitChars + ".x")
	variableChars = chars(upperChars + digitChars + "_")
)

// namesItself reports whether value only repeats its key, as a label or a constant for the field's name does.
func namesItself(key, value string) bool {
	var keyBuf, valueBuf [judged]byte
	k, v := appendFolded(keyBuf[:0], key[max(len(key)-judged, 0):]), appendFolded(valueBuf[:0], value)
	return len(v) > 0 && bytes.Contains(k, v) || len(k) > 8 && bytes.HasSuffix(v, k) && !digits.any(value)
}

var proseWords = listOf("the a an to for of is be or and not if enter password key token secret passe string")

// prose tells a description or a translated label from a pass phrase.
func prose(value string) bool {
	if utf8.RuneCountInString(value) < len(value) && !digits.any(value) || strings.EqualFold(value, "passwort") {
		return true
	}
	if !strings.Contains(value, " ") {
		return false
	}
	for word := range strings.SplitSeq(value, " ") {
		if proseWords.has(word[:letters.skip(word, 0)]) && !digits.any(word) {
			return true
		}
	}
	return false
}

// stockPassword reports whether a URL's password is one that examples use.
func stockPassword(value string) bool {
	return stockPasswords.has(value) || strings.ContainsAny(value, "{}[]") && !digits.any(value) || reference(value)
}

var stockPasswords = listOf("password pass passwd secret token mypassword mypass port x-oauth-basic postgres guest")
