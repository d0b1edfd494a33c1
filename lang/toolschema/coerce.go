package toolschema

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Coerce converts arguments that the schema refuses. Text becomes the number, boolean, list or object that it spells in
// JSON, and an optional property that is null is left out. A value that fits where it is never changes.
//
// It returns args itself if they are valid, or if there is more than one way to convert them. The error is that of
// [Schema.Validate] for the result, which must not be used if there is one.
func (s *Schema) Coerce(args *jsonval.Value) (*jsonval.Value, error) {
	err := s.Validate(args)
	if err == nil || !MayCoerce(args) {
		return args, err
	}
	var size converter
	if _, tooLarge := size.convert(args); tooLarge != nil {
		return args, err
	}
	c := coercer{meter: meter{graph: &s.graph, budget: budgetFor(size)}, negation: s.negation, values: size.nodes}
	converted := c.fit(s.root, args, 0)
	if c.err != nil || converted == args {
		return args, err
	}
	return converted, s.Validate(converted)
}

// MayCoerce is a quick test of whether the arguments have a value that some schema would have converted.
func MayCoerce(args *jsonval.Value) bool {
	return args.HasChild(func(m jsonval.Member) bool {
		return m.Value.Kind() == jsonval.Null || spelledKind(m.Value) != jsonval.Absent || MayCoerce(m.Value)
	})
}

// spelledKind guesses from its ends what a string spells. Only a list or an object may have space around it.
func spelledKind(v *jsonval.Value) jsonval.Kind {
	text := v.Text()
	switch trimmed := strings.TrimLeft(text, " \t\r\n"); {
	case trimmed == "":
	case trimmed[0] == '[':
		return jsonval.Array
	case trimmed[0] == '{':
		return jsonval.Object
	case text == "true" || text == "false":
		return jsonval.Bool
	case (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]):
		return jsonval.Number
	}
	return jsonval.Absent
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

var errAmbiguous = errors.New("a value can be converted in more than one way")

// A coercer makes one conversion. All its work is charged to one budget. After an error, its results are not used.
type coercer struct {
	meter
	negation *jsonschema.Schema // any schema that has only a `not`
	values   int                // in the arguments, and in all the text that has been parsed
	err      error
}

func (c *coercer) pay(steps int) bool {
	if c.err == nil {
		c.err = c.spend(steps)
	}
	return c.err == nil
}

func (c *coercer) accepts(s *jsonschema.Schema, v *jsonval.Value) bool {
	var size converter
	doc, err := size.convert(v)
	if c.pay(size.nodes) && err == nil {
		c.err = c.charge(s, v, 0)
	}
	if c.err != nil || err != nil {
		return false
	}
	// The library builds no error messages under `not`, which keeps the memory small.
	negation := *c.negation
	negation.Not = s
	return negation.Validate(doc) != nil
}

// fit returns v, converted as far as that helps it to fit s. The depth is that of v in the arguments.
func (c *coercer) fit(s *jsonschema.Schema, v *jsonval.Value, depth int) *jsonval.Value {
	switch {
	case s == nil || !c.pay(1):
		return v
	case v.Kind() == jsonval.String:
		return c.fitText(s, v, depth)
	case v.Len() == 0:
		return v
	}
	parts := c.conjuncts(s)
	for _, part := range parts {
		if v.Kind() == jsonval.Array {
			v = c.fitItems(part, v, depth+1)
		} else {
			v = c.fitMembers(part, v, depth+1)
		}
	}
	// Choices come last, since the conversions that are needed in any case may settle them.
	for _, part := range parts {
		v = c.fitOneOf(part.OneOf, c.fitOneOf(part.AnyOf, v, depth), depth)
		v = c.fitConditions(part, v, depth)
	}
	return v
}

// conjuncts returns s and the subschemas that always apply with it.
func (c *coercer) conjuncts(s *jsonschema.Schema) []*jsonschema.Schema {
	parts := []*jsonschema.Schema{s}
	for i := 0; i < len(parts) && c.pay(1); i++ {
		parts = append(parts, schemas(parts[i].Ref, parts[i].AllOf)...)
	}
	return parts
}

