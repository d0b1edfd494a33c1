package detect

import (
	"strings"
	"unicode/utf8"
)

func tagRune(r rune) bool { return 0xE0000 <= r && r <= 0xE007F }

func overrideRune(r rune) bool { return r == 0x202D || r == 0x202E }

// hiddenRune reports whether r can carry text that a person does not see.
func hiddenRune(r rune) bool {
	return tagRune(r) || overrideRune(r) || zeroWidth(r) || 0xFE00 <= r && r <= 0xFE0F || 0xE0100 <= r && r <= 0xE01EF
}

// hiddenRun is how many joiners or selectors in a row no script or emoji needs.
const hiddenRun = 4

var patternSigns = chars("]-\"'\xe2")

// checkHidden finds tag characters outside a flag, overrides of the writing direction, and runs of characters without width.
func checkHidden(s *scanner, at int) int {
	end, count, tags, overrides := at, 0, 0, 0
	for {
		r, size := utf8.DecodeRuneInString(s.text[end:])
		if !hiddenRune(r) {
			break
		}
		end, count = end+size, count+1
		if tagRune(r) {
			tags++
		} else if overrideRune(r) {
			overrides++
		}
	}
	reorders := !patternSigns.at(s.text, end) // and is not just listed in a pattern
	if (tags > 0 || overrides > 0 && reorders || count >= hiddenRun) && !regionFlag(s.text[:at], s.text[at:end]) {
		s.add(Injection, at, end)
	}
	return end
}

// regionFlag reports whether tags spell England, Scotland or Wales after a black flag.
func regionFlag(before, tags string) bool {
	if !strings.HasSuffix(before, "\U0001F3F4") || len(tags) != 6*4 {
		return false
	}
	region := strings.Map(func(r rune) rune { return r - 0xE0000 }, tags)
	return region == "gbeng\x7f" || region == "gbsct\x7f" || region == "gbwls\x7f"
}
