package engine

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/internal/mcpparams"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// facts is everything that conditions can ask about a call.
type facts struct {
	call             lang.Call
	pin              *pin // nil if the tool is not pinned
	readOnly         bool
	owningSkills     []*skill          // the skills whose `tools` match this tool
	forLater         bool              // the call stands for all that may follow an offer
	mayBeUnconverted bool              // the arguments count as valid if `coerce` would make them so
	parsed           *match.ParsedCall // a pointer, so that only it escapes to the heap, not the whole evaluation
}

// gatherFacts fills in f, with the call's defaults applied.
func (e *Engine) gatherFacts(f *facts, given *lang.Call) {
	f.call = *given
	call := &f.call
	call.Surface = cmp.Or(call.Surface, lang.SurfaceMCP)
	call.Run = cmp.Or(call.Run, call.Caller)
	f.pin, f.readOnly = e.pinOf(call), e.readOnly[call.Tool]
	f.parsed = &match.ParsedCall{Args: call.Args, Inputs: call.Inputs, Destination: call.Destination}
	f.parsed.SetContext(call)
	if method := lang.MethodOf(call); method != lang.ToolsCall {
		f.pin, f.readOnly, f.parsed.Shape = nil, true, mcpparams.Shapes[method]
	}
	if f.pin != nil {
		f.readOnly, f.parsed.Shape = f.pin.readOnly, f.pin.shape()
	}
	for s := range e.skills.matching(call.Tool) {
		f.owningSkills = append(f.owningSkills, s)
	}
}

// conditions is a compiled [lang.Conditions], except for `tool`, which the [toolIndex] tests.
type conditions struct {
	exceptTool []match.ToolGlob
	source     *lang.Conditions
	surface    []lang.Surface
	skill      []match.Glob
	caller     []match.Glob
	who        *match.Who // nil if there is no such condition
	during     *match.Schedule
	end        time.Time // of `expires`
	permission bool
	readsTrust bool
	clauses    []*match.Clause
	egress     *match.Egress
}

// conditionCache compiles the conditions of one document. Equal conditions are compiled once, because each policy has
// its own copy of the rules and presets that it inherits.
type conditionCache struct {
	hostLists map[string][]string // the document's `egress`
	compiled  compiledConditions
}

type compiledConditions map[conditionKey]*conditions

type conditionKey struct {
	hash       [sha256.Size]byte // of their JSON
	permission bool
	trust      trustUse
}

// trustUse is what conditions that ask for trust must know of their rule.
type trustUse struct {
	base          string // the base that an inherited guard was written in
	inRestriction bool   // also for a [certainHold], which is compiled as a permission
}

func trustUseOf(r *lang.Rule, guard bool) trustUse {
	use := trustUse{inRestriction: !r.IsPermission(guard)}
	if guard {
		use.base = r.From
	}
	return use
}

func (c *conditionCache) compile(source lang.Conditions, permission bool, use trustUse) (conditions, error) {
	text, err := json.Marshal(source)
	if err != nil {
		return conditions{}, err
	}
	if !source.ReadsTrust() {
		use = trustUse{}
	}
	key := conditionKey{sha256.Sum256(text), permission, use}
	if c.compiled[key] == nil {
		compiled, err := newConditions(source, c.hostLists, permission)
		if err != nil {
			return compiled, err
		}
		compiled.useTrust(use)
		c.compiled[key] = &compiled
	}
	return *c.compiled[key], nil
}

