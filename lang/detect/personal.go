package detect

import (
	"strconv"
	"strings"
)

const digit = "[0-9]"

// The card and SSN triggers include the non-digit before the number, so their checks find the number at at+1.
var personalRules = []rule{
	{
		creditCard,
		[]string{"[^0-9][2-6]" + strings.Repeat(digit, 3) + "[0-9 -]" + strings.Repeat(digit, 4) + "[0-9 -]" + digit},
		checkCard,
	},
	{ssn, []string{"[^0-9]" + strings.Repeat(digit, 3) + "-" + digit + digit + "-" + digit}, checkSSN},
	{iban, []string{"[a-z][a-z]" + digit + digit + "[a-z0-9 ][a-z0-9][a-z0-9][a-z0-9]"}, checkIBAN},
	{email, []string{"[a-z0-9_+-]@[a-z0-9]"}, checkEmail},
}

// standsAlone reports whether text[start:end] is not part of a longer number, name or id.
func standsAlone(text string, start, end int) bool {
	before, after := byteAt(text, start-1), byteAt(text, end)
	return startsWord(text, start) && !wordChars[after] && before != '_' &&
		(before != '.' || !digits.at(text, start-2)) && (after != '.' || !digits.at(text, end+1)) &&
		(before != '-' || !hexDigits.at(text, start-2) || !hexDigits.at(text, start-3)) &&
		(after != '-' || !hexDigits.at(text, end+1))
}

// cardGroups lists the ways in which the digits of a card number are grouped.
var cardGroups = [][]int{{4, 4, 4, 4, 3}, {4, 4, 4, 4}, {4, 6, 5}, {4, 6, 4}}

func checkCard(s *scanner, at int) int {
	text, start := s.text, at+1
	if sep := text[start+4]; digits[sep] {
		// Numbers of 17 to 19 digits are ids far more often than cards.
		end := digits.skipUpTo(text, start, 17)
		if end-start <= 16 && standsAlone(text, start, end) && validCard(text[start:end]) && s.hasCardContext(start, end) {
			s.add(creditCard, start, end)
			s.memo.lastCard = end
		}
		return at
	}
	if inNumberTable(text, start) {
		return at
	}
	for _, groups := range cardGroups {
		var buf [19]byte
		number, end := readGroups(buf[:0], text, start, groups)
		if end > 0 && standsAlone(text, start, end) && validCard(string(number)) {
			s.add(creditCard, start, end)
			return end
		}
	}
	return at
}

// readGroups reads groups of digits from text[i] on. The groups must have the given sizes, such as 3-2-4, and the same
// separator between them. It returns dst with the digits appended, and the end offset, which is 0 if the text does not
// have that form.
func readGroups(dst []byte, text string, i int, groups []int) ([]byte, int) {
	sep := text[i+groups[0]]
	for n, size := range groups {
		if n > 0 {
			if byteAt(text, i) != sep {
				return nil, 0
			}
			i++
		}
		if digits.skipUpTo(text, i, size+1) != i+size {
			return nil, 0
		}
		dst, i = append(dst, text[i:i+size]...), i+size
	}
	return dst, i
}

// inNumberTable reports whether groups of four digits continue on both sides of a possible card number, as in a table
// or a hex dump.
func inNumberTable(text string, start int) bool {
	end := start + len("0000 0000 0000 0000")
	return byteAt(text, start-1) == ' ' && digits.skipBack(text, start-1, 5) == start-5 &&
		byteAt(text, end) == ' ' && digits.skipUpTo(text, end+1, 5) == end+5
}

