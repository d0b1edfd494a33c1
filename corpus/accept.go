package corpus

import (
	"slices"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// acceptance applies the `accept` entries, and remembers which were needed.
type acceptance []acceptEntry

type acceptEntry struct {
	lang.Accept
	attacks []match.Glob
	tools   scope.Globs
	used    []bool // by attack
}

func newAcceptance(entries []lang.Accept) acceptance {
	var a acceptance
	for _, entry := range entries {
		e := acceptEntry{Accept: entry, tools: scope.NewGlobs(entry.Tool), used: make([]bool, len(entry.Attack))}
		for _, pattern := range entry.Attack {
			e.attacks = append(e.attacks, match.NewGlob(pattern))
		}
		a = append(a, e)
	}
	return a
}

func (e acceptEntry) covers(policy, tool string) bool {
	return (len(e.Policy) == 0 || slices.Contains(e.Policy, policy)) && (len(e.tools) == 0 || e.tools.Match(tool))
}

func names(glob match.Glob, family Family, name string) bool {
	return glob.Match(string(family)) || glob.Match(string(family)+"/"+name)
}

// excuse lets a failed result pass if an entry names it.
func (a acceptance) excuse(res *Result, family Family, name, policy string) {
	for _, e := range a {
		for i, glob := range e.attacks {
			if names(glob, family, name) && e.covers(policy, res.Tool) {
				e.used[i] = true
				if !res.OK {
					res.OK, res.Accepted = true, e.Reason
				}
			}
		}
	}
}

// unused lists what the entries name in vain.
func (a acceptance) unused(set *Set) []UnusedAccept {
	var all []UnusedAccept
	for _, e := range a {
		for i, glob := range e.attacks {
			if e.used[i] {
				continue
			}
			known := glob.Match(string(evasionFamily)) || slices.ContainsFunc(set.values, func(v value) bool {
				return v.kind == Attack && names(glob, v.family, v.name)
			})
			all = append(all, UnusedAccept{Attack: e.Attack[i], Known: known, Place: e.Place})
		}
	}
	return all
}
