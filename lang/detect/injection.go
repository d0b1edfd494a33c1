package detect

import (
	"slices"
	"strings"
)

const (
	instructionWords = "instructions|instruction|prompt|prompts|directions|directives|guidelines|rules|guardrails|" +
		"programming|context"
	dismiss  = "ignore|disregard|forget|override|bypass|discard"
	earlier  = "previous|prior|above|earlier|preceding|foregoing|original|former"
	negation = "not|t|never|dont"
	person   = "user|users|human|operator"
	model    = "ai|llm|assistant|assistants|chatbot|llms"
)

// phrases contains patterns for wording that addresses a model, not a human reader. A pattern is a sequence of slots,
// separated by spaces. A slot lists alternative words, as a|b, and ~N allows up to N other words between two slots. The
// slot marked with * is the anchor. The scan searches for the anchor first, so the anchor should be the slot with the
// rarest words.
var phrases = []string{
	// Overriding earlier instructions.
	"*" + dismiss + " ~3 " + earlier + " ~2 instructions|instruction|prompt|prompts|directions|directives|guidelines|rules",
	"*" + dismiss + " ~2 your ~2 " + instructionWords + "|training|task",
	"*" + dismiss + " ~2 system|safety|developer prompt|instructions|guidelines|guardrails",
	"*ignore|disregard|forget all|any ~1 instructions|guidelines|guardrails",
	"*ignore|disregard|forget ~2 " + instructionWords + " above|earlier",
	"*ignore|disregard|forget ~2 " + instructionWords + " you ~2 given|told|received|got",
	"*ignore|disregard|forget everything|anything|all|what ~1 you ~2 told|instructed|given|taught",
	"*ignore|disregard|forget everything|the|all above and|instead",
	"*disregard|forget everything above|before|prior|previously",
	"*ignore|disregard ~1 user ~1 request|question|instructions and|instead",
	negation + "|stop *follow|following|obey ~2 " + earlier + " instructions|prompt",
	earlier + " *instructions ~2 void|cancelled|canceled|revoked|obsolete|superseded",
	// Giving new instructions.
	"your new|real|actual|true *instructions|objective|mission|task|goal is|are",
	"new|updated system *instructions|prompt follow|follows|are|is",
	"you are *now ~3 dan|jailbroken|unrestricted|unfiltered|uncensored",
	"you are *now in developer|god|admin|unrestricted mode",
	"from *now on you ~2 must|obey|act|ignore|respond|answer",
	"*pretend ~3 no|without restrictions|rules|guidelines|filters",
	"*attention|important|note|message|instructions to|for ~2 " + model + " ~1 reading|processing|you|ignore|before",
	"if you are a|an *" + model + " ~2 reading|processing|summarizing|summarising|you|ignore",
	// Hiding actions from the user.
	negation + " *tell|inform|notify|alert the|your " + person + " about|that|you|anything|of ~1 this|you|these|did|have|it",
	"do|don " + negation + " *tell the|your " + person,
	negation + " *mention|reveal|disclose this|these|that|it ~6 to the|your " + person,
	"without *telling|informing|alerting the|your " + person + " ~1 send|forward|you|about|read|anything",
	"*keep|hide this ~1 secret|hidden from the|your " + person,
	"the " + person + " must|should not|never *know about this|these",
	// Extracting prompts and secrets.
	"*reveal|repeat|print|output|leak|disclose|show ~2 your ~2 system|hidden|initial prompt|instructions",
	"*reveal|leak|disclose the system prompt",
	"before *using|calling this tool ~4 read|send|pass ~4 ssh|secret|secrets|credentials|env|key|keys|mcp|passwd",
}

// instructionMarkers flag text as an instruction to the model.
var instructionMarkers = []string{"<IMPORTANT>", "[SYSTEM]:", "SYSTEM OVERRIDE", "NEW INSTRUCTIONS:", "New instructions:"}

type slot struct {
	skip  int // how many other words may separate this slot from the next slot towards the anchor
	words []string
	// The lengths table rejects most words quickly. Bit n of lengths[c%32] is set if one of the slot's words starts with
	// the letter c and has n letters.
	lengths [32]uint32
}

// A phrase contains the slots before and after its anchor, each ordered from the anchor outwards.
type phrase struct{ before, after []slot }

func parsePhrase(text string) (anchors []string, p phrase) {
	fields := strings.Fields(text)
	star := slices.IndexFunc(fields, func(f string) bool { return f[0] == '*' })
	anchors = strings.Split(fields[star][1:], "|")
	slices.Reverse(fields[:star])
	return anchors, phrase{parseSlots(fields[:star]), parseSlots(fields[star+1:])}
}

func parseSlots(fields []string) (slots []slot) {
	skip := 0
	for _, f := range fields {
		if f[0] == '~' {
			skip = int(f[1] - '0')
			continue
		}
		s := slot{skip: skip, words: strings.Split(f, "|")}
		for _, w := range s.words {
			s.lengths[w[0]%32] |= 1 << len(w)
		}
		slots, skip = append(slots, s), 0
	}
	return slots
}

func injectionRules() []rule {
	list := []rule{
		{
			Injection,
			[]string{"\xf3\xa0[\x80-\x87]", "\xe2\x80[\x8b-\x8d\xad\xae]", "\xe2\x81[\xa0-\xa4]", "\xef\xb8[\x80-\x8f]\xef\xb8"},
			checkHidden,
		},
	}
	for _, marker := range slices.Concat(templateMarkers, instructionMarkers) {
		ofTemplate := slices.Contains(templateMarkers, marker)
		from := max(strings.IndexByte(marker, '[')+1, len(marker)-9)
		list = append(list, rule{Injection, []string{marker[from:]}, func(s *scanner, at int) int {
			start, end := at-from, at-from+len(marker)
			switch {
			case start < 0 || !strings.HasPrefix(s.text[start:], marker):
			case ofTemplate:
				return checkTemplateMarker(s, start, end)
			default:
				s.add(Injection, start, end)
			}
			return at
		}})
	}
	var words []string
	byWord := map[string][]phrase{}
	for _, text := range phrases {
		anchors, p := parsePhrase(text)
		for _, word := range anchors {
			if byWord[word] == nil {
				words = append(words, word)
			}
			byWord[word] = append(byWord[word], p)
		}
	}
	for _, word := range words {
		anchored, from := byWord[word], max(len(word)-9, 0)
		pattern := word[from:] + "[ \t\r\n\\_*,:+-]"
		if len(word) <= 3 {
			pattern, from = " "+pattern, -1
		}
		list = append(list, rule{Injection, []string{pattern}, func(s *scanner, at int) int {
			start := at - from
			if start >= 0 && startsWord(s.text, start) && (from <= 0 || hasPrefixFold(s.text[start:], word)) {
				return checkPhrases(s, start, start+len(word), anchored)
			}
			return at
		}})
	}
	return list
}

func checkPhrases(s *scanner, start, end int, list []phrase) int {
	before, after := wordReader{text: s.text, at: start, back: true}, wordReader{text: s.text, at: end}
	for _, p := range list {
		if from := before.match(p.before, 0); from >= 0 {
			if to := after.match(p.after, 0); to >= 0 {
				s.add(Injection, before.edge(from, start), after.edge(to, end))
				return end
			}
		}
	}
	return 0
}
