package detect

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// About three in a hundred random ids of 16 digits are valid card numbers. So digits that are not printed in groups
// count only if something around them says that they are a card.

var (
	cardWords = listOf("card cards cardholder cardno cardnum cardnumber creditcard debitcard cc ccn ccnum ccnumber pan " +
		"visa mastercard amex discover diners jcb unionpay maestro credit debit cvv cvc expiry " +
		"karte kartennummer kreditkarte kreditkartennummer carte carta tarjeta cartao kaart")
	// cardPhrases are found in any case style.
	cardPhrases      = listOf("primaryaccountn paymentmethod expmonth expyear expdate expirationmonth expirationyear")
	foreignCardWords = []string{"cartão", "карт", "カード", "卡", "카드"}
	// paymentWords say that a number in a sentence is a card, but are too vague as the name of a column or a key.
	paymentWords = listOf("pay paid payment charge charged bill billed exp expires expiration")
	idWords      = listOf("id ids uid uuid")
	// numberWords end a key that leaves it to the enclosing object to say what kind of number it has.
	numberWords = listOf("number num no nr value rows values data")
)

const (
	wordsBefore = 64 // bytes
	wordsAfter  = 32
	maxHeading  = 40
)

var idListChars = chars(digitChars + " \t\r\n,;|\"")

func namesCard(text string) bool {
	text = text[idListChars.skip(text, 0):] // this keeps a long list of ids fast
	for _, word := range foreignCardWords {
		if strings.Contains(text, word) {
			return true
		}
	}
	var buf [wordsBefore]byte
	return cardWords.hasWordOf(text) || cardPhrases.occursIn(string(appendFolded(buf[:0], text)))
}

// isCardHeading reports whether a key or a table's cell is a short name for cards, and not for their ids.
func isCardHeading(name string) bool {
	return len(name) <= maxHeading && strings.Count(name, " ") < 3 && namesCard(name) && !idWords.has(lastWord(name))
}

var labelGap = chars(" \t\"'\\:=#>")

// hasCardContext reports whether the digits in s.text[start:end] are said to be a card.
func (s *scanner) hasCardContext(start, end int) bool {
	text := s.text
	before, after := text[max(start-wordsBefore, 0):start], text[end:min(end+wordsAfter, len(text))]
	if label := before[:labelGap.skipBack(before, len(before), 8)]; letters.at(label, len(label)-1) &&
		idWords.has(lastWord(label)) {
		return false
	}
	continuesList := s.memo.lastCard > 0 && start-s.memo.lastCard < wordsAfter && !letters.any(text[s.memo.lastCard:start])
	return continuesList || namesCard(before) || namesCard(after) || paymentWords.hasWordOf(before) ||
		paymentWords.hasWordOf(after) || startsWithExpiry(after) || isCell(text, start, end) && s.headingBefore(start) ||
		s.isCardMember(end-start == len(text))
}

// startsWithExpiry reports whether a date such as 12/30 follows.
func startsWithExpiry(text string) bool {
	month := expiryGap.skipUpTo(text, 0, 3)
	year := digits.skip(text, month+3)
	return digits.skip(text, month) == month+2 && text[month:month+2] <= "12" && byteAt(text, month+2) == '/' &&
		(year == month+5 || year == month+7) && byteAt(text, year) != '/'
}

var (
	expiryGap   = chars(" ,|")
	cellEdges   = chars(",;|\t\r\n()[]<>")
	cellPadding = chars(" \"'")
)

// isCell reports whether text[start:end] fills a cell of a table: in CSV, Markdown, HTML, SQL or aligned columns.
func isCell(text string, start, end int) bool {
	from, to := cellPadding.skipBack(text, start, 3), cellPadding.skipUpTo(text, end, 3)
	return (from == 0 || cellEdges[text[from-1]] || strings.HasSuffix(text[:start], "  ")) &&
		(to == len(text) || cellEdges[text[to]] || strings.HasPrefix(text[end:], "  "))
}

// headingBefore reports whether a cell before the offset is a heading for cards. It reads each cell of a text once.
func (s *scanner) headingBefore(offset int) bool {
	for m := &s.memo; !m.cardHeading && m.cellsRead < offset; {
		end := m.cellsRead
		for end < offset && !cellEdges[s.text[end]] && !strings.HasPrefix(s.text[end:], "  ") {
			end++
		}
		m.cardHeading = isCardHeading(strings.TrimSpace(s.text[m.cellsRead:end]))
		m.cellsRead = end + 1
	}
	return s.memo.cardHeading
}

// isCardMember reports whether the JSON around the text says that it has a card: its key or, if the text is only the
// number, its object.
func (s *scanner) isCardMember(whole bool) bool {
	f := s.field
	if isCardHeading(f.Key) {
		return true
	}
	if !whole || !numberWords.has(lastWord(f.Key)) {
		return false
	}
	budget := 32
	return isCardHeading(f.ObjectKey) || hasCardHeading(f.Object, &budget)
}

// hasCardHeading reports whether one of the first keys or strings in v is a heading for cards.
func hasCardHeading(v *jsonval.Value, budget *int) bool {
	for _, m := range v.Children() {
		*budget--
		if *budget < 0 {
			return false
		}
		shortText := m.Value.Kind() == jsonval.String && m.Value.Size() <= maxHeading
		if isCardHeading(m.Key) || shortText && isCardHeading(m.Value.Text()) || hasCardHeading(m.Value, budget) {
			return true
		}
	}
	return false
}
