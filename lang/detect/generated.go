package detect

import "strings"

// expression reports whether an unquoted value reads as code.
func expression(value string) bool {
	if closers.at(value, len(value)-1) && !jumbled(value) || strings.IndexByte("&*!({[<-+", value[0]) >= 0 && !jumbled(value) {
		return true
	}
	name := wordChars.skip(value, 0)
	switch byteAt(value, name) {
	case '(', '[', '{', '<':
		return !jumbled(value[:name])
	case ',', ';', ')', '|', '=':
		return !digits.any(value[:name]) && !jumbled(value[:name])
	case '.', '?', ':':
		return !jumbled(value[:name]) && !digits.at(value, name+1) && name+1 < len(value) && !jumbled(value[name:wordChars.skip(value, name+1)])
	}
	return strings.HasPrefix(value[name:], "->") || strings.HasPrefix(value[name:], "&&") || strings.HasPrefix(value, "0x") && len(value) <= 18
}

// nameLike reports whether an unquoted value with digits is a variable or a type, such as password2 or Uint8Array.
func nameLike(value string, f form) bool {
	if f != bareForm || !wordChars.all(value) {
		return false
	}
	return typeNames.within(value) || numberedNames.has(value[:len(value)-1]) && digits[value[len(value)-1]]
}

var numberedNames = listOf("password passwd pass pwd")

var typeNames = listOf("int8 int16 int32 int64 utf8 utf16 base64 sha1 sha256 sha512 md5")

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
	return len(value) < 32 && keySizes.within(value)
}

var keySizes = listOf("25519 256 384 512 1024 2048 4096")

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
