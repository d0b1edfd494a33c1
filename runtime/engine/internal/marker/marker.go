// Package marker tells whether a call would write a redaction marker, such as [redacted:iban], into a file or a
// record. Start with [IsWritten].
//
// It goes by the names of tools and arguments. That catches an agent's mistake, not an agent that hides the marker.
package marker

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/patch"
)

// stem is in every marker, also in one whose brackets are escaped for a shell or for sed.
const stem = "redacted:"

var pattern = lazyregexp.New(`\[` + stem + `[a-z0-9_]+\\*\]`)

var (
	sqlWrite  = lazyregexp.New(`(?is)\b(?:update\s.*\bset|insert\s.*\bvalues)\b.*\[` + stem + `[a-z0-9_]+\]`)
	sqlFilter = lazyregexp.New(`(?i)\bwhere\s+[\w."]+\s*(?:[=<>!]|(?:not|i?like|in|is)\b)[^;]*`)
)

func count(text string) int { return len(pattern().FindAllStringIndex(text, -1)) }

// The words in the names of tools.
var (
	writingWords = strings.Fields(
		"write edit editor multiedit create update append insert replace patch apply save put push upload overwrite modify")
	readingWords = strings.Fields("read get list view search find grep glob query")
	// A review's comment has a path, and a mail may have a file, but their text goes into neither.
	talkingWords = strings.Fields("comment review reply message mail email chat send")
)

// The words in the names of arguments.
var (
	contentWords = strings.Fields("content new replacement replace insert file")
	// These name the text that an edit looks for.
	lookupWords = strings.Fields("old original before search find target pattern regex query")
	// These also name the text that describes an edit.
	otherWords = append(strings.Fields("message comment description title subject summary reason explanation instruction"),
		lookupWords...)
)

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// IsWritten reports whether a call of the tool would store a marker. If the arguments have no marker, it
// costs one search of their text.
func IsWritten(tool string, args *jsonval.Value) bool {
	if !args.MayContain(stem) {
		return false
	}
	_, name := lang.SplitTool(tool)
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok { // an agent's name for a server's tool
		_, name, _ = strings.Cut(rest, "__")
	}
	words := match.NameWords(name)
	c := call{writes: hasAny(words, writingWords), reads: hasAny(words, readingWords)}
	c.storesNothing = hasAny(words, talkingWords) || !c.writes && c.reads
	for _, m := range args.Members() {
		if format := match.FormatOf(tool, m.Key); format == match.FormatKeys || format == match.FormatNamedKeys {
			return lineWrites(strings.NewReplacer("{enter}", "\n", "\r", "\n").Replace(m.Value.Text()))
		}
	}
	return c.visit(args, place{inFile: c.writes && slices.Contains(words, "file")})
}

// call is what a tool's name says about it.
type call struct{ writes, reads, storesNothing bool }

// place is where a value stands in the arguments.
type place struct {
	key       string
	inFile    bool // an object around the value names a file
	inContent bool // the value is a file's content, or part of it
	layers    int  // of JSON in strings
}

const maxLayers = 4

func (c call) visit(v *jsonval.Value, at place) bool {
	switch v.Kind() {
	case jsonval.Object:
		at.inFile = at.inFile || v.HasMember(func(m jsonval.Member) bool { return match.KindOf(m.Key) == lang.KindPath })
		return !at.inContent && runsWrite(v) ||
			v.HasMember(func(m jsonval.Member) bool { return c.visit(m.Value, at.member(m.Key)) })
	case jsonval.Array:
		return v.HasChild(func(m jsonval.Member) bool { return c.visit(m.Value, at) })
	}
	text := v.Text()
	if !pattern().MatchString(text) {
		return false
	}
	if !at.inContent && at.layers < maxLayers && match.LooksLikeJSON(text) {
		inner, err := jsonval.ParseString(text, jsonval.Limits{LoneSurrogates: true, Lenient: true})
		if err == nil {
			at.layers++
			return c.visit(inner, at)
		}
	}
	return c.stores(text, at)
}

func (at place) member(key string) place {
	words := match.NameWords(key)
	at.key = key
	at.inContent = at.inContent || at.inFile && slices.Contains(words, "content") && !hasAny(words, otherWords)
	return at
}

// stores reports whether a text, which has a marker, takes that marker into a file.
func (c call) stores(text string, at place) bool {
	words, kind := match.NameWords(at.key), match.KindOf(at.key)
	switch {
	case pattern().FindString(text) == text && c.storesField(text, at.key):
		return true
	case (slices.Contains(words, "sql") || slices.Contains(words, "query")) &&
		sqlWrite().MatchString(sqlFilter().ReplaceAllString(text, "")):
		return true
	case c.storesNothing:
		return false
	case at.inContent:
		return true
	case isPatch(text),
		c.writes && (slices.Contains(words, "patch") || slices.Contains(words, "diff")):
		return countAdded(text) > 0
	case !at.inFile:
		return slices.Contains(words, "code") && scriptWrites(text)
	case hasAny(words, otherWords), kind != "" && !slices.Contains(words, "source"): // a notebook's cell has a new_source
		return false
	}
	return c.writes || hasAny(words, contentWords)
}

// storesField reports whether an argument that is only a marker goes into a field of a record.
func (c call) storesField(marker, key string) bool {
	if marker == hide.Marker { // only a record that was read has this one
		return (c.writes || !c.reads) && !hasAny(match.NameWords(key), lookupWords)
	}
	return c.writes && !c.storesNothing && match.KindOf(key) == "" && !match.IsTextKey(key) &&
		!hasAny(match.NameWords(key), otherWords)
}

func isPatch(text string) bool {
	_, err := patch.Parse(text)
	return err == nil || strings.HasPrefix(strings.TrimSpace(text), "*** Begin Patch")
}

// countAdded counts the markers that a patch adds: those in the + lines of a diff, and in the second half of a block
// of SEARCH and REPLACE.
func countAdded(diff string) (n int) {
	// In a diff, a line of equals signs may be a file's own.
	replacing, hasBlocks := false, strings.Contains(diff, " SEARCH")
	for line := range strings.Lines(diff) {
		switch trimmed := strings.TrimSpace(line); {
		case hasBlocks && trimmed == "=======":
			replacing = true
		case strings.HasSuffix(trimmed, " REPLACE"):
			replacing = false
		case replacing || line[0] == '+':
			n += count(line)
		}
	}
	return n
}
