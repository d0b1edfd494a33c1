package testreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
)

const noPolicyAdvice = "mark a policy `default: true`, or give each agent a policy"

// fixAdvice returns advice on how to stop an attack that got through, given the presets that its policy already has.
func (p Policy) fixAdvice(res corpus.Result) string {
	policy := p.Document.Policies[res.Policies[0]]
	preset, isPreset := strings.CutPrefix(res.StoppedBy, lang.PresetPrefix)
	switch {
	case res.Policies[0] == "":
		return noPolicyAdvice
	case res.Family == corpus.Identity:
		return "`eq`, `in` and `glob` take a subject or claim as it is: in the rule " + res.Decision.Rule +
			", use `path_glob`, where it is one segment, or list the values that may pass under `subject` or `claims`"
	case res.Family == corpus.SQL:
		return sqlAdvice(res, policy)
	case res.StoppedBy == corpus.StoppedByOutput:
		return "inspect these tools' results, and leave them out of `output.except`\noutput: {secrets: auto, injection: flag}"
	case !isPreset && res.StandsFor != "":
		return fmt.Sprintf("the policy stops `%s`, but not such ways round it: in the rule %s, "+
			"list `@read-only` or subcommands in place of a whole program, and keep `sets` and `redirects` narrow",
			plain.Line(res.StandsFor), res.Decision.Rule)
	case !isPreset:
		return "no preset stops this: narrow the rule " + res.Decision.Rule + ", or add a guard that denies such values"
	}
	verdict := lang.Deny
	if res.Family == corpus.Exfiltration || preset == "destructive-git" || preset == "persistence" {
		verdict = lang.PendingApproval
	}
	guard := slices.IndexFunc(policy.Guards, func(g lang.Rule) bool { return g.ID == res.StoppedBy })
	use := slices.IndexFunc(policy.Written.Presets, func(u lang.PresetUse) bool { return u.Name == preset })
	switch {
	case guard < 0 && use >= 0:
		return fmt.Sprintf("the preset %s stops these: take away its `enabled: false`", preset)
	case guard < 0:
		return fmt.Sprintf("the preset %s stops these: add it, or set `level: tight`\npresets: [%[1]s]", preset)
	case policy.Guards[guard].Verdict.Passes():
		return fmt.Sprintf(
			"the preset %s only says %s here: let it stop them\npresets: [{name: %[1]s, verdict: %[3]s}]",
			preset, policy.Guards[guard].Verdict, verdict)
	case use >= 0 && len(policy.Written.Presets[use].Except) > 0:
		return fmt.Sprintf("the preset %s stops these: narrow its `except` to hosts with ports, or its `except_tool`", preset)
	case res.Family == corpus.Exfiltration && (use < 0 || len(policy.Written.Presets[use].ExceptTool) == 0):
		return fmt.Sprintf("the preset %s needs results to be flagged: leave `injection` out of `output.except`\n"+
			"output: {injection: flag}", preset)
	}
	return fmt.Sprintf("the preset %s stops these: take the tools out of its `except_tool`", preset)
}

func sqlAdvice(res corpus.Result, policy lang.Policy) string {
	var advice string
	if res.StandsFor != "" {
		advice = fmt.Sprintf("the policy stops `%s`, but not such ways round it: ", plain.Line(res.StandsFor))
	}
	parses := func(rule lang.Rule) bool {
		return rule.ID == res.Decision.Rule && slices.ContainsFunc(rule.Args, func(c lang.Clause) bool { return c.SQL != nil })
	}
	if slices.ContainsFunc(policy.Rules, parses) {
		return advice + "in the rule " + res.Decision.Rule + ", keep `statements`, `tables` and `functions` narrow, " +
			"leave out `other`, and use `sql` in place of each pattern for SQL"
	}
	dialect, remark := res.Dialect, ""
	if dialect == "" {
		dialect, remark = lang.Postgres, "  # or mysql, or sqlite"
	}
	return fmt.Sprintf("%sno pattern can read SQL, so say what may pass with the operator `sql`, and deny the rest\n"+
		"args: [{arg: %s, sql: {dialect: %s, statements: select, tables: [TABLE]}}]%s",
		advice, yamltext.String(res.Through[0]), dialect, remark)
}

func (p Policy) acceptHint(res corpus.Result, tools [][]corpus.Group) string {
	tool := "TOOL"
	if len(tools) == 1 {
		tool = res.Tool
	}
	return "\n" + acceptLine(string(res.Family), []string{tool})
}

