// Package lint finds mistakes in a policy that compiles, such as rules that can never decide, names that match
// no pinned tool, and checks that can be bypassed. Start at [Check].
//
// A finding that a rule never decides (shadowed-rule, never-matches) is proved with the prover. Most other findings are
// heuristics.
//
// A permission is a rule that lets calls through. Every other rule, and every guard, is a restriction. A rule "ends
// the search" for a call if the engine tries no later rule on it. A shape is the keys and types that a schema
// declares. An argument's kind is path, URL or command, as its name suggests.
package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// The IDs of the findings. Each has a section in docs/lint.md.
const (
	shadowedRule          = "shadowed-rule"
	maskedRule            = "masked-rule"
	maskedOutput          = "masked-output"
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
	missedTool            = "missed-tool"
	unpinnedServer        = "unpinned-server"
	inheritedSecret       = "inherited-secret"
	longToolName          = "long-tool-name"
	invalidToolName       = "invalid-tool-name"
	toolNameCollision     = "tool-name-collision"
	floatingVersion       = "floating-version"
	changedSkill          = "changed-skill"
	noBase                = "no-base"
	openApprovers         = "open-approvers"
	disputedPin           = "disputed-pin"
	idleException         = "idle-exception"
	broadException        = "broad-exception"
	missingValue          = "missing-value"
	relativePattern       = "relative-pattern"
	riskyVariable         = "risky-variable"
	broadRedirect         = "broad-redirect"
	bareProgram           = "bare-program"
	misspeltCommand       = "misspelt-command"
	plainHTTP             = "plain-http"
	looseOAuth            = "loose-oauth"
	noApprover            = "no-approver"
	unreachableQuorum     = "unreachable-quorum"
	idleRequirement       = "idle-requirement"
	openException         = "open-exception"
	missingClaim          = "missing-claim"
	ambiguousCaller       = "ambiguous-caller"
	agentApprover         = "agent-approver"
	expiring              = "expiring"
	expired               = "expired"
	faultySchema          = "faulty-schema"
	sqlAsText             = "sql-as-text"
	broadSQL              = "broad-sql"
	faultySQL             = "faulty-sql"
	unlistedArg           = "unlisted-arg"
	missingTrust          = "missing-trust"
	idleTrust             = "idle-trust"
	looseTrust            = "loose-trust"
	unknownField          = "unknown-field"
	misplacedSanitize     = "misplaced-sanitize"
	looseHiding           = "loose-hiding"
	faultyLinks           = "faulty-links"
)

// IDs lists the IDs that a finding can have.
func IDs() []string {
	return []string{
		shadowedRule, maskedRule, neverMatches, unknownTool, unknownArg, unknownName, typeMismatch, literalSecret,
		uncheckedArg, denyList, looseMatch, narrowPath, takenLiterally, suspiciousDescription, uncoveredTool,
		unpinnedServer, longToolName, changedSkill, noBase, openApprovers, disputedPin, maskedOutput, idleException,
		broadException, missingValue, relativePattern, riskyVariable, broadRedirect, bareProgram, misspeltCommand,
		plainHTTP, looseOAuth, inheritedSecret,
		noApprover, unreachableQuorum, idleRequirement, openException, missingClaim, ambiguousCaller, expiring, expired,
		agentApprover, missedTool, faultySchema, invalidToolName, toolNameCollision, floatingVersion,
		sqlAsText, broadSQL, faultySQL, missingTrust, idleTrust, looseTrust, unknownField, misplacedSanitize, unlistedArg,
		looseHiding, faultyLinks,
	}
}

// Report lists the findings, sorted by their place in the sources.
type Report struct {
	Findings []Finding `json:"findings"`
	// Waived counts the findings that a `nolint` silenced.
	Waived int `json:"waived"`
}

// Finding is one mistake. Its text may quote names from a server, so escape it before display.
type Finding struct {
	ID       string        `json:"id"`
	Severity lang.Severity `json:"severity"`
	Message  string        `json:"message"`
	lang.Place
	Policy string `json:"policy"`
	Rule   string `json:"rule"`
	// Fix says how to correct the mistake.
	Fix string `json:"fix"`
}

// Options is what lint knows besides the document. Each field may be left out.
type Options struct {
	Sources  lang.Sources // without them, as for a bundle, the findings have no place
	Included lang.Included
	Accept   []lang.Accept
	Now      time.Time // without it, nothing has expired
}

type checker struct {
	now     time.Time
	doc     *lang.Document
	sources lang.Sources
	model   *prover.Model
	side    *prover.Side
	engine  *engine.Engine // ignores shadow mode
	report  Report

	// These are the sorted names of the pinned tools, and of what the document declares.
	toolNames, serverNames, callerNames, policyNames []string
	builtInNames                                     []string // of the declared agents' tools
	unpinnedServers                                  []string // those whose tools are not known
	// provable is set if the prover knows every field and value that the document uses. Only then can lint report that a
	// rule never decides.
	provable bool
	// waivers lists the rules that have a `nolint`.
	waivers []*lang.Rule

	// Caches.
	knownGlobs   map[string]bool
	restrictions map[policyTool][]restriction
	evaluations  map[policyTool]*prover.Evaluation
	spellings    map[spellingKey]bool
}

