package detect

import "strings"

// looksLikeCode reports whether an unquoted value looks like an expression.
func looksLikeCode(value string) bool {
	codePunctuation := closingChars.at(value, len(value)-1) || strings.IndexByte("&*!({[<-+", value[0]) >= 0
	if codePunctuation && !looksRandom(value) {
		return true
	}
	name := wordChars.skip(value, 0)
	switch byteAt(value, name) {
	case '(', '[', '{', '<':
		return !looksRandom(value[:name])
	case ',', ';', ')', '|', '=':
		return !digits.any(value[:name]) && !looksRandom(value[:name])
	case '.', '?', ':':
		return !looksRandom(value[:name]) && !digits.at(value, name+1) && name+1 < len(value) &&
			!looksRandom(value[name:wordChars.skip(value, name+1)])
	}
	return strings.HasPrefix(value[name:], "->") || strings.HasPrefix(value[name:], "&&") ||
		strings.HasPrefix(value, "0x") && len(value) <= 18
}

var (
	receivers = listOf("self this cls settings config conf cfg request req app os process env " +
		"args options opts ctx db user")
	credentialWords = listOf("password passwd pass pwd secret token key credentials auth header")
)

// isExpression reports whether the unquoted value in KEY=value is a call, an index or an attribute, as in a keyword
// argument of Python. It needs more evidence than [looksLikeCode], since an environment variable looks the same.
func isExpression(value string) bool {
	path := value[:attributeChars.skip(value, 0)]
	receiver, _, dotted := strings.Cut(path, ".")
	isAttribute := dotted && receivers.has(receiver)
	switch next := byteAt(value, len(path)); {
	case path == "" || looksRandom(path):
		return false
	case next == '(' || next == '[':
		return !digits.any(path) && (isAttribute || len(path)+1 == len(value))
	}
	return isAttribute && path == value && (credentialWords.has(lastWord(path)) || receiver == "self" && !digits.any(path))
}

var attributeChars = chars(alnumChars + "_.")

// looksLikeIdentifier reports whether an unquoted value with digits is a variable or a type, such as password2 or
// Uint8Array.
func looksLikeIdentifier(value string, syntax pairSyntax) bool {
	if syntax != unquotedPair || !wordChars.all(value) {
		return false
	}
	return typeNames.occursIn(value) || numberedNames.has(value[:len(value)-1]) && digits[value[len(value)-1]]
}

var numberedNames = listOf("password passwd pass pwd")

var typeNames = listOf("int8 int16 int32 int64 utf8 utf16 base64 sha1 sha256 sha512 md5")

var passwordMarks = chars("!@#$%^&*")

func hasPasswordSymbols(value string) bool {
	return passwordMarks.any(value[1:]) && letters.any(value) && !strings.ContainsAny(value, `%\/()[]{}`)
}

// looksGenerated reports whether value looks generated, and not like words or a name.
func looksGenerated(value string) bool {
	value = value[:min(len(value), maxExamined)]
	count := 0
	for i := range len(value) {
		if digits[value[i]] {
			count++
		}
	}
	mixed := count >= 3 && letters.any(value) && !looksLikeIdentifier(value, unquotedPair) && !namesAlgorithm(value)
	return looksRandom(value) || mixed || count >= 12
}

func namesAlgorithm(value string) bool {
	return len(value) < 32 && keySizes.occursIn(value)
}

var keySizes = listOf("25519 256 384 512 1024 2048 4096")

// looksRandom reports whether value switches between digits, upper case and lower case more often than words and names
// do.
func looksRandom(value string) bool {
	changes, count := 0, 0
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		if !alnums[a] || !alnums[b] {
			continue
		}
		count++
		if digits[a] != digits[b] || lowers[a] && uppers[b] {
			changes++
		}
	}
	return changes >= 4 && changes*4 >= count
}

// looksScrambled is [looksRandom] for a generated password that has signs too.
func looksScrambled(value string) bool {
	changes := 0
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		if digits[a] != digits[b] || letters[a] != letters[b] || lowers[a] && uppers[b] {
			changes++
		}
	}
	return changes >= 6 && changes*5 >= len(value)*2 && uppers.any(value) && lowers.any(value) && !blanks.any(value)
}

// isGeneratedPassword reports whether value is scrambled and has no word in it, as even minified code has.
func isGeneratedPassword(value string) bool {
	const minLength, maxLength, maxRun = 12, 64, 5
	if len(value) < minLength || len(value) > maxLength || !looksScrambled(value) {
		return false
	}
	for i := range len(value) {
		if lowers.skip(value, i) > i+maxRun {
			return false
		}
	}
	return true
}