func newConditions(source lang.Conditions, hostLists map[string][]string, permission bool) (conditions, error) {
	c := conditions{
		exceptTool: match.NewToolGlobs(source.ExceptTool),
		source:     &source,
		surface:    source.Surface,
		skill:      mapSlice(source.Skill, match.NewGlob),
		caller:     mapSlice(source.Caller, match.NewGlob),
		who:        match.NewWho(&source, permission),
		end:        source.Expires.End(),
		permission: permission,
		readsTrust: source.ReadsTrust(),
	}
	if !permission && (source.OnlyArgs != nil || source.Expires != "") {
		return c, errors.New("only_args and expires are for permissions only")
	}
	if source.During != nil {
		var err error
		c.during, err = match.NewSchedule(*source.During)
		if err != nil {
			return c, fmt.Errorf("during: %w", err)
		}
	}
	for i, written := range source.Args {
		clause, err := match.NewClause(written, permission)
		if err != nil {
			return c, fmt.Errorf("args[%d]: %w", i, err)
		}
		c.clauses = append(c.clauses, clause)
	}
	if source.Egress != nil {
		egress, err := match.NewEgress(*source.Egress, hostLists, permission)
		if err != nil {
			return c, fmt.Errorf("egress: %w", err)
		}
		c.egress = egress
	}
	return c, nil
}

func (c *conditions) useTrust(use trustUse) {
	for _, clause := range c.clauses {
		clause.UseTrustOf(use.base)
	}
	if c.egress != nil {
		c.egress.UseTrustOf(use.base, use.inRestriction)
	}
}

func (c *conditions) match(f *facts) bool {
	_, matched := c.matchCounting(f)
	return matched
}

// matchCounting also returns how many clauses passed before one failed.
func (c *conditions) matchCounting(f *facts) (passed int, matched bool) {
	if len(c.clauses) > 0 && c.clauses[0].LacksValue(f.parsed) || c.failedBasicCondition(f) != "" || !c.matchSkill(f) {
		return 0, false
	}
	if c.permission && f.call.At.IsZero() && c.source.ReadsTime() { // a call with no time is in doubt
		return 0, false
	}
	for i, clause := range c.clauses {
		if !clause.Matches(f.parsed) {
			return i, false
		}
	}
	return len(c.clauses), (c.egress == nil || c.egress.Matches(f.parsed)) && !c.hasOtherArgument(f)
}

func (c *conditions) hasOtherArgument(f *facts) (found bool) {
	if c.source.OnlyArgs != nil {
		_, found = match.OnlyArgs(c.source.OnlyArgs).Other(f.parsed)
	}
	return found
}

// doubt is for conditions that match. It returns the first [match.Clause.Doubt] among them, or "".
func (c *conditions) doubt(f *facts) string {
	if c.who != nil {
		if _, cause := c.who.Test(f.call.Identity()); cause != "" {
			return cause
		}
	}
	for _, clause := range c.clauses {
		if cause := clause.Doubt(f.parsed); cause != "" {
			return cause
		}
	}
	if c.egress == nil {
		return ""
	}
	return c.egress.Doubt(f.parsed)
}

// failedBasicCondition returns the name of the first condition that fails whatever the arguments, or "". It does not test
// `tool` and `skill`, nor the time of a call that has none.
func (c *conditions) failedBasicCondition(f *facts) string {
	switch {
	case match.MatchesAnyTool(c.exceptTool, f.call.Tool):
		return "except_tool"
	case !c.source.MatchesReadOnly(f.call.Tool, f.readOnly):
		return "read_only"
	case len(c.surface) > 0 && !slices.Contains(c.surface, f.call.Surface):
		return "surface"
	case len(c.caller) > 0 && !matchesAny(c.caller, f.call.Caller):
		return "caller"
	case c.during != nil && c.knowsHour(f) && !c.during.Matches(f.call.At):
		return "during"
	case c.source.Expires != "" && !f.call.At.Before(c.end):
		return "expires"
	case c.who != nil:
		failed, _ := c.who.Test(f.call.Identity())
		return failed
	}
	return ""
}

func (c *conditions) matchSkill(f *facts) bool {
	return len(c.skill) == 0 || f.call.Skill != "" && matchesAny(c.skill, f.call.Skill) ||
		slices.ContainsFunc(f.owningSkills, func(s *skill) bool { return matchesAny(c.skill, s.name) })
}

func matchesAny(globs []match.Glob, text string) bool {
	return slices.ContainsFunc(globs, func(g match.Glob) bool { return g.Match(text) })
}