type policyTool struct {
	policy string
	tool   *prover.Tool
}

// Check lints a document.
func Check(doc *lang.Document, options Options) (*Report, error) {
	e, err := engine.New(doc, "", engine.Options{Enforce: true})
	if err != nil {
		return nil, fmt.Errorf("lint the policy: %w", err)
	}
	m := prover.New(doc)
	m.Sides[0].Trust = prover.MoreTrust // another directory may extend any policy
	c := &checker{
		doc:          doc,
		sources:      options.Sources,
		now:          options.Now,
		model:        m,
		engine:       e,
		side:         m.Sides[0],
		serverNames:  sortedKeys(doc.Servers),
		callerNames:  sortedKeys(doc.Callers),
		policyNames:  sortedKeys(doc.Policies),
		report:       Report{Findings: []Finding{}},
		provable:     prover.Unmodelled(doc) == nil,
		knownGlobs:   map[string]bool{},
		restrictions: map[policyTool][]restriction{},
		evaluations:  map[policyTool]*prover.Evaluation{},
		spellings:    map[spellingKey]bool{},
	}
	for _, t := range m.Pinned() {
		if isBuiltIn(t) {
			c.builtInNames = append(c.builtInNames, t.Name)
		} else {
			c.toolNames = append(c.toolNames, t.Name)
		}
	}
	for _, name := range c.serverNames {
		if hasUnknownTools(doc.Servers[name]) {
			c.unpinnedServers = append(c.unpinnedServers, name)
		}
	}
	for _, name := range c.policyNames {
		c.checkPolicy(name)
	}
	c.checkServers()
	c.checkCoverage()
	c.checkCosts()
	c.checkProviders()
	c.checkSkills()
	c.checkCallers()
	c.checkAccepted(options.Accept)
	c.checkIncludedPolicies(options.Included)
	slices.SortStableFunc(c.report.Findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	report := c.report // a copy, so that the model can be freed
	return &report, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// checkedRule is a rule or guard that is being checked.
type checkedRule struct {
	*lang.Rule
	policy string
	guard  bool
	// reported is set once a finding explains why the rule cannot match. Further findings with the same cause
	// are then left out.
	reported bool
}

func (rule *checkedRule) isPermission() bool { return rule.IsPermission(rule.guard) }

func (rule *checkedRule) String() string {
	if rule.guard {
		return fmt.Sprintf("guard %q", rule.ID)
	}
	return fmt.Sprintf("rule %q", rule.ID)
}

func (c *checker) checkPolicy(name string) {
	p := c.doc.Policies[name]
	order := &orderChecker{checker: c, policy: name, byTool: map[*prover.Tool]*earlierRules{}}
	for kind, rules := range [][]lang.Rule{p.Rules, p.Guards} {
		for i := range rules {
			// An inherited rule is checked in the policy that defines it.
			rule := &checkedRule{Rule: &rules[i], policy: name, guard: kind == 1}
			if rule.From != "" || lang.IsPreset(rule.ID) {
				continue
			}
			c.checkWaivers(rule)
			c.checkConditions(rule)
			c.checkDenyLists(rule)
			c.checkRuleSecrets(rule)
			c.checkRequirement(rule)
			c.checkTrustInScope(rule)
			c.checkSanitize(rule)
			c.checkLinks(rule)
			if !c.provable {
				continue
			}
			canMatch := c.checkCanMatch(rule)
			if canMatch && !rule.guard {
				order.check(rule, i)
			}
			if canMatch {
				c.checkConfirm(rule)
				c.checkMissedTools(rule)
			}
		}
	}
	for i, use := range p.Written.Presets {
		c.checkGlobs(name, use.ExceptTool, "policies", name, "presets", fmt.Sprint(i), "except_tool")
		c.checkExceptions(name, use)
		c.checkPresetRequirement(name, use)
	}
	for i, except := range p.Written.Output.Except {
		c.checkGlobs(name, except.Tool, "policies", name, "output", "except", fmt.Sprint(i), "tool")
	}
	c.checkOutput(name)
	c.checkHiding(name)
	c.checkTrust(name)
}

func matchesAnyGlob(globs []string, tool string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return match.NewToolGlob(glob).Match(tool) })
}

func (c *checker) applicable(t *prover.Tool, conditions *lang.Conditions) bool {
	return c.side.Applicable(t, conditions) != sat.False
}

// applicableTools lists the pinned tools that the conditions can apply to.
func (c *checker) applicableTools(conditions *lang.Conditions) (tools []*prover.Tool) {
	for _, t := range c.model.PinnedMatching(conditions.ToolGlobs()) {
		if c.applicable(t, conditions) {
			tools = append(tools, t)
		}
	}
	return tools
}

// toolsMeantBy returns the applicable tools, and the stand-in for all others if the conditions may be meant for them.
func (c *checker) toolsMeantBy(conditions *lang.Conditions) []*prover.Tool {
	tools := c.applicableTools(conditions)
	if len(tools) == 0 || c.mayApplyToUnpinned(conditions) {
		tools = append(tools, c.model.Unpinned())
	}
	return tools
}
