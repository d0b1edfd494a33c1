package destination

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// The stand-ins for the user's own destinations. Nobody can register the domain, so a draft that keeps it opens nothing.
const (
	ownDomain = "your-company.example"
	ownValue  = "<yours>"
)

// CanBeTrusted reports whether a prompt or a result can vouch for such a value. Neither does for a program.
func (k Kind) CanBeTrusted() bool { return k != Command && k != Code }

// IsEgress reports whether `egress` tests such a value, and not a clause of `args`.
func (k Kind) IsEgress() bool { return k == URL || k == Host || k == Links }

// A Condition confines the arguments of one kind.
type Condition struct {
	Kind Kind
	// Args has the arguments' selectors. It is empty if only their kind selects the values, as in a patch or a prompt.
	Args []string
	// Sites names the `egress` list of the permitted hosts, if there is one.
	Sites string

	own      []string
	optional bool // a call may leave out one of the arguments
	guessed  bool
}

func (c Condition) sites() string { return cmp.Or(c.Sites, c.ownOr(ownDomain)) }

// ownOr returns the list of the user's own entries or, if none is known, of the stand-in.
func (c Condition) ownOr(standIn string) string {
	if len(c.own) == 0 {
		return yamltext.Strings([]string{standIn})
	}
	return yamltext.Strings(slices.Compact(slices.Sorted(slices.Values(c.own))))
}

// Conditions groups arguments by their kind.
func Conditions(args []Argument) (all []Condition) {
	for _, a := range args {
		i := slices.IndexFunc(all, func(c Condition) bool { return c.Kind == a.Kind })
		if i < 0 {
			i, all = len(all), append(all, Condition{Kind: a.Kind})
		}
		if !a.builtIn && !slices.Contains(all[i].Args, a.Selector()) {
			all[i].Args = append(all[i].Args, a.Selector())
		}
		all[i].own = append(all[i].own, a.Own...)
		all[i].guessed = all[i].guessed || a.Guessed
		all[i].optional = all[i].optional || !a.Required && !a.builtIn
	}
	return all
}

// Tools are the tools that one condition confines.
type Tools struct {
	Condition
	Names []string
}

// Group adds a tool to the group of each condition that its arguments need.
func Group(groups []Tools, tool string, args []Argument) []Tools {
	for _, c := range Conditions(args) {
		i := slices.IndexFunc(groups, func(g Tools) bool {
			return g.Kind == c.Kind && slices.Equal(g.Args, c.Args) && g.guessed == c.guessed
		})
		if i < 0 {
			i, groups = len(groups), append(groups, Tools{Condition: c})
		} else {
			groups[i].own = append(groups[i].own, c.own...)
			groups[i].optional = groups[i].optional || c.optional
		}
		groups[i].Names = append(groups[i].Names, tool)
	}
	return groups
}

// IDs are the IDs of a policy's rules.
type IDs map[string]bool

// Take adds an ID and returns it, with a number if it was taken.
func (ids IDs) Take(id string) string {
	free := id
	for n := 2; ids[free]; n++ {
		free = id + "-" + strconv.Itoa(n)
	}
	ids[free] = true
	return free
}

var notInID = lazyregexp.New(`[^a-z0-9]+`)

// ID returns a name for the group's guard.
func (g Tools) ID() string { return idOf("unknown-"+string(g.Kind), g.Names[0]) }

func idOf(prefix, tool string) string {
	id := notInID().ReplaceAllString(prefix+"-"+strings.ToLower(tool), "-")
	return strings.Trim(id[:min(len(id), 56)], "-")
}

// Guard returns, as a YAML mapping on one line, a guard that holds the calls that [Condition.Restriction] matches.
func (g Tools) Guard(id string, trust bool) string {
	conditions := ToolCondition(g.Names)
	if g.Kind != Code && !g.guessed { // no list confines those, so every call is held
		conditions += ", " + g.Restriction(trust)
	}
	return "{id: " + id + ", " + conditions + ", verdict: pending_approval}"
}

// ToolCondition returns the member of a rule that names these tools.
func ToolCondition(tools []string) string { return "tool: " + oneOrList(globsOf(tools)) }

// globsOf keeps a tool with a * in its name from matching many others.
func globsOf(tools []string) []string {
	globs := make([]string, len(tools))
	for i, tool := range tools {
		globs[i] = strings.ReplaceAll(tool, "*", "?")
	}
	return globs
}

func oneOrList(texts []string) string {
	if len(texts) == 1 {
		return yamltext.String(texts[0])
	}
	return yamltext.Strings(texts)
}

// selection returns the start of the condition's mapping, which says where the values are.
func (c Condition) selection() string {
	switch {
	case c.Args != nil:
		return "arg: " + oneOrList(c.Args) + ", "
	case c.Kind == Command:
		return "kind: command, "
	}
	return ""
}

// list returns the operator that lists the permitted values.
func (c Condition) list() string {
	switch c.Kind {
	case Mail:
		return "email_domain: " + c.ownOr(ownDomain)
	case Remote:
		return "in: " + c.ownOr("origin")
	case Command:
		c.own = append(slices.Clone(c.own), lang.ReadOnlyCommands)
		return "runs: " + c.ownOr("")
	}
	return "in: " + c.ownOr(ownValue)
}

func (c Condition) options(trust bool) (text string) {
	if c.Kind == Links {
		text = ", links: true"
	}
	if trust && c.Kind.CanBeTrusted() {
		text += ", or_trusted: true"
	}
	return text
}

// Restriction returns the member of a guard that matches every destination but those that the user lists or, with
// trust, that the policy trusts.
func (c Condition) Restriction(trust bool) string {
	if !c.Kind.IsEgress() {
		return "args: [{" + c.selection() + "not: true, optional: true, " + c.list() + c.options(trust) + "}]"
	}
	text := "egress: {" + c.selection()
	if c.optional {
		text += "optional: true, "
	}
	return text + "except: " + c.sites() + c.options(trust) + "}"
}
