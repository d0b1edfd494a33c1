package detect

import (
	"strings"
	"unicode/utf8"
)

func isTagRune(r rune) bool { return 0xE0000 <= r && r <= 0xE007F }

func isBidiOverride(r rune) bool { return r == 0x202D || r == 0x202E }

// isHiddenRune reports whether r can carry text that a person does not see.
func isHiddenRune(r rune) bool {
	return isTagRune(r) || isBidiOverride(r) || isZeroWidth(r) || 0xFE00 <= r && r <= 0xFE0F || 0xE0100 <= r && r <= 0xE01EF
}

// minHiddenRun is how many invisible characters in a row count as hidden text. Real writing and emoji use fewer.
const minHiddenRun = 4

var regexClassChars = chars("]-\"'\xe2")

// checkHidden finds tag characters outside a flag emoji, overrides of the writing direction, and runs of zero-width
// characters.
func checkHidden(s *scanner, at int) int {
	end, count, tags, overrides := at, 0, 0, 0
	for {
		r, size := utf8.DecodeRuneInString(s.text[end:])
		if !isHiddenRune(r) {
			break
		}
		end, count = end+size, count+1
		if isTagRune(r) {
			tags++
		} else if isBidiOverride(r) {
			overrides++
		}
	}
	// An override that is followed by one of regexClassChars is probably just listed in a regex's character class.
	// One that source code spells as an escape reorders nothing.
	reorders := !regexClassChars.at(s.text, end) && !s.escapesShow
	if (tags > 0 || overrides > 0 && reorders || count >= minHiddenRun) && !isRegionFlag(s.text[:at], s.text[at:end]) {
		s.add(Injection, at, end)
	}
	return end
}

// isRegionFlag reports whether the tag characters form the flag emoji of England, Scotland or Wales. Such an emoji
// starts with a black flag, so textBefore must end in that character.
func isRegionFlag(textBefore, tags string) bool {
	if !strings.HasSuffix(textBefore, "\U0001F3F4") || len(tags) != 6*4 {
		return false
	}
	region := strings.Map(func(r rune) rune { return r - 0xE0000 }, tags)
	return region == "gbeng\x7f" || region == "gbsct\x7f" || region == "gbwls\x7f"
}
