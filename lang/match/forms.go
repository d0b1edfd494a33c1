package match

// PathForm is one way in which a path can fit a [PathGlob], for proofs about it.
type PathForm struct {
	// Segments are globs of names. "/" is the root, and "**" any number of segments.
	Segments []string
	// Relative says that no absolute path fits.
	Relative bool
}

// Forms returns what a path's readings are tested against, and the further
// forms, in folded case, that only a restriction tries. There are none to
// reason with if a pattern names a drive.
func (g *PathGlob) Forms() (exact, guessed []PathForm) {
	if g.windows {
		return nil, nil
	}
	return forms(g.exact), forms(g.guessed)
}

func forms(patterns []segments) []PathForm {
	all := make([]PathForm, len(patterns))
	for i, pattern := range patterns {
		all[i].Relative = pattern.relative
		for _, glob := range pattern.globs {
			all[i].Segments = append(all[i].Segments, glob.pattern)
		}
	}
	return all
}
