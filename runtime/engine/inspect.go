package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Inspection is the result of scanning a message from an upstream server.
type Inspection struct {
	Outcome lang.OutputOutcome
	// Would is the outcome that would apply without shadow mode. It is empty if shadow mode made no difference.
	Would lang.OutputOutcome
	// Signals names the detectors that found something, and the hidden fields, even in shadow mode.
	Signals []string
	// Value is what to deliver: the message, its redacted copy, or nil if it is blocked.
	Value *jsonval.Value
	// Injection says that prompt injection was detected. The call's [Match.FlagIncrements] must then be stored.
	Injection bool
}

// Cause says why the message was blocked, without any of its content.
func (in Inspection) Cause() string { return DescribeSignals(in.Signals) }

// DescribeSignals lists the signals of an inspection, and explains the one whose name does not say enough.
func DescribeSignals(signals []string) string {
	text := strings.Join(signals, ", ")
	if slices.Contains(signals, lang.NotJSONSignal) {
		text += ": the policy hides fields of this tool's results, and can find them only in a result that is all JSON"
	}
	return text
}

// outputActions groups the detectors by what is done with their findings.
type outputActions struct{ block, redact, flag detect.Set }

// outputLayer is the output settings of a policy or of one of its bases.
type outputLayer struct {
	outputActions
	enforcedByBase bool // the layer comes from a base policy, and is enforced even in this policy's shadow mode
	except         []outputException
	hide           []hideEntry
}

type outputException struct {
	tool      []match.ToolGlob
	detectors detect.Set
}

func newOutput(sources []lang.Output, options Options) ([]outputLayer, error) {
	if len(sources) == 0 {
		sources = []lang.Output{{}}
	}
	layers := make([]outputLayer, len(sources))
	for i, source := range sources {
		l := &layers[i]
		l.enforcedByBase = source.EnforcedByBase && !options.Shadow
		l.set(detect.Secret, cmp.Or(source.Secrets, lang.Block))
		l.set(detect.PII, cmp.Or(source.PII, lang.Ignore))
		if source.Injection != lang.Ignore {
			l.flag |= detect.Injection
		}
		for _, except := range source.Except {
			detectors, err := detect.Parse(except.Detectors...)
			if err != nil {
				return nil, fmt.Errorf("output.except: %w", err)
			}
			l.except = append(l.except, outputException{match.NewToolGlobs(except.Tool), detectors.WithMembers()})
		}
		for _, entry := range source.Hide {
			x, err := newHideEntry(entry)
			if err != nil {
				return nil, err
			}
			l.hide = append(l.hide, x)
		}
	}
	return layers, nil
}

func (a *outputActions) set(detectors detect.Set, action lang.OutputAction) {
	switch action {
	case lang.Ignore:
	case lang.Flag:
		a.flag |= detectors
	case lang.Redact:
		a.redact |= detectors
	case lang.Auto:
		a.block |= detect.SureSecret
		a.redact |= detectors &^ detect.SureSecret
	default:
		a.block |= detectors
	}
}

// excepted returns the detectors that are off for a tool. For a script they also include those that are off for every
// call in it.
func (l *outputLayer) excepted(tool string, sources func() []lang.Call) detect.Set {
	if len(l.except) == 0 {
		return 0
	}
	forTool := func(tool string) (set detect.Set) {
		for _, x := range l.except {
			if match.MatchesAnyTool(x.tool, tool) {
				set |= x.detectors
			}
		}
		return set
	}
	var forAll detect.Set
	for i, source := range sources() {
		if i == 0 {
			forAll = forTool(source.Tool)
		}
		forAll &= forTool(source.Tool)
	}
	return forTool(tool) | forAll
}

func (a *outputActions) add(l *outputLayer, excepted detect.Set) {
	a.block |= l.block &^ excepted
	a.redact |= l.redact &^ excepted
	a.flag |= l.flag &^ excepted
}

func (a outputActions) outcome(found detect.Set) lang.OutputOutcome {
	switch {
	case found&a.block != 0:
		return lang.Blocked
	case found&a.redact != 0:
		return lang.Redacted
	case found&a.flag != 0:
		return lang.Flagged
	}
	return lang.Clean
}

// Inspect scans a message that an upstream server sent for a call. It uses only the call's caller and tool, and
// the calls in a script. For a message that answers no tool call, set the tool to the server's name followed by a dot,
// such as "github.".
func (e *Engine) Inspect(call lang.Call, message *jsonval.Value) Inspection {
	return e.InspectFrom(call, message, hide.Source{})
}

// InspectFrom is [Engine.Inspect] for a route that knows more about a message than it shows.
func (e *Engine) InspectFrom(call lang.Call, message *jsonval.Value, source hide.Source) (in Inspection) {
	defer func() {
		if recover() != nil {
			in = Inspection{Outcome: lang.Blocked}
		}
	}()
	p := e.policyOf(&call)
	if p == nil {
		return Inspection{Outcome: lang.Clean, Value: message}
	}
	var configured, enforced outputActions
	sources := sync.OnceValue(func() []lang.Call { // only an exception needs them, and they may take a parser
		calls, _ := e.sources(&call)
		return calls
	})
	for _, reading := range append(e.otherReadings(&call), call) {
		for i := range p.output {
			excepted := p.output[i].excepted(reading.Tool, sources)
			configured.add(&p.output[i], excepted)
			if !p.shadow || p.output[i].enforcedByBase {
				enforced.add(&p.output[i], excepted)
			}
		}
	}
	toHide, mustHide := e.hidingIn(p, &call, message, &source)
	configured.redact |= toHide.detectors
	enforced.redact |= mustHide.detectors

	// Detectors see the hidden members too. Otherwise a policy could lift its base's block by hiding.
	found := detect.ScanMessage(message, configured.block|configured.redact|configured.flag)
	in = Inspection{Outcome: enforced.outcome(found), Value: message, Injection: found&detect.Injection != 0}
	if in.Outcome == lang.Redacted {
		in.Value, _ = detect.RedactMessage(message, enforced.redact)
	}
	hidden := hide.Apply(in.Value, mustHide.fields, source)
	wouldHide := hidden
	if len(toHide.fields) > len(mustHide.fields) {
		wouldHide = hide.Apply(in.Value, toHide.fields, source)
	}
	in.Outcome, in.Value, in.Signals = afterHiding(in.Outcome, hidden), hidden.Value, signals(found, wouldHide)
	if would := afterHiding(configured.outcome(found), wouldHide); would != in.Outcome {
		in.Would = would
	}
	if in.Outcome == lang.Blocked {
		in.Value = nil
	}
	return in
}

func afterHiding(outcome lang.OutputOutcome, hidden hide.Result) lang.OutputOutcome {
	switch {
	case hidden.NotJSON || outcome == lang.Blocked:
		return lang.Blocked
	case hidden.Hidden != nil:
		return lang.Redacted
	}
	return outcome
}

func signals(found detect.Set, hidden hide.Result) []string {
	names := (found &^ detect.Injection).Names()
	if found&detect.Injection != 0 {
		names = append(names, lang.InjectionSignal)
	}
	if hidden.NotJSON {
		names = append(names, lang.NotJSONSignal)
	}
	for _, path := range hidden.Hidden {
		names = append(names, lang.HiddenSignal+path)
	}
	slices.Sort(names)
	return names
}
