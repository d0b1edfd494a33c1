package toolschema

import (
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// meter computes an upper bound on the jsonschema library's work before validation starts, because the library cannot
// be interrupted. It uses no clock, so the same arguments always get the same result. A step is about one schema
// applied to one value.
type meter struct {
	*graph
	steps, budget int
}

func budgetFor(args converter) int {
	const least, most = 200_000, 5_000_000
	return min(least+64*args.nodes+2*args.bytes, most)
}

var errTooCostly = errors.New("checking these arguments against this schema would take too long")

func (m *meter) spend(steps int) error {
	m.steps += steps
	if m.steps > m.budget {
		return errTooCostly
	}
	return nil
}

// charge adds the estimated cost of validating v against s, and fails once the budget is exceeded. The depth is the
// number of enclosing schemas that are already being applied.
func (m *meter) charge(s *jsonschema.Schema, v *jsonval.Value, depth int) error {
	const maxDepth = 2_000
	n := m.nodes[s]
	if err := m.spend(n.weight + depth/64); err != nil || n.kinds&(1<<v.Kind()) == 0 || s.Bool != nil {
		return err
	}
	if depth > maxDepth {
		return errTooCostly
	}
	m.steps += ownSteps(s, n, v)
	var err error
	switch v.Kind() {
	case jsonval.String:
		err = m.chargePattern(s.Pattern, v.Text())
	case jsonval.Object:
		err = m.chargeObject(s, n, v, depth+1)
	case jsonval.Array:
		err = m.chargeArray(n, v, depth+1)
	}
	if err == nil {
		err = m.chargeAll(n.inPlace, v, depth+1)
	}
	if err == nil {
		err = m.chargeAll(n.dynamic, v, depth+1)
	}
	return err
}

func ownSteps(s *jsonschema.Schema, n *node, v *jsonval.Value) int {
	steps := v.Len()
	if s.MinLength != nil || s.MaxLength != nil {
		steps += len(v.Text()) / 256
	}
	if n.unique {
		steps += len(v.String()) / 8
	}
	if s.Const == nil && s.Enum == nil && v.Kind() != jsonval.Number {
		return steps
	}
	comparison := 1 // in eighths of a step
	if v.Kind() == jsonval.Number || v.Len() > 0 {
		comparison = 16 + min(len(v.String()), 4096)
	}
	if s.Const != nil || v.Kind() == jsonval.Number {
		steps += comparison / 8
	}
	if s.Enum != nil {
		steps += len(s.Enum.Values) * comparison / 8
	}
	return steps
}

func (m *meter) chargeAll(list []*jsonschema.Schema, v *jsonval.Value, depth int) error {
	for _, s := range list {
		if err := m.charge(s, v, depth); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) chargeObject(s *jsonschema.Schema, n *node, v *jsonval.Value, depth int) error {
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for _, member := range v.Members() {
		err := m.chargeAll(n.members, member.Value, depth)
		if property := s.Properties[member.Key]; property != nil && err == nil {
			err = m.charge(property, member.Value, depth)
		} else if additional != nil && err == nil {
			err = m.charge(additional, member.Value, depth)
		}
		if s.PropertyNames != nil && err == nil {
			err = m.charge(s.PropertyNames, jsonval.NewString(member.Key), depth)
		}
		for re := range s.PatternProperties {
			if err == nil {
				err = m.chargePattern(re, member.Key)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) chargeArray(n *node, v *jsonval.Value, depth int) error {
	for i, element := range v.Children() {
		err := m.chargeAll(n.items, element.Value, depth)
		if i < len(n.tuple) && err == nil {
			err = m.charge(n.tuple[i], element.Value, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) chargePattern(re jsonschema.Regexp, text string) error {
	p, ok := re.(*pattern)
	if !ok { // there is no pattern, or it belongs to the metaschema
		return nil
	}
	compiled, err := p.compiled()
	if err != nil {
		return fmt.Errorf("the schema has a pattern that cannot be checked: %w", err)
	}
	return m.spend(1 + (len(text)+1)*compiled.Size()/256)
}
