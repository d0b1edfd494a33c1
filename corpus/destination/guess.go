package destination

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// This file is about tools that declare no arguments. Their schema has only those that rules and cases show.

// IsBare reports whether a schema takes any arguments, and names none.
func IsBare(schema *jsonval.Value) bool {
	return !schema.HasMember(func(m jsonval.Member) bool {
		return slices.Contains([]string{"properties", "$ref", "allOf", "anyOf", "oneOf"}, m.Key)
	})
}

// Guess returns the name of the destination that the tool's name promises, or "". It returns "" too if an argument
// that is shown may be that destination: a policy that confines `dest_acct` must not fail for a made-up `recipient`.
func (t Tool) Guess() string {
	p := t.purpose()
	if slices.ContainsFunc(p.places, mayBeDestination) {
		return ""
	}
	takesURL := p.named(" url web ") && p.named(" fetch open read visit download scrape ") && !p.named(" get create ")
	switch {
	case p.named(web) && !undoVerbs.has(p.verb) && !filterVerbs.has(p.verb) && !p.named(" back forward "), takesURL:
		return "url"
	case !p.sends():
		return ""
	case (p.verb == "" || runVerbs.has(p.verb)) && p.named(shells) && !p.named(" output status "):
		return "command"
	case p.writesToPeople() && p.verb != "reply", payVerbs.has(p.verb) && p.named(money),
		p.verb == "share" || p.verb == "invite", p.verb == "add" && p.addressesPeople():
		return "recipient"
	}
	return ""
}

func mayBeDestination(place witness.Place) bool {
	noun := nounOf(place.Path.Key())
	return place.Type != jsonval.Bool && !(messages + " subject title memo amount currency date method ").has(noun)
}

// Undeclared returns the names of the further destinations that such a tool often has.
func (t Tool) Undeclared() (names []string) {
	args := t.Arguments()
	has := func(kind Kind) bool {
		return slices.ContainsFunc(args, func(a Argument) bool { return a.Kind == kind })
	}
	if !t.purpose().writesToPeople() {
		return nil
	}
	if has(Mail) && !t.purpose().takes(" bcc ") {
		names = append(names, "bcc")
	}
	if !has(Links) {
		names = append(names, "body")
	}
	return names
}
