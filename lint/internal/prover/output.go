package prover

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// OutputActions lists what a finding can lead to, loosest first.
var OutputActions = []lang.OutputAction{lang.Ignore, lang.Flag, lang.Redact, lang.Block}

// Output holds for the names of t in whose results a detector's finding leads
// to at least this action. Injection wording arms sequences even in shadow: with
// noticed, it is asked whether it does that.
func (s *Side) Output(t *Tool, policy string, detector detect.Set, least lang.OutputAction, noticed bool) F {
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
		action := cmp.Or(layer.Injection, lang.Flag)
		if detector&detect.Secret != 0 {
			action = cmp.Or(layer.Secrets, lang.Block)
		} else if detector&detect.PII != 0 {
			action = cmp.Or(layer.PII, lang.Ignore)
		}
		applies := sat.Const((!p.Shadow || layer.Firm || noticed) && slices.Index(OutputActions, action) >= slices.Index(OutputActions, least))
		for _, except := range layer.Except {
			if set, _ := detect.Parse(except.Detectors...); set&detector != 0 {
				applies = m.And(applies, m.Named(t, except.Tool...).Not())
			}
		}
		some = m.Or(some, applies)
	}
	return some
}
