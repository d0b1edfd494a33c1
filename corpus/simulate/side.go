package simulate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A side is one policy with the history that the calls make under it.
type side struct {
	engine   *engine.Engine
	session  *replay.Session
	standIns map[string]*jsonval.Value // by pinned tool
	needs    map[circumstances]need
}

func newSide(e *engine.Engine) *side {
	return &side{engine: e, session: replay.New(e), standIns: map[string]*jsonval.Value{}, needs: map[circumstances]need{}}
}

func (s *side) forget() { s.session = replay.New(s.engine) }

// A judgement with needs is no more than a floor, and not even that without a verdict.
type judgement struct {
	Outcome
	passed bool
	needs  []string
}

func (s *side) judge(call Call) judgement {
	step := call.Step
	if step.Call == nil {
		s.session.Step(step)
		return judgement{}
	}
	step.Call = s.adapt(call)
	if call.Recorded && step.Call.Surface == lang.SurfaceInbound {
		return judgement{Outcome: OutcomeOf(s.engine.Offer(*step.Call))}
	}
	got := s.session.Step(step)
	j := judgement{Outcome: OutcomeOf(got.Decision), passed: got.Passed}
	if got.Output != nil {
		j.Output = got.Output.Outcome
	}
	if call.Recorded && call.Call.Args == nil && call.Call.Destination == "" {
		s.doubt(&j, call, *step.Call)
	}
	return j
}

func (s *side) flag(call Call) { s.session.Mark(s.engine.Match(*s.adapt(call)).FlagIncrements()) }

// adapt makes a call fit to be judged on this side.
func (s *side) adapt(from Call) *lang.Call {
	call := *from.Call
	if _, known := s.engine.Document().Policies[call.Policy]; !known {
		call.Policy = "" // only the other side has it
	}
	switch {
	case !from.Recorded:
	case call.Args == nil:
		call.Args = s.standIn(call.Tool)
	default:
		call.Args = call.Args.MapStrings(unredact)
		call.Destination = unredact("", call.Destination)
	}
	return &call
}

// standIn returns harmless arguments that fit the tool's schema.
func (s *side) standIn(tool string) *jsonval.Value {
	pin, pinned := s.engine.Document().Tool(tool)
	if _, known := s.standIns[tool]; pinned && !known {
		s.standIns[tool], _ = witness.NewSchema(pin.InputSchema()).Args()
	}
	return s.standIns[tool]
}

var redaction = regexp.MustCompile(`\[redacted:([a-z_]+)\]`)

// unredact puts a made-up secret where the record has redacted one, so that detectors find what they found then.
func unredact(key, text string) string {
	if !strings.Contains(text, "[redacted:") {
		return text
	}
	restore := func(made func(detector string) string) string {
		return redaction.ReplaceAllStringFunc(text, func(mark string) string {
			if detector := redaction.FindStringSubmatch(mark)[1]; slices.Contains(sample.Kinds(), detector) {
				return made(detector)
			}
			return mark
		})
	}
	// The bare secret keeps a URL whole, but some are known only by the words that went with them.
	if bare := restore(sample.Core); detect.ScanField(key, bare, detect.Secret) != 0 {
		return bare
	}
	return restore(sample.Secret)
}
