// Package lint finds the mistakes in a policy that still compile: rules that
// can never decide, names that fit no pinned tool, checks that leave a way round.
//
// Start at [Check].
package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// The findings. Each has a section in docs/lint.md.
const (
	shadowedRule          = "shadowed-rule"
	maskedRule            = "masked-rule"
	neverMatches          = "never-matches"
	unknownTool           = "unknown-tool"
	unknownArg            = "unknown-arg"
	unknownName           = "unknown-name"
	typeMismatch          = "type-mismatch"
	literalSecret         = "literal-secret"
	uncheckedArg          = "unchecked-arg"
	denyList              = "deny-list"
	looseMatch            = "loose-match"
	narrowPath            = "narrow-path"
	takenLiterally        = "taken-literally"
	suspiciousDescription = "suspicious-description"
	uncoveredTool         = "uncovered-tool"
	unpinnedServer        = "unpinned-server"
	longToolName          = "long-tool-name"
	changedSkill          = "changed-skill"
	noBase                = "no-base"
	openApprovers         = "open-approvers"
	disputedPin           = "disputed-pin"
)

// IDs lists the kinds of finding.
func IDs() []string {
	return []string{
		shadowedRule, maskedRule, neverMatches, unknownTool, unknownArg, unknownName, typeMismatch, literalSecret,
		uncheckedArg, denyList, looseMatch, narrowPath, takenLiterally, suspiciousDescription, uncoveredTool,
		unpinnedServer, longToolName, changedSkill, noBase, openApprovers, disputedPin,
	}
}

// Report is all that lint found, in the order of the sources.
type Report struct {
	Findings []Finding `json:"findings"`
	// Waived counts the findings that a `nolint` silenced.
	Waived int `json:"waived"`
}

// Finding is one mistake. Its text may quote names from a server, so escape it for its medium.
type Finding struct {
	ID       string        `json:"id"`
	Severity lang.Severity `json:"severity"`
	Message  string        `json:"message"`
	lang.Place
	Policy string `json:"policy"`
	Rule   string `json:"rule"`
	// Fix says how to mend it.
	Fix string `json:"fix"`
}

type checker struct {
	doc     *lang.Document
	sources lang.Sources
	model   *prover.Model
	side    *prover.Side
	report  Report

	tools []string // the names of the pinned ones
	known map[string]bool
	// provable says that the prover models all of the document, so that it may call a rule dead.
	provable bool
	// waivers holds the rules that have a `nolint`.
	waivers      []*lang.Rule
	restrictions map[policyTool][]selection
	judged       map[policyTool]*prover.Judgement
	spellings    map[spellingKey]bool
}

// Check lints a document. Without sources, as for a bundle, findings have no place.
func Check(doc *lang.Document, sources lang.Sources, included lang.Included) (*Report, error) {
	if _, err := engine.New(doc, "", engine.Options{}); err != nil {
		return nil, fmt.Errorf("lint the policy: %w", err)
	}
	m := prover.New(doc)
	c := &checker{doc: doc, sources: sources, model: m, side: m.Sides[0], report: Report{Findings: []Finding{}}, known: map[string]bool{}}
	c.provable = prover.Unmodelled(doc) == nil
	c.judged, c.spellings = map[policyTool]*prover.Judgement{}, map[spellingKey]bool{}
	c.restrictions = map[policyTool][]selection{}
	for _, t := range m.Pinned() {
		c.tools = append(c.tools, t.Name)
	}
	for _, name := range sorted(doc.Policies) {
		c.checkPolicy(name)
	}
	c.checkServers()
	c.checkCoverage()
	c.checkRest()
	c.checkIncluded(included)
	slices.SortStableFunc(c.report.Findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return &c.report, nil
}

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// subject is a rule or guard that is being checked.
type subject struct {
	*lang.Rule
	policy string
	guard  bool
	// explained is set once a finding has said why the rule cannot match.
	explained bool
}

func (s *subject) permits() bool { return s.IsPermission(s.guard) }

func (s *subject) String() string {
	if s.guard {
		return fmt.Sprintf("guard %q", s.ID)
	}
	return fmt.Sprintf("rule %q", s.ID)
}

func (c *checker) checkPolicy(name string) {
	p := c.doc.Policies[name]
	order := &ordering{checker: c, policy: name, ends: map[*prover.Tool]*earlier{}}
	for kind, rules := range [][]lang.Rule{p.Rules, p.Guards} {
		for i := range rules {
			// An inherited rule is checked where it is written, and a policy may override it.
			s := &subject{Rule: &rules[i], policy: name, guard: kind == 1}
			if s.From != "" || lang.IsPreset(s.ID) {
				continue
			}
			c.checkWaivers(s)
			c.checkConditions(s)
			c.checkDenyLists(s)
			c.checkRuleSecrets(s)
			if c.provable && c.checkMatches(s) && !s.guard {
				order.check(s, i)
			}
		}
	}
	for i, use := range p.Written.Presets {
		c.checkGlobs(name, use.ExceptTool, "policies", name, "presets", fmt.Sprint(i), "except_tool")
	}
	for i, except := range p.Written.Output.Except {
		c.checkGlobs(name, except.Tool, "policies", name, "output", "except", fmt.Sprint(i), "tool")
	}
}

func (c *checker) checkWaivers(s *subject) {
	if len(s.NoLint) > 0 {
		c.waivers = append(c.waivers, s.Rule)
	}
	for _, id := range sorted(s.NoLint) {
		if !slices.Contains(IDs(), id) {
			c.onRule(s, []string{"nolint", id}, unknownName, lang.Warning,
				fmt.Sprintf("%s waives %q, which is no finding of lint%s", s, id, spell.Hint(id, IDs())), "write the id as lint prints it")
		}
	}
}

// onRule reports a finding at a field of a rule, unless the rule waives it.
func (c *checker) onRule(s *subject, field []string, id string, severity lang.Severity, message, fix string) {
	if _, waived := s.NoLint[id]; waived {
		c.report.Waived++
		return
	}
	c.add(Finding{id, severity, message, c.sources.Rule(s.policy, s.ID, field...), s.policy, s.ID, fix})
}

func (c *checker) add(f Finding) { c.report.Findings = append(c.report.Findings, f) }

// waived reports whether a rule that names a tool waives a finding about it.
func (c *checker) waived(id, tool string) bool {
	waived := slices.ContainsFunc(c.waivers, func(r *lang.Rule) bool {
		_, ok := r.NoLint[id]
		return ok && (len(r.Tool) == 0 || fitsAny(r.Tool, tool))
	})
	if waived {
		c.report.Waived++
	}
	return waived
}

func fitsAny(globs []string, tool string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return match.NewToolGlob(glob).Match(tool) })
}

func (c *checker) fits(t *prover.Tool, conditions *lang.Conditions) bool {
	return c.side.Fits(t, conditions) != sat.False
}

// targets lists the pinned tools that some conditions can be about.
func (c *checker) targets(conditions *lang.Conditions) (tools []*prover.Tool) {
	for _, t := range c.model.Pinned() {
		if c.fits(t, conditions) {
			tools = append(tools, t)
		}
	}
	return tools
}

// list joins some names, and counts those past the first few.
func list(names []string) string {
	const few = 8
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > few+1:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), n-few)
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

func namesOf(tools []*prover.Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}

// at extends the path of a field.
func at(field []string, more ...string) []string { return slices.Concat(field, more) }
