package destination

import (
	"slices"
	"strings"
)

// A Permission is the draft of a rule that lets tools reach only the destinations that the user lists or trusts.
type Permission struct {
	Names []string // of the tools
	// Conditions has the rule's `args` and `egress`, as members of a YAML mapping.
	Conditions []string
	// Ready says that the rule is of use, and safe, as it is: trust stands in for its lists, and its tools only read or
	// send to an address. Whether a payment or a merge needs no person is for the user to say.
	Ready bool
}

// ID returns a name for the rule.
func (p Permission) ID() string { return idOf("known", p.Names[0]) }

// Globs returns the rule's `tool`.
func (p Permission) Globs() []string { return globsOf(p.Names) }

// AddPermission adds the tool to the permission that it needs. It leaves out a tool with no destination, and one that
// runs a program, which no list of destinations confines.
func (t Tool) AddPermission(all []Permission, trust bool) []Permission {
	args := t.Arguments()
	if args == nil || slices.ContainsFunc(args, func(a Argument) bool { return !a.Kind.CanBeTrusted() }) {
		return all
	}
	var clauses []string
	var egress []Argument
	for _, a := range args {
		if a.Kind.IsEgress() {
			egress = append(egress, a)
		}
	}
	for _, c := range Conditions(args) {
		if !c.Kind.IsEgress() {
			clauses = append(clauses, c.clause(trust))
		}
	}
	// Without a required recipient, a call could choose one by an argument that is not known to be a destination.
	hasRecipient := slices.ContainsFunc(args, func(a Argument) bool { return a.Required && a.Kind.namesPeople() })
	// Any word of a prompt is trusted, and an attacker could give a channel or a user such a name.
	takesWords := slices.ContainsFunc(args, func(a Argument) bool { return a.Kind == Channel || a.Kind == User })
	onlySends := hasRecipient && !takesWords && t.purpose().writesToPeople()
	p := Permission{Names: []string{t.Name}, Ready: trust && (t.ReadOnly || onlySends)}
	if clauses != nil {
		p.Conditions = []string{"args: [" + strings.Join(clauses, ", ") + "]"}
	}
	if egress != nil {
		c := asOneCondition(egress)
		p.Conditions = append(p.Conditions, "egress: {"+c.selection()+"optional: true, to: "+c.sites()+c.options(trust)+"}")
	}
	for i, other := range all {
		if other.Ready == p.Ready && slices.Equal(other.Conditions, p.Conditions) {
			all[i].Names = append(other.Names, t.Name)
			return all
		}
	}
	return append(all, p)
}

// asOneCondition joins URLs, hosts and texts, since a rule has one `egress`. A URL is also a text with a link.
func asOneCondition(args []Argument) Condition {
	for i := range args {
		args[i].Kind = args[len(args)-1].Kind // texts come last
	}
	return Conditions(args)[0]
}

func (c Condition) clause(trust bool) string {
	return "{" + c.selection() + "optional: true, " + c.list() + c.options(trust) + "}"
}