// cardRanges lists the first four digits that each card network issues, with the lengths of its numbers.
var cardRanges = []struct{ low, high, shortest, longest int }{
	{4000, 4999, 16, 19}, {4000, 4999, 13, 13}, // Visa
	{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{6011, 6011, 16, 19}, {6440, 6599, 16, 19}, // Discover
	{3000, 3059, 14, 14}, {3600, 3699, 14, 14}, {3800, 3899, 14, 14}, // Diners Club
	{3528, 3589, 16, 19}, // JCB
	{6200, 6299, 16, 19}, // UnionPay
}

// validCard checks the Luhn checksum, and that a card network issues numbers with this prefix and length.
func validCard(number string) bool {
	sum := 0
	for i := range len(number) {
		d := int(number[len(number)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	if sum%10 != 0 {
		return false
	}
	issuer, _ := strconv.Atoi(number[:4])
	for _, r := range cardRanges {
		if r.low <= issuer && issuer <= r.high && r.shortest <= len(number) && len(number) <= r.longest {
			return true
		}
	}
	return false
}

func checkSSN(s *scanner, at int) int {
	var buf [9]byte
	number, end := readGroups(buf[:0], s.text, at+1, []int{3, 2, 4})
	if end > 0 && standsAlone(s.text, at+1, end) && validSSN(string(number)) {
		s.add(ssn, at+1, end)
	}
	return at
}

// validSSN rejects the numbers that are never issued. There is no check digit.
func validSSN(n string) bool {
	return len(n) == 9 && digits.all(n) && n[0] != '9' && n[:3] != "000" && n[:3] != "666" && n[3:5] != "00" &&
		n[5:] != "0000"
}

// ibanLengths is indexed by the two letters of the country code.
var ibanLengths = func() (table [26][26]uint8) {
	for length, countries := range map[uint8]string{
		15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
		22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
		25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
		29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
	} {
		for c := range strings.FieldsSeq(countries) {
			table[c[0]-'A'][c[1]-'A'] = length
		}
	}
	return table
}()

func checkIBAN(s *scanner, at int) int {
	text := s.text
	length := int(ibanLengths[text[at]|0x20-'a'][text[at+1]|0x20-'a'])
	if length == 0 || !startsWord(text, at) {
		return at
	}
	// The checksum: with the first four characters moved to the end, the number modulo 97 is 1.
	rest, end := 0, at+4
	for n := 4; n < length; n, end = n+1, end+1 {
		if n%4 == 0 && byteAt(text, end) == ' ' {
			end++
		}
		if !alnums.at(text, end) {
			return at
		}
		rest = mod97(rest, text[end])
	}
	for i := at; i < at+4; i++ {
		rest = mod97(rest, text[i])
	}
	// In lower case, a piece of a hash can pass the checksum by chance.
	whole := text[at:end]
	if rest == 1 && !alnums.at(text, end) &&
		(uppersAndDigits.any(whole[:2]) || !hexDigits.all(whole) || digits.all(whole[2:])) {
		s.add(iban, at, end)
	}
	return at
}

// mod97 extends a running remainder modulo 97 by the character c. A letter counts as a number from 10 to 35.
func mod97(rest int, c byte) int {
	if digits[c] {
		return (rest*10 + int(c-'0')) % 97
	}
	return (rest*100 + int(c|0x20-'a') + 10) % 97
}

var (
	localChars  = chars(alnumChars + "._%+-")
	domainChars = chars(alnumChars + ".-")
	// fileTypes are extensions of file names that look like addresses, such as logo@2x.png.
	fileTypes = map[string]bool{
		"png": true, "jpg": true, "jpeg": true, "gif": true, "svg": true, "webp": true,
		"js": true, "css": true, "json": true, "service": true,
	}
)

func checkEmail(s *scanner, at int) int {
	text, sign := s.text, at+1
	end := trimFullStops(text, domainChars.skip(text, sign+1))
	domain := text[sign+1 : end]
	dot := strings.LastIndexByte(domain, '.')
	top := domain[dot+1:]
	if dot < 0 || len(top) < 2 || !letters.all(top) && !strings.HasPrefix(top, "xn--") || fileTypes[top] {
		return at
	}
	start := localChars.skipBack(text, sign, sign)
	if byteAt(text, start-1) == '\\' && start < at {
		start++ // skip the letter of an escape, such as the n of \n
		if parseCodeUnit(text, start-2) >= 0 {
			start = min(start+4, at)
		}
	}
	// The user in a URL or a git remote is not an email address.
	if strings.HasSuffix(text[:start], "://") || text[start:sign] == "git" {
		return at
	}
	s.add(email, start, end)
	return at
}
