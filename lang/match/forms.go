package match

// PathForm is one pattern of a [PathGlob], split into segments. It is exported for lint's prover, which compares rules
// without running calls.
type PathForm struct {
	// Segments are globs of names. "/" is the root, and "**" any number of segments.
	Segments []string
	// Relative says that no absolute path matches.
	Relative bool
}

// Forms returns the glob's patterns. exact has them as written. guessed has case-folded variants, such as relative
// suffixes, which can match a restriction but not satisfy a permission. Both are nil if a pattern names a Windows
// drive.
func (g *PathGlob) Forms() (exact, guessed []PathForm) {
	if g.windows {
		return nil, nil
	}
	return forms(g.exact), forms(g.guessed)
}

func forms(patterns []pathPattern) []PathForm {
	all := make([]PathForm, len(patterns))
	for i, pattern := range patterns {
		all[i].Relative = pattern.relative
		for _, glob := range pattern.globs {
			all[i].Segments = append(all[i].Segments, glob.pattern)
		}
	}
	return all
}
