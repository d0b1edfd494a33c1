package simulate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A side is the old or the new policy, with the history that the calls build up under it.
type side struct {
	engine       *engine.Engine
	session      *replay.Session
	placeholders map[string]*jsonval.Value // made-up arguments, by tool name
	readers      map[callKey]readers
	readersBytes int // an estimate of the size of readers

	// recordedUnder is the old policy, or the side's own if there is none. Its callers are taken to be those of the record.
	recordedUnder           *lang.Document
	tokenAgents, claimNames []string
	readsPeople, readsTime  bool
}

func newSide(e *engine.Engine) *side {
	return &side{
		engine:       e,
		session:      replay.New(e),
		placeholders: map[string]*jsonval.Value{},
		readers:      map[callKey]readers{},
	}
}

// prepareForRecord works out what only the replay of recorded calls needs.
func (s *side) prepareForRecord(recordedUnder *lang.Document) {
	doc := s.engine.Document()
	s.recordedUnder, s.tokenAgents, s.claimNames = recordedUnder, tokenAgents(doc), match.ClaimNames(doc)
	s.readsPeople, s.readsTime = readsPeople(doc), doc.ReadsTime()
}

func (s *side) clearHistory() { s.session = replay.New(s.engine) }

// An evaluation is the result of one call on one side.
type evaluation struct {
	Outcome
	passed bool
	// needs names the rules that would read something that the audit log did not record, and missing names that. The real
	// verdict may then be stricter than Verdict. If it could also be milder, Verdict is empty.
	needs, missing []string
}

func (s *side) evaluate(call Call) evaluation {
	step := call.Step
	if step.Call == nil {
		s.session.Step(step)
		return evaluation{}
	}
	call, missing := s.identify(call)
	if missing == nil && call.Recorded && call.Call.Claims != nil && call.Call.Caller == "" {
		return evaluation{Outcome: Outcome{Verdict: lang.Deny, Rule: ruleCallers}}
	}
	// No policy gives this denial or can lift it, and the audit log does not say where the files were.
	if call.Recorded && call.Original != nil && call.Original.Rule == lang.RuleOwnFiles {
		return evaluation{Outcome: *call.Original}
	}
	if call.Recorded && call.Original != nil && call.Original.Rule == lang.RuleScript { // the call's arguments are unknown
		return evaluation{Outcome: *call.Original}
	}
	step.Call = s.adapt(call)
	var needsTrust []string
	if call.Recorded {
		s.session.ExpectNoResults()
		if !slices.Contains(s.unrecordedOf(call), Arguments) {
			needsTrust = s.restoreTrust(call.Answers, step.Call)
		}
	}
	var e evaluation
	if call.Recorded && step.Call.Surface == lang.SurfaceInbound {
		e.Outcome = OutcomeOf(s.engine.Offer(*step.Call))
	} else {
		got := s.session.Step(step)
		e = evaluation{Outcome: OutcomeOf(got.Decision), passed: got.Passed}
		if got.Output != nil {
			e.Output = got.Output.Outcome
		}
	}
	if missing != nil {
		e.Outcome, e.needs, e.missing = Outcome{}, []string{ruleCallers}, missing
	} else if call.Recorded {
		s.markUndecided(&e, call, *step.Call)
	}
	if needsTrust != nil && e.needs == nil {
		e.Outcome, e.needs, e.missing = Outcome{}, needsTrust, []string{Trust}
	} else if needsTrust != nil {
		e.Outcome, e.missing = Outcome{}, append(slices.Clip(e.missing), Trust)
	}
	return e
}

// recordOutput records in this side's history that the call's result was flagged for prompt injection, or redacted.
func (s *side) recordOutput(from Call, found engine.Inspection) {
	from, _ = s.identify(from)
	call := *s.adapt(from)
	call.Trusted, _ = s.recordedTrust(from.Answers, call)
	increments := s.engine.RedactionIncrements(call, found)
	if found.Injection {
		increments = append(increments, s.engine.Match(call).FlagIncrements()...)
	}
	s.session.AddIncrements(increments)
}

// identify gives a recorded call the caller that its token has on this side, or the subject that its key has. If the
// caller depends on claims that the event lacks, it names those, and leaves the caller as it was.
func (s *side) identify(from Call) (_ Call, missing []string) {
	if !from.Recorded {
		return from, nil
	}
	call, doc := *from.Call, s.engine.Document()
	from.byKey = call.Claims == nil && call.Subject != "" &&
		(call.Subject == lang.KeySubjectPrefix+call.Caller || call.Subject == s.recordedUnder.KeySubject(call.Caller))
	switch {
	case from.byKey:
		call.Subject = cmp.Or(doc.KeySubject(call.Caller), call.Subject)
	case call.Claims != nil && len(s.recordedUnder.Callers[call.Caller].Claims) > 0:
		var caller string
		if caller, missing = s.callerOf(&call); missing == nil {
			call.Caller = caller
		}
	}
	from.Call = &call
	return from, missing
}

// adapt returns a copy of the call, changed so that this side's policy can evaluate it. It fills in arguments that the
// audit log left out or redacted, and drops a policy name that this side does not have, and folders that it ignores.
func (s *side) adapt(from Call) *lang.Call {
	call := *from.Call
	if _, known := s.engine.Document().Policies[call.Policy]; !known {
		call.Policy = "" // only the other side has this policy
	}
	switch {
	case !from.Recorded:
	case call.Args == nil:
		call.Args = s.placeholderArgs(call.Tool)
	case from.wroteMarker(): // the markers are the agent's own
	default:
		call.Args = call.Args.MapStrings(unredact)
		call.Destination = unredact("", call.Destination)
		call.Folders = call.MapFolders(func(folder string) string { return unredact("", folder) })
	}
	if from.FoldersReported && !s.engine.Document().TrustsClient(call.Caller) {
		call.Folders = lang.Folders{}
	}
	return new(call.MadeBy(s.engine.Document().CompleteIdentity(call.Identity())))
}

// placeholderArgs returns harmless arguments that are valid for the tool's schema.
func (s *side) placeholderArgs(tool string) *jsonval.Value {
	if _, known := s.placeholders[tool]; !known {
		if schema := agenttools.SchemaOf(s.engine.Document(), tool); schema != nil {
			s.placeholders[tool], _ = witness.NewSchema(schema).Args()
		}
	}
	return s.placeholders[tool]
}

var redaction = lazyregexp.New(`\[redacted:([a-z_]+)\]`)

// unredact puts a made-up secret wherever the audit log redacted one, so that detectors
// find what they found in the original call.
func unredact(key, text string) string {
	if !strings.Contains(text, "[redacted:") {
		return text
	}
	restore := func(madeUp func(detector string) string) string {
		return redaction().ReplaceAllStringFunc(text, func(marker string) string {
			if detector := redaction().FindStringSubmatch(marker)[1]; slices.Contains(sample.Kinds(), detector) {
				return madeUp(detector)
			}
			return marker
		})
	}
	// Try the bare secret first, because surrounding words would make a URL invalid. If no detector finds the bare
	// secret, add its usual context, such as "Bearer ".
	if bare := restore(sample.Core); detect.ScanField(key, bare, detect.Secret) != 0 {
		return bare
	}
	return restore(sample.Secret)
}
