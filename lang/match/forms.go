package match

// PathForm is one pattern of a [PathGlob], split into segments. It is exported for lint's prover, which compares rules
// without running calls.
type PathForm struct {
	// Segments has one glob for each name in the path. The segment "/" is the root, and "**" matches any number of
	// segments.
	Segments []string
	// Relative says that no absolute path matches.
	Relative bool
}

// Forms returns two lists of the glob's patterns. The first has the patterns as written. The second has case-folded
// variants, such as b/** for /a/b/**, which can make a restriction match but never satisfy a permission. Both are nil
// if a pattern names a Windows drive or share. They leave out the exceptions, and whatever depends on a call's folders.
func (g *PathGlob) Forms() (exact, guessed []PathForm) {
	if g.list.windows {
		return nil, nil
	}
	return forms(g.list.exact), forms(g.list.guessed)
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
