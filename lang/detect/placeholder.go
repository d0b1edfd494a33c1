package detect

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxExamined is how many bytes of a value are examined to decide whether it is real.
const maxExamined = 96

// isRealSecret reports whether the value of a secret-sounding key is a credential, and not code, a description or an
// example.
func isRealSecret(kind keyKind, key string, syntax pairSyntax, value string) bool {
	if scheme, rest, ok := strings.Cut(value[:min(len(value), maxExamined)], " "); ok && authSchemes.has(scheme) {
		value, syntax = value[len(scheme)+1:], min(syntax, quotedPair)
		if strings.EqualFold(scheme, "basic") && isBasicLogin(rest) {
			return true
		}
		if strings.Contains(rest, `="`) ||
			strings.HasSuffix(rest, "=") && letters.all(rest[:len(rest)-1]) && !looksRandom(rest) {
			return false // the parameters of a WWW-Authenticate challenge, such as realm="x"
		}
		if kind != passwordKey && strings.Contains(rest, " ") && !digits.any(rest) {
			return false // a phrase that starts with the word "Token"
		}
	}
	if len(value) < 4 {
		return false
	}
	head := value[:min(len(value), maxExamined)]
	if syntax == dataPair && kind != weakCredentialKey && kind != tokenKey {
		if len(head) < 6 && kind != passwordKey || isProse(key, head) {
			return false
		}
	} else if !looksLikeSecret(kind, syntax, head) {
		return false
	}
	return !repeatsKey(key, head) && !isPlaceholder(value) && !isReference(head) && !authSchemes.has(head)
}

// isBasicLogin reports whether text is a user and a password in base64.
func isBasicLogin(text string) bool {
	_, password, _ := bytes.Cut(decodeBase64(text), []byte(":"))
	return base64Std.all(text) && len(password) >= 4 && utf8.Valid(password) && !isExamplePassword(string(password))
}

// looksLikeSecret is the stricter test for a value that could also be code or a word in a sentence.
func looksLikeSecret(kind keyKind, syntax pairSyntax, value string) bool {
	if syntax == unquotedPair {
		value = strings.TrimSuffix(value, ".")
	}
	if kind == passwordKey {
		if isGeneratedPassword(value) {
			return true // its signs may read as code by chance
		}
		if len(value) < 6 ||
			(!digits.any(value) || looksLikeIdentifier(value, syntax)) && !looksRandom(value) && !hasPasswordSymbols(value) {
			return false
		}
	} else if len(value) < 8 || !looksGenerated(value) || kind == tokenKey && !looksLikeToken(value) {
		return false
	}
	return !strings.Contains(value, " ") && !isInAnotherScript(value) && (syntax != unquotedPair || !looksLikeCode(value))
}

// looksLikeToken rules out what else is kept under a name that ends in "token": a short word of a lexer or a model,
// code, a made-up name, a price, a time, and the address of a cryptocurrency.
func looksLikeToken(value string) bool {
	isAddress := len(value) == 42 && strings.HasPrefix(value, "0x")
	return len(value) >= 12 && tokenChars.all(strings.TrimRight(value, ",;)]}")) && !strings.Contains(value, "token") &&
		!numberChars.all(value) && !isAddress
}

var (
	tokenChars  = chars(alnumChars + "-._~+/=|:%")
	numberChars = chars(digitChars + ".,:+-eTZ")
)

var authSchemes = listOf("bearer basic token digest dpop bot apikey negotiate")

var (
	maskChars     = chars("*xX.#-_?0 •●…")
	brackets      = []string{"<>", "[]", "{}", "()", "%%", "@@", "__"}
	omissionSigns = listOf("*** ... … [redacted:")
	fillerWords   = listOf("your example placeholder changeme changeit changethis replace redacted dummy insert " +
		"goeshere xxxx")
	placeholderValues = listOf("null none true false undefined string text todo fixme empty unset notset required " +
		"optional hidden masked removed omitted filtered sensitive test sample value default boolean number object " +
		"enabled disabled read write unknown")
)

// isPlaceholder reports whether value stands for a credential: a variable, a template, a mask or a word such as
// CHANGE_ME.
func isPlaceholder(value string) bool {
	if value == "" || isZeros(value) {
		return true
	}
	first, last := value[0], value[len(value)-1]
	value = value[:min(len(value), maxExamined)]
	if maskChars.all(value) || isTestValue(value) || hasTemplate(value) {
		return true
	}
	bracketed := slices.ContainsFunc(brackets, func(b string) bool { return b[0] == first && b[1] == last })
	if bracketed && !looksScrambled(value) {
		return true
	}
	if name, ok := strings.CutPrefix(value, "$"); ok && isVariableName(name) || first == '%' && len(value) <= len("%[1]s") {
		return true
	}
	var buf [maxExamined]byte
	folded := string(appendFolded(buf[:0], value))
	// A filler word such as "example" does not count in a random-looking value. There it may occur by chance, or be added
	// to disguise a real secret.
	return omissionSigns.occursIn(value) || placeholderValues.has(folded) ||
		fillerWords.occursIn(folded) && !looksRandom(value)
}