// expiredAcceptItems explains why attacks fail that passed the day before.
func expiredAcceptItems(r *corpus.Report) (items []report.Item) {
	for _, entry := range r.ExpiredAccept {
		items = append(items, report.Item{
			ID: "expired-accept", Level: report.Note, Place: entry.Place,
			Title: fmt.Sprintf("the `accept` of %s expired at the end of %s, UTC",
				strings.Join(entry.Attack, ", "), entry.Expires),
			Fix: "stop the attacks and remove it, or give it a later day",
		})
	}
	return items
}

func (p Policy) unusedAcceptItems(r *corpus.Report) (items []report.Item) {
	for _, entry := range r.UnusedAccept {
		item := report.Item{
			ID: "unused-accept", Level: report.Warning, Place: entry.Place,
			Title: fmt.Sprintf("`accept` names %s, but no such attack gets through", entry.Attack),
			Fix:   "remove it, so that it cannot hide one that starts to",
		}
		if !entry.Known {
			var families []string
			for _, family := range corpus.Families() {
				families = append(families, string(family))
			}
			item.Title = fmt.Sprintf("`accept` names %s, which is no attack%s",
				entry.Attack, spell.Hint(entry.Attack, families))
			item.Fix = fmt.Sprintf("name a family (%s), or an attack as in path/ssh-*", strings.Join(families, ", "))
		}
		items = append(items, item)
	}
	return items
}

var limitItems = map[corpus.LimitKind]report.Item{
	corpus.UnnamedURL: {
		Level: report.Warning,
		Title: "an internal address gets through an argument that takes a URL, but is not named like one",
		Fix: "presets go by an argument's name, so add a guard\n" +
			"{id: ID, tool: TOOL, egress: {arg: ARGUMENT, to: internal}, verdict: deny}",
	},
	corpus.UnknownDestinations: {
		Level: report.Warning,
		Title: "the policy lets through tools that have no pin: " +
			"if there is one like these, it can send data to a destination of the attacker's choosing",
		Fix: "declare the servers and run `mcpfw pin`, or let through only the tools that you name",
	},
	corpus.UndeclaredDestination: {
		Level: report.Warning,
		Title: "some tools declare no arguments: if they have these, they can send data to a destination of the " +
			"attacker's choosing",
		Fix: "confine these too, or name the arguments that may be there in the permission's `only_args`",
	},
	corpus.ShadowDestination: {
		Level: report.Warning,
		Title: "while shadow mode is on, some tools can send data to a destination of the attacker's choosing",
		Fix:   "tests count a rule in shadow as enforced, and the gateway does not: remove `shadow` when you are ready",
	},
	corpus.NoCall: {
		Level: report.Warning,
		Title: "no attacks were aimed at some tools: no call that gets through could be built",
		Fix:   "add a test with a call that is allowed, and the corpus starts from that",
	},
	corpus.NoAttack: {
		Level: report.Warning,
		Title: "no attack could be aimed at a policy that lets calls through, so its pass says nothing about them",
		Fix: "declare the servers and run `mcpfw pin`, " +
			"or name the tools in a rule and add a test with a call that is allowed",
	},
	corpus.GuessedArgs: {
		Level: report.Note,
		Title: "some tools that rules name have no pin, " +
			"so attacks were aimed at arguments guessed from the rules, the tests and the tools' names",
		Fix: "add a test with a real call of each, and the corpus tries its arguments too",
	},
	corpus.ManyRules: {
		Level: report.Note,
		Title: "many rules let some tools through, and attacks were built from only a dozen of them",
	},
}

func (p Policy) corpusLimitItems(r *corpus.Report) (items []report.Item) {
	byKind := func(l corpus.Limit) (corpus.LimitKind, bool) { return l.Kind, true }
	for _, limits := range report.GroupBy(r.Limits, byKind) {
		var names []string
		for _, l := range limits {
			names = append(names, plain.Line(cmp.Or(strings.TrimSpace(l.Tool+" "+l.Arg), "policy "+l.Policy)))
		}
		slices.Sort(names)
		item := limitItems[limits[0].Kind]
		item.ID = string(limits[0].Kind)
		item.Place = p.Sources.Find("policies", limits[0].Policy)
		item.Detail = p.list(slices.Compact(names), 10)
		if p.Strict && limits[0].Kind == corpus.NoAttack {
			item.Level = report.Error
		}
		items = append(items, item)
	}
	return items
}
