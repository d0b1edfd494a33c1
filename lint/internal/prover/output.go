package prover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// OutputActions lists the actions on a finding in a tool's result, from the loosest to the strictest. For any
// one finding, [lang.Auto] is one of these.
var OutputActions = []lang.OutputAction{lang.Ignore, lang.Flag, lang.Redact, lang.Block}

// Output is true for the calls of t for which the policy's action is atLeast, or a stricter one, when the detector
// finds something in the result. If evenInShadow is set, the policy's shadow mode is ignored. That option exists
// because results flagged for injection wording count towards sequences even in shadow mode.
func (s *Side) Output(
	t *Tool, policy string, detector detect.Set, atLeast lang.OutputAction, evenInShadow bool,
) sat.Formula {
	p, ok := s.Doc.Policies[policy]
	if !ok {
		return sat.False
	}
	layers := p.Output
	if len(layers) == 0 {
		layers = []lang.Output{{}}
	}
	m, some := s.model, sat.False
	for _, layer := range layers {
		action := actionOn(layer, detector)
		active := !p.Shadow || layer.EnforcedByBase || evenInShadow
		applies := sat.Const(active && slices.Index(OutputActions, action) >= slices.Index(OutputActions, atLeast))
		for _, except := range layer.Except {
			if set, _ := detect.Parse(except.Detectors...); set.WithMembers()&detector != 0 {
				applies = m.And(applies, m.Named(t, except.Tool...).Not())
			}
		}
		some = m.Or(some, applies)
		for _, hide := range layer.Hide {
			if set, _ := detect.Parse(hide.Detectors...); active && atLeast != lang.Block && set.WithMembers()&detector != 0 {
				some = m.Or(some, m.Named(t, hide.Tool...))
			}
		}
	}
	return some
}

// HiddenFields lists the fields that a policy hides in some tool's results.
func (s *Side) HiddenFields(policy string) (fields []string) {
	for _, hide := range s.enforcedHiding(policy) {
		fields = append(fields, hide.Fields...)
	}
	return slices.Compact(slices.Sorted(slices.Values(fields)))
}

func (s *Side) enforcedHiding(policy string) (entries []lang.Hide) {
	p := s.Doc.Policies[policy]
	for _, layer := range p.Output {
		if !p.Shadow || layer.EnforcedByBase {
			entries = append(entries, layer.Hide...)
		}
	}
	return entries
}

// Hides returns two formulas: for the calls of t in whose results the policy hides a field as it is written, and for those
// in whose results it provably hides all that the field selects.
func (s *Side) Hides(t *Tool, policy, field string) (written, covered sat.Formula) {
	m := s.model
	inner, _ := match.ParseArgPath(field) // The engine has validated the paths.
	written, inJSON, inText := sat.False, sat.False, sat.Const(LastKey(field) == "")
	for _, hide := range s.enforcedHiding(policy) {
		named := m.Named(t, hide.Tool...)
		for i := 0; i < len(hide.Fields) && named != sat.False; i++ {
			if outer, _ := match.ParseArgPath(hide.Fields[i]); hidesAllOf(outer.Steps(), inner.Steps()) {
				written, inJSON = m.Or(written, m.And(named, sat.Const(hide.Fields[i] == field))), m.Or(inJSON, named)
			}
			if strings.EqualFold(LastKey(hide.Fields[i]), LastKey(field)) {
				inText = m.Or(inText, named)
			}
		}
	}
	return written, m.And(inJSON, inText)
}

// LastKey is [hide.Field.LastKey] for a valid path. A text that is not JSON is hidden whole if it has that key.
func LastKey(path string) string {
	field, _ := hide.ParseField(path)
	return field.LastKey()
}

// actionOn returns the action on a finding of one detector, or on a [detect.SecretMember].
func actionOn(layer lang.Output, detector detect.Set) lang.OutputAction {
	switch {
	case detector&detect.PII != 0:
		return cmp.Or(layer.PII, lang.Ignore)
	case detector == detect.DestructiveShell:
		return lang.Ignore
	case detector&detect.Secret.WithMembers() == 0:
		return cmp.Or(layer.Injection, lang.Flag)
	case layer.Secrets != lang.Auto:
		return cmp.Or(layer.Secrets, lang.Block)
	case detector&detect.SureSecret != 0:
		return lang.Block
	}
	return lang.Redact
}
