package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Check reports each way in which n does not match a definition. It also gives unquoted YAML scalars the kind that the
// schema expects: 8080 may become text, and yes may become true.
func Check(errs *syntax.Errors, n *syntax.Node, def Definition) {
	checker{errs}.value(n, definitions()[string(def)], syntax.Field{Key: "the file", Place: n.Place})
}

// CheckField is [Check] for one field of a definition.
func CheckField(errs *syntax.Errors, n *syntax.Node, def Definition, key string) {
	checker{errs}.value(n, definitions()[string(def)].object.field(key).shape, syntax.Field{Key: key, Place: n.Place})
}

// Words returns the allowed strings of an enum definition, such as #Level.
func Words(def Definition) []string { return slices.Clone(definitions()[string(def)].text.words) }

type checker struct{ errs *syntax.Errors }

// value checks the node n against the shape s. Error messages name the owner: the field whose value is n, or contains
// n.
func (c checker) value(n *syntax.Node, s *shape, owner syntax.Field) {
	_, boolWord := syntax.BoolWord(n.Text)
	switch {
	case c.errs.Full():
	case n.Kind == syntax.Ambiguous && (s.anything || s.number != nil):
		c.errs.Addf(n.Place, "%s can be read in more than one way", syntax.Quote(n.Text)).
			Hintf("write a number in plain decimal digits, as 1000 or 0.5, and put text in quotes")
	case s.anything:
		for _, item := range n.Items {
			c.value(item, s, owner)
		}
		for _, f := range n.Fields {
			c.value(f.Value, s, f)
		}
	case n.Kind == syntax.Null && s.null, n.Kind == syntax.Bool && s.boolean:
	case n.Kind == syntax.Number && s.number != nil:
		c.number(n, s.number, owner)
	case n.Kind == syntax.List && s.list != nil:
		c.list(n, s.list, owner)
	case n.Kind == syntax.Map && s.object != nil:
		c.object(n, s.object, owner)
	case s.text != nil && (n.Kind == syntax.String || n.Unquoted && n.Kind != syntax.Null):
		n.Kind = syntax.String
		c.text(n.Text, n.Place, s.text, owner)
	case s.boolean && n.Unquoted && boolWord:
		n.Kind = syntax.Bool
	default:
		c.mismatch(n, s, owner)
	}
}

func (c checker) text(text string, at lang.Place, s *textShape, owner syntax.Field) {
	noun := cmp.Or(s.noun, owner.Key)
	switch {
	case s.words != nil && !slices.Contains(s.words, text):
		c.errs.Addf(at, "unknown %s %s", noun, syntax.Quote(text)).Hintf("%s", suggest(text, s.words))
	case s.pattern != nil && !s.pattern.MatchString(text) && owner.Key == "key_sha256":
		// Do not quote the text: the user may have pasted the secret key instead of its hash.
		c.errs.Addf(at, "key_sha256 is not a SHA-256 hash").Hintf("%s", s.hint)
	case s.pattern != nil && !s.pattern.MatchString(text):
		c.errs.Addf(at, "%s is not a valid %s", syntax.Quote(text), noun).Hintf("%s", s.hint)
	case s.notEmpty && text == "":
		c.errs.Addf(at, "%s has empty text", owner.Key).Hintf("fill it in, or remove it")
	}
}

func (c checker) number(n *syntax.Node, s *numberShape, owner syntax.Field) {
	d, readable := jsonval.ParseDecimal(n.Text)
	compare := func(limit *int64) int {
		bound, _ := jsonval.NewInt(*limit).Decimal()
		return d.Cmp(bound)
	}
	_, err := strconv.Atoi(n.Text)
	switch {
	case owner.Key == "version" && n.Text != strconv.Itoa(lang.Version):
		c.errs.Addf(n.Place, "this mcpfw reads version %d of the language, not version %s", lang.Version, n.Text).
			Hintf("write `version: %d`, or upgrade mcpfw", lang.Version)
	case !readable || s.integer && err != nil, s.min != nil && compare(s.min) < 0, s.max != nil && compare(s.max) > 0:
		c.errs.Addf(n.Place, "%s cannot be %s", owner.Key, syntax.Quote(n.Text)).Hintf("write %s", s)
	}
}

func (c checker) list(n *syntax.Node, s *listShape, owner syntax.Field) {
	if s.notEmpty && len(n.Items) == 0 {
		c.errs.Addf(n.Place, "%s is an empty list", owner.Key).Hintf("give it at least one entry, or remove it")
	}
	for _, item := range n.Items {
		c.value(item, s.item, owner)
	}
}

func (c checker) object(n *syntax.Node, s *objectShape, owner syntax.Field) {
	misspelt := false
	for _, f := range n.Fields {
		switch known := s.field(f.Key); {
		case s.key != nil:
			c.text(f.Key, f.Place, s.key.text, owner)
			c.value(f.Value, s.value, f)
		case known != nil:
			c.value(f.Value, known.shape, f)
		case !c.errs.Full():
			misspelt = true
			c.errs.Addf(f.Place, "unknown field %s in %s", syntax.Quote(f.Key), withArticle(s.noun)).
				Hintf("%s", s.unknownHint(f))
		}
	}
	for _, f := range s.fields {
		// An unknown field is probably a misspelling of the missing field, so do not report both.
		if f.required && !misspelt && n.Field(f.name) == nil {
			c.errs.Addf(n.Place, "%s is missing the field %q", withArticle(s.noun), f.name).Hintf("%s", f.missingHint())
		}
	}
}

func (s *objectShape) field(name string) *field {
	for i := range s.fields {
		if s.fields[i].name == name {
			return &s.fields[i]
		}
	}
	return nil
}
