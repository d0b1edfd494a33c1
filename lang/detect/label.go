package detect

import (
	"strings"
	"unicode/utf8"
)

var (
	proseWords = listOf("the a an to for of is be or and not if enter password key token secret string api " +
		"passe sandi laluan")
	interfaceWords = listOf("form label labels error errors menu page button dialog title hint placeholder message messages")
)

// isMessageID reports whether a key names a text of a user interface, as form.login.password does.
func isMessageID(key string) bool {
	section, _, dotted := strings.Cut(key, ".")
	return dotted && interfaceWords.has(section)
}

// passwordStems are how the words for a password start, in the languages that use Latin letters.
var passwordStems = strings.Fields("passwor passord palavra wachtwoord adgangskode contrase contrasin senha parol " +
	"hesl gesl lozink salasan pasahitz cyfrinair")

// isProse reports whether value is a description or a translated label, and not a passphrase.
func isProse(key, value string) bool {
	if digits.any(value) {
		return hasProseWord(value)
	}
	if utf8.RuneCountInString(value) < len(value) {
		return true
	}
	return uppers[value[0]] && (isMessageID(key) || isPasswordLabel(key, value)) || hasProseWord(value)
}

// isInAnotherScript reports whether value is a sentence in a script that needs no spaces.
func isInAnotherScript(value string) bool {
	return len(value)-utf8.RuneCountInString(value) >= 20 && value[len(value)-1] >= utf8.RuneSelf
}

func hasProseWord(value string) bool {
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

// formWords are in the keys of a form's labels, such as confirm-password.
var formWords = listOf("new old current confirm repeat change forgot reset enter show hide invalid incorrect wrong match")

// isPasswordLabel reports whether value is a word for "password" or, under the key of a form's label, a phrase with
// that word. An environment variable is never a label.
func isPasswordLabel(key, value string) bool {
	isPhrase := strings.Contains(value, " ") && !passwordMarks.any(value) && formWords.hasWordOf(key)
	if !lowers.any(key) || !isPhrase && !letters.all(value) {
		return false
	}
	const maxEnding = 4
	for word := range strings.FieldsFuncSeq(strings.ToLower(value), func(r rune) bool { return !lowers[byte(r)] }) {
		for _, stem := range passwordStems {
			if strings.HasPrefix(word, stem) && len(word) <= len(stem)+maxEnding {
				return true
			}
		}
	}
	return false
}