var templateForms = []struct{ opening, closing string }{
	{"${{", "}}"}, {"{{", "}}"}, {"${", "}"}, {"{$", "}"}, {"#{", "}"}, {"$(", ")"}, {"<%", "%>"},
}

var (
	beforeTemplateName = chars(" =-.$@!#{(")
	afterTemplateName  = chars(" .:-|([?/,")
	templateJoints     = chars(" -_:/=")
)

// hasTemplate reports whether value has an expression such as ${name}. One generated password in a hundred has an
// opening sign by chance, so a name must follow the sign, and the text around it must be plain.
func hasTemplate(value string) bool {
	for _, form := range templateForms {
		before, rest, opened := strings.Cut(value, form.opening)
		if !opened {
			continue
		}
		inside, after, closed := strings.Cut(rest, form.closing)
		inside = inside[beforeTemplateName.skip(inside, 0):]
		name := inside[:wordChars.skip(inside, 0)]
		if looksRandom(name) || name != inside && !afterTemplateName.at(inside, len(name)) {
			continue
		}
		if closed && !looksRandom(before+after) && !looksScrambled(before+after) {
			return true
		}
		// An unquoted value ends at a space, which may be inside the expression, as in $(cat file).
		isCut := !closed && form.opening != "{$" && (before == "" || templateJoints.at(before, len(before)-1))
		if isCut && !looksScrambled(value) {
			return true
		}
	}
	return false
}

// isZeros reports whether value is zeros, apart from a short prefix and punctuation. The rest is too short to be a
// token, however many zeros there are.
func isZeros(value string) bool {
	const minZeros, maxOthers = 12, 9
	zeros, others := 0, 0
	for i := 0; i < len(value) && others <= maxOthers; i++ {
		if value[i] == '0' {
			zeros++
		} else if alnums[value[i]] {
			others++
		}
	}
	return others <= maxOthers && zeros >= max(minZeros, 3*others)
}

var (
	testWords  = listOf("test fake mock wrong invalid bad some fixme")
	secretEnds = listOf("key token secret password")
	slugChars  = chars(lowerChars + "-_")
)

// isTestValue reports whether value says that it is made up, as test-token and wrong_signing_key do.
func isTestValue(value string) bool {
	return testWords.has(value[:lowers.skip(value, 0)]) && slugChars.all(value) && secretEnds.has(lastWord(value))
}

func isVariableName(name string) bool {
	return dottedNameChars.all(name) && (!digits.any(name) || !lowers.any(name)) || strings.HasPrefix(name, "env:")
}

var (
	referencePrefixes = listOf("http:// https:// file: op:// vault: arn: env: env. process.env os.environ projects/ secrets.")
	pathPrefixes      = listOf("./ ../ ~/")
	pathChars         = chars(alnumChars + `/\:~._-`)
)

// isReference reports whether value says where a credential is kept, or is a package's version.
func isReference(value string) bool {
	if referencePrefixes.hasPrefixOf(value) {
		return true
	}
	isPath := value[0] == '/' && !looksRandom(value) || pathPrefixes.hasPrefixOf(value) || strings.HasPrefix(value[1:], `:\`)
	if isPath && (pathChars.all(value) || !looksScrambled(value)) {
		return true
	}
	if version := value[versionSigns.skip(value, 0):]; versionChars.all(version) && strings.Count(version, ".") == 2 {
		return true
	}
	// The name of an environment variable is a reference too.
	return variableChars.all(value) && strings.Contains(value, "_") && !looksRandom(value)
}

var (
	versionSigns  = chars("^~>=v")
	versionChars  = chars(digitChars + ".x")
	variableChars = chars(upperChars + digitChars + "_")
)

// repeatsKey reports whether a value only repeats the name of its key, as in "password": "Password".
func repeatsKey(key, value string) bool {
	var keyBuf, valueBuf [maxExamined]byte
	k, v := appendFolded(keyBuf[:0], key[max(len(key)-maxExamined, 0):]), appendFolded(valueBuf[:0], value)
	return len(v) > 0 && bytes.Contains(k, v) || len(k) > 8 && bytes.HasSuffix(v, k) && !digits.any(value)
}

// isRealPassword reports whether the password of a login in a URL or a command is neither a variable nor an example.
func isRealPassword(user, password string) bool {
	return len(password) >= 4 && password != user && !isPlaceholder(password) && !isExamplePassword(password)
}

// isExamplePassword reports whether a URL's password is typical of documentation, such as "mypassword".
func isExamplePassword(value string) bool {
	return examplePasswords.has(value) || isReference(value) ||
		strings.ContainsAny(value, "{}[]") && !digits.any(value) && !looksScrambled(value)
}

var examplePasswords = listOf("password pass passwd secret token mypassword mypass port x-oauth-basic postgres guest")
