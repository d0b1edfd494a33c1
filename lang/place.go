package lang

import (
	"fmt"
	"strings"
)

// Place is a position in a source file. It is zero if there is no source, as for a rule read from a bundle.
type Place struct {
	File   string `json:"file"` // a path that the user can open from the working directory
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Sources says where each part of a document was written. It stays out of the bundle.
//
// Each key is a path of field names, joined by [SourceKey]. A rule is identified by its id, and any other list entry by
// its index, as in ("policies", "coding", "rules", "read-workspace", "args", "0"). Guards, inherited rules and presets
// (`preset:NAME`) are also listed under "rules", in every policy that has them.
type Sources map[string]Place

// SourceKey returns the key of a path in [Sources].
func SourceKey(path ...string) string { return strings.Join(path, "\x00") }

// Find returns where the field at the given path was written. If that is not recorded, it returns the place of the
// nearest enclosing field.
func (s Sources) Find(path ...string) Place {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if place, ok := s[SourceKey(path...)]; ok {
			return place
		}
	}
	return Place{}
}

// Rule returns the place of a rule or guard, or of a field in it.
func (s Sources) Rule(policy, id string, field ...string) Place {
	return s.Find(append([]string{"policies", policy, "rules", id}, field...)...)
}

// Included maps the names of policies from included directories to their origin. Like [Sources], it stays out of the
// bundle.
type Included map[string]IncludedPolicy

// IncludedPolicy names the directory that declares a policy, and the callers that the directory declares or includes.
type IncludedPolicy struct {
	Directory string
	Callers   []string
}
