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
		return isInAnotherScript(value) || hasProseWord(value)
	}
	if utf8.RuneCountInString(value) < len(value) {
		return true
	}
	isSentence := strings.Contains(value, " ") && strings.HasSuffix(value, ".")
	if uppers[value[0]] && (isSentence || isMessageID(key)) {
		return true
	}
	return isPasswordLabel(value) || hasProseWord(value)
}

// isInAnotherScript reports whether value has a sentence's worth of letters outside ASCII.
func isInAnotherScript(value string) bool { return len(value)-utf8.RuneCountInString(value) >= 20 }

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

// isPasswordLabel reports whether value is a phrase with a word for "password" in it, or that word with a capital.
func isPasswordLabel(value string) bool {
	if passwordMarks.any(value) || !uppers[value[0]] && !strings.Contains(value, " ") {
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
