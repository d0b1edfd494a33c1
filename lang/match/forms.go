package match

// PathForm is one way in which a path can match a [PathGlob]. The prover reasons about these.
type PathForm struct {
	// Segments are globs of names. "/" is the root, and "**" any number of segments.
	Segments []string
	// Relative says that no absolute path matches.
	Relative bool
}

// Forms returns the forms that a path's readings are tested against, and the case-folded forms that only a restriction
// also tries. It returns none if a pattern names a Windows drive.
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