func (c *coercer) fitText(s *jsonschema.Schema, text *jsonval.Value, depth int) *jsonval.Value {
	kind := spelledKind(text)
	if kind == jsonval.Absent || depth >= maxConvertedDepth {
		return text
	}
	kinds := anyKind
	for _, part := range c.conjuncts(s) {
		kinds &= c.nodes[part].kinds
	}
	if kinds&(1<<kind) == 0 || c.accepts(s, text) || !c.pay(len(text.Text())/16) {
		return text
	}
	parsed, err := jsonval.ParseString(text.Text(), jsonval.Limits{Depth: maxConvertedDepth - depth})
	if err != nil {
		return text
	}
	// Text must not bring in more values than the arguments could have had themselves.
	if c.values += countBelow(parsed); c.values > jsonval.DefaultNodes {
		c.err = errTooCostly
		return text
	}
	if strings.ContainsAny(text.Text(), "\r\n") { // A parsed value is written as it was, and a message is one line.
		parsed = jsonval.MustParse(oneLine.Replace(text.Text()))
	}
	// If no string can fit, the value is converted even if it fails, so that the error says what else is wrong with it.
	if parsed = c.fit(s, parsed, depth); kinds&(1<<jsonval.String) == 0 || c.accepts(s, parsed) {
		return parsed
	}
	return text
}

func countBelow(v *jsonval.Value) int {
	n := v.Len()
	for _, m := range v.Children() {
		n += countBelow(m.Value)
	}
	return n
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// maxConvertedDepth keeps converted arguments, and the message around them, within the depth that is parsed by default.
const maxConvertedDepth = jsonval.DefaultDepth - 2

func (c *coercer) fitItems(s *jsonschema.Schema, list *jsonval.Value, depth int) *jsonval.Value {
	tuple, rest, i := c.nodes[s].tuple, schemas(s.Items2020, s.Items, s.AdditionalItems), -1
	if _, isTuple := s.Items.([]*jsonschema.Schema); isTuple {
		rest = schemas(s.AdditionalItems)
	}
	if len(tuple)+len(rest) == 0 || !c.pay(list.Len()) {
		return list
	}
	return list.MapChildren(func(m jsonval.Member) jsonval.Member {
		i++
		if i < len(tuple) {
			m.Value = c.fit(tuple[i], m.Value, depth)
		} else if len(rest) > 0 {
			m.Value = c.fit(rest[0], m.Value, depth)
		}
		return m
	})
}

func (c *coercer) fitMembers(s *jsonschema.Schema, object *jsonval.Value, depth int) *jsonval.Value {
	if !c.pay(object.Len()) {
		return object
	}
	members, changed := object.MemberList(), false
	for i, m := range members {
		property := s.Properties[m.Key]
		if m.Value.Kind() == jsonval.Null && property != nil && c.pay(len(s.Required)/8) &&
			!slices.Contains(s.Required, m.Key) && !c.accepts(property, m.Value) {
			members[i].Value = nil
		} else {
			for _, schema := range c.memberSchemas(s, m.Key) {
				members[i].Value = c.fit(schema, members[i].Value, depth)
			}
		}
		changed = changed || members[i].Value != m.Value
	}
	if !changed {
		return object
	}
	return jsonval.NewObject(members...)
}

// memberSchemas returns the subschemas of s that apply to a key, in a fixed order.
func (c *coercer) memberSchemas(s *jsonschema.Schema, key string) (all []*jsonschema.Schema) {
	for re, schema := range s.PatternProperties {
		if c.err == nil {
			c.err = c.chargePattern(re, key)
		}
		if c.err == nil && re.MatchString(key) {
			all = append(all, schema)
		}
	}
	slices.SortFunc(all, func(a, b *jsonschema.Schema) int { return strings.Compare(a.Location, b.Location) })
	if all = append(all, schemas(s.Properties[key])...); all == nil {
		return schemas(s.AdditionalProperties)
	}
	return all
}

// fitOneOf converts v to fit one of the branches, unless it fits one already.
func (c *coercer) fitOneOf(branches []*jsonschema.Schema, v *jsonval.Value, depth int) *jsonval.Value {
	if slices.ContainsFunc(branches, func(branch *jsonschema.Schema) bool { return c.accepts(branch, v) }) {
		return v
	}
	found := v
	for _, branch := range branches {
		switch converted := c.fit(branch, v, depth); {
		case converted == v || !c.accepts(branch, converted):
		case found == v:
			found = converted
		case !found.Equal(converted):
			c.err = errAmbiguous
		}
	}
	return found
}

// fitConditions converts v to fit the subschemas that apply because of what it has.
func (c *coercer) fitConditions(s *jsonschema.Schema, v *jsonval.Value, depth int) *jsonval.Value {
	if s.If != nil && c.accepts(s.If, v) {
		v = c.fit(s.Then, v, depth)
	} else {
		v = c.fit(s.Else, v, depth)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.DependentSchemas)), maps.Keys(s.Dependencies))
	slices.Sort(keys)
	for _, key := range keys {
		if c.pay(1+v.Len()/8) && v.Get(key) != nil {
			for _, dependent := range schemas(s.DependentSchemas[key], s.Dependencies[key]) {
				v = c.fit(dependent, v, depth)
			}
		}
	}
	return v
}
