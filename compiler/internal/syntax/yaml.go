package syntax

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// YAML parses all the YAML files of one compilation. The size limits apply to their total.
type YAML struct {
	Errs *Errors

	file      string
	nodes     int
	textBytes int
}

// Parse returns a tree for each YAML document in text that is not empty.
func (y *YAML) Parse(file string, text []byte) []*Node {
	y.file = file
	var docs []*Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs
		} else if err != nil {
			reportYAML(y.Errs, file, text, dec, err)
			return nil
		}
		root := doc.Content[0]
		if !y.checkLimits(root, 0, root) {
			return nil
		}
		if n := y.convert(root); n.Kind != Null {
			docs = append(docs, n)
		}
	}
}

func (y *YAML) place(n *yaml.Node) lang.Place {
	return lang.Place{File: y.file, Line: n.Line, Column: n.Column}
}

// checkLimits reports whether n, with its aliases expanded, is within the size limits. It runs before conversion, so an
// alias bomb is refused before anything is allocated for it. An error points at errorNode, which is the outermost alias
// being expanded, or else n.
func (y *YAML) checkLimits(n *yaml.Node, depth int, errorNode *yaml.Node) bool {
	if n.Kind == yaml.AliasNode {
		if errorNode.Kind != yaml.AliasNode {
			errorNode = n
		}
		n = n.Alias
	} else if errorNode.Kind != yaml.AliasNode {
		errorNode = n
	}
	y.nodes++
	y.textBytes += len(n.Value)
	switch {
	case depth > MaxDepth:
		y.Errs.Addf(y.place(errorNode), "values are nested more than %d deep", MaxDepth).
			Hintf("flatten them, and check that no alias is used inside its own anchor")
		return false
	case y.nodes > MaxNodes || y.textBytes > MaxText:
		y.Errs.Addf(y.place(errorNode), "the document grows past %d values or %d MiB of text here", MaxNodes, MaxText>>20).
			Hintf("an alias counts each time it is used; share rules with extends instead")
		return false
	}
	for _, child := range n.Content {
		if !y.checkLimits(child, depth+1, errorNode) {
			return false
		}
	}
	return true
}

func (y *YAML) convert(n *yaml.Node) *Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		y.Errs.Addf(y.place(n), "the YAML tag %s is not supported", Quote(n.Tag)).
			Hintf("if the ! belongs to the text, put the text in quotes")
	}
	out := &Node{Place: y.place(n)}
	switch n.Kind {
	case yaml.SequenceNode:
		out.Kind, out.Items = List, make([]*Node, len(n.Content))
		for i, item := range n.Content {
			out.Items[i] = y.convert(item)
		}
	case yaml.MappingNode:
		out.Kind, out.Fields = Map, y.fields(n)
	default:
		out.Kind, out.Text, out.Unquoted = scalarKind(n), n.Value, n.Style == 0
		if out.Unquoted {
			y.checkPastedCharacters(out)
		}
	}
	return out
}

const noBreakSpace = "\u00a0"

// checkPastedCharacters reports curly quotes and no-break spaces from a word processor. YAML takes them as part of the
// text, so a deny on “prod” would silently match nothing.
func (y *YAML) checkPastedCharacters(n *Node) {
	first, _ := utf8.DecodeRuneInString(n.Text)
	last, _ := utf8.DecodeLastRuneInString(n.Text)
	switch {
	case strings.ContainsRune("“”‘’„", first) && strings.ContainsRune("“”‘’", last):
		y.Errs.Addf(n.Place, "curly quotes are part of the text").
			Hintf(`write straight ones; if these are meant, put "..." around them`)
	case string(first) == noBreakSpace || string(last) == noBreakSpace || strings.Contains(n.Text, ":"+noBreakSpace):
		reportNoBreakSpace(y.Errs, n.Place)
	}
}

func reportNoBreakSpace(errs *Errors, at lang.Place) {
	errs.Addf(at, "a no-break space (U+00A0) stands where a space is meant").
		Hintf("it comes with pasted text: type the space again")
}

// scalarKind returns Number only for spellings on which YAML 1.1, YAML 1.2 and JSON agree.
func scalarKind(n *yaml.Node) Kind {
	switch _, number := jsonval.ParseDecimal(n.Value); {
	case n.Style != 0:
		return String
	case n.Tag == "!!null":
		return Null
	case n.Tag == "!!bool":
		return Bool
	case number:
		return Number
	case n.Tag == "!!int" || n.Tag == "!!float":
		return Ambiguous
	}
	return String
}

// BoolWord parses the words that some version of YAML reads as a boolean, such as true, yes and off.
func BoolWord(text string) (value, ok bool) {
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
	}
	return false, false
}

func (y *YAML) fields(n *yaml.Node) []Field {
	fields := make([]Field, 0, len(n.Content)/2)
	seen := make(map[string]int, len(n.Content)/2)
	var merged []*Node
	for i := 0; i < len(n.Content); i += 2 {
		key, value := y.convert(n.Content[i]), y.convert(n.Content[i+1])
		if line, ok := seen[key.Text]; ok {
			y.Errs.Addf(key.Place, "duplicate key %s", Quote(key.Text)).
				Hintf("it is also on line %d; keep one, or join their values", line)
			continue
		}
		seen[key.Text] = key.Place.Line
		switch {
		case key.Kind == List || key.Kind == Map:
			y.Errs.Addf(key.Place, "a key must be text, not %s", key.Kind).
				Hintf("put text that starts with { or [ in quotes")
		case n.Content[i].Tag == "!!merge":
			merged = value.List()
		default:
			fields = append(fields, Field{Key: key.Text, Place: key.Place, Value: value})
		}
	}
	// A mapping's own keys win over keys merged in with <<, and an earlier merged mapping wins over a later one.
	for _, m := range merged {
		if m.Kind != Map {
			y.Errs.Addf(m.Place, "<< merges mappings, not %s", m.Kind).Hintf("give it the alias of a mapping, as in <<: *base")
		}
		for _, f := range m.Fields {
			if _, ok := seen[f.Key]; !ok {
				seen[f.Key] = f.Place.Line
				fields = append(fields, f)
			}
		}
	}
	return fields
}
