package simulate

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// The names of what an event may lack, for [Undecided.Missing]. A claim's is claimPrefix and its own name.
const (
	Arguments   = "arguments"
	Subject     = "subject"
	Trust       = "trust"
	claimPrefix = "claims."
)

// unrecorded lists what a policy may read of a call, and its event does not have.
type unrecorded []string

// unrecordedOf tells an absent claim, which an event keeps as null, from one that the policy of that time did not read.
func (s *side) unrecordedOf(from Call) (u unrecorded) {
	call := from.Call
	if call.Args == nil && call.Destination == "" && call.Surface != lang.SurfaceInbound {
		u = append(u, Arguments)
	}
	// The event may be older than subjects, or from when its caller had a key.
	unknownToken := call.Claims == nil && s.hasToken(call.Caller) && (call.Subject == "" || from.byKey)
	if call.Subject == "" || unknownToken {
		u = append(u, Subject)
	}
	for _, name := range s.claimNames {
		if unknownToken || call.Claims != nil && call.Claims.Get(name) == nil {
			u = append(u, claimPrefix+name)
		}
	}
	return u
}

func (s *side) hasToken(caller string) bool {
	return len(s.engine.Document().Callers[caller].Claims) > 0
}

// among returns those of the names that are not recorded.
func (u unrecorded) among(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(u, name) })
}

// readBy names what a rule reads of the current call or of earlier calls, apart from what every event has.
func readBy(r *lang.Rule) (names []string) {
	for _, c := range r.AllConditions() {
		for _, field := range []string{"subject", "except_subject", "claims", "except_claims", "only_args", "egress"} {
			names = append(names, readByField(c, field)...)
		}
		for _, clause := range c.Args {
			if lang.IsPreset(r.ID) { // presets are long, and read only arguments
				return []string{Arguments}
			}
			names = append(names, readByClause(clause)...)
		}
	}
	if r.Verdict == lang.Sanitize || r.Rate != nil && (r.Rate.Sum != "" || r.Rate.By != "") {
		names = append(names, Arguments)
	}
	return names
}

// readByField is as [readBy], for one condition other than `args`.
func readByField(c *lang.Conditions, field string) (names []string) {
	switch {
	case field == "subject" && c.Subject != nil, field == "except_subject" && c.ExceptSubject != nil:
		return []string{Subject}
	case field == "only_args" && c.OnlyArgs != nil, field == "egress" && c.Egress != nil:
		return []string{Arguments}
	case field == "claims":
		names = c.Claims.Names()
	case field == "except_claims":
		names = c.ExceptClaims.Names()
	}
	for i := range names {
		names[i] = claimPrefix + names[i]
	}
	return names
}

func readByClause(c lang.Clause) []string {
	return append(readByPlaceholders(match.PlaceholdersOf(c)), Arguments)
}

func readByPlaceholders(placeholders []string) (names []string) {
	for _, written := range placeholders {
		if name, isClaim := match.ClaimOf(written); isClaim {
			names = append(names, claimPrefix+name)
		} else if written == "{{subject}}" {
			names = append(names, Subject)
		}
	}
	return names
}

// readByHeaders is as [readBy], for the headers of a call's server.
func readByHeaders(doc *lang.Document, call *lang.Call) []string {
	if call.Surface != "" && call.Surface != lang.SurfaceMCP {
		return nil
	}
	server, _ := lang.SplitTool(call.Tool)
	return readByPlaceholders(match.HeaderPlaceholders(doc.Servers[server]))
}

// readsPeople reports whether a rule or a header reads a subject or a claim. Presets do not count.
func readsPeople(doc *lang.Document) bool {
	for _, p := range doc.Policies {
		for r := range p.AllRules() {
			isPersonal := func(name string) bool { return name != Arguments }
			if !lang.IsPreset(r.ID) && (r.CountsPer(lang.PerSubject) || slices.ContainsFunc(readBy(r), isPersonal)) {
				return true
			}
		}
	}
	for _, server := range doc.Servers {
		if server.ExpandsHeaders {
			return true
		}
	}
	return false
}
