package echo

import (
	"iter"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// MaxTokens is how many different tokens of each class one call may have. That is several times what the largest file
// has that a model writes in one call.
const MaxTokens = 1 << 15

// MaxScannedBytes bounds the work for one call. A text counts again in each decoding of it, and an attachment only with the
// text that is in it.
const MaxScannedBytes = 4 << 20

// MaxMentions bounds [Sent.Mentions], which has the pieces of all classes.
const MaxMentions = 2 * MaxTokens

// Sent is what some arguments contain.
type Sent struct {
	Tokens map[Token]bool
	// Overflows is set for a class of which Tokens is incomplete. Any token of that class may then have been sent.
	Overflows [NumClasses]bool
	// Mentions has the values, words, addresses and URLs as they are written, any of which may be a trusted value.
	Mentions map[string]bool
	// LacksMentions says that there were too many of those.
	LacksMentions bool

	counts  [NumClasses]int
	pieces  map[string]bool // those that have been scanned
	decoded map[string]int  // the texts that decoding has given, each with its number of layers
	budget  int             // how many more bytes may be scanned
}

// Scan reads every key, string and number of the arguments, also after decoding them as a server might.
func Scan(args ...*jsonval.Value) *Sent {
	s := &Sent{
		Tokens: map[Token]bool{}, Mentions: map[string]bool{},
		pieces: map[string]bool{}, decoded: map[string]int{}, budget: MaxScannedBytes,
	}
	for _, v := range args {
		s.value(v)
	}
	return s
}

// spend reports whether so many more bytes may be scanned. If not, anything may have been sent.
func (s *Sent) spend(bytes int) bool {
	const overhead = 16 // so that many short texts count too
	if s.budget -= bytes + overhead; s.budget >= 0 {
		return true
	}
	s.LacksMentions = true
	for class := range s.Overflows {
		s.Overflows[class] = true
	}
	return false
}

// Has reports whether the token may have been sent.
func (s *Sent) Has(t Token) bool { return s.Overflows[t.Class] || s.Tokens[t] }

func (s *Sent) value(v *jsonval.Value) {
	if match.IsScalar(v) {
		s.argument(v.Literal())
	}
	for _, m := range v.Children() {
		if v.Kind() == jsonval.Object {
			s.argument(m.Key)
		}
		s.value(m.Value)
	}
}

func (s *Sent) argument(text string) {
	if data, ok := attachment(text); ok {
		s.textsIn(data, 0)
	} else {
		s.text(text, 0)
	}
}

func (s *Sent) add(t Token) {
	switch {
	case s.Has(t):
	case s.counts[t.Class] == MaxTokens:
		s.Overflows[t.Class] = true
	default:
		s.Tokens[t] = true
		s.counts[t.Class]++
	}
}

func (s *Sent) mention(text string) {
	switch {
	case s.LacksMentions || len(text) > match.MaxTrustedBytes || s.Mentions[text]:
	case len(s.Mentions) == MaxMentions:
		s.LacksMentions = true
	default:
		s.Mentions[text] = true
	}
}

// whole adds a text as one token, whatever spaces and punctuation a server takes out of it.
func (s *Sent) whole(text string) {
	if len(text) > match.MaxTrustedBytes {
		return
	}
	s.mention(text)
	folded := fold(text)
	s.add(wordToken(squeeze(folded)))
	for _, number := range numberForms(strings.TrimSpace(folded)) {
		s.add(wordToken(squeeze(number)))
	}
}

// text scans a text that has been decoded so many times.
func (s *Sent) text(text string, layers int) {
	if !s.spend(len(text)) {
		return
	}
	s.whole(text)
	s.tidiedAddresses(text)
	// A field of a record may be an address, a domain, or an account or a telephone number in groups.
	const longestGrouped = 48
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;:=|\"'<>\t\r\n", r) }) {
		field = strings.TrimSpace(field)
		s.tidiedAddresses(field)
		s.domain(field)
		if len(field) <= longestGrouped && isGrouped(field) {
			s.whole(field)
		}
	}
	var name, previous string
	for piece := range strings.FieldsSeq(text) {
		s.piece(piece)
		if isAt(previous) {
			s.addresses(fold(name + "@" + piece))
		}
		name, previous = previous, piece
	}
	s.decode(text, layers)
}

// isGrouped reports whether a good part of a text is digits.
func isGrouped(text string) bool {
	digits := 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits > 0 && 3*digits >= len(text)
}

// piece scans a text with no white space.
func (s *Sent) piece(piece string) {
	if s.pieces[piece] || s.budget < 0 {
		return
	}
	folded := fold(piece)
	if !isASCII(folded) && !s.spend(len(folded)) { // It is scanned twice, and folding can make it many times as long.
		return
	}
	if len(s.pieces) < MaxMentions {
		s.pieces[piece] = true
	}
	bare := strings.TrimRight(strings.TrimLeft(piece, "([{<\"'`*"), ")]}>\"'`*.,;:!?")
	s.mention(bare)
	if isGrouped(bare) { // such as 1,000
		s.whole(bare)
	}
	for part := range runs(piece, "._-+@/:~%") {
		s.mention(strings.TrimRight(part, ".:"))
	}
	s.tokens(folded)
	s.oddHosts(piece)
	if !isASCII(folded) { // Some scripts have no spaces, and a server's pattern may take only ASCII.
		for part := range strings.FieldsFuncSeq(folded, func(r rune) bool { return r > unicode.MaxASCII }) {
			s.tokens(part)
		}
	}
}

// tokens takes a folded piece.
func (s *Sent) tokens(piece string) {
	for compound := range runs(piece, "._-+") {
		s.whole(strings.TrimRight(compound, "."))
		for word := range runs(compound, "") {
			s.add(wordToken(word))
			if number := strings.TrimFunc(word, unicode.IsLetter); !strings.ContainsFunc(number, unicode.IsLetter) {
				s.add(wordToken(number)) // as in ID42
			}
		}
	}
	s.addresses(piece)
	s.sites(piece)
	s.ipv6(piece)
}

// runs yields the longest stretches of letters, digits and the given characters.
func runs(text, also string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune(also, r) })
}
