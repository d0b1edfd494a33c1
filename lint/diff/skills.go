package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// compareSkills finds skills whose files changed. That is undecided, unless the skill is now blocked or its mode
// became stricter.
func (c *comparison) compareSkills() {
	modes := []lang.SkillMode{lang.SkillAllow, lang.SkillQuarantine, lang.SkillBlock}
	for _, name := range sortedKeys(c.docs[after].Skills, nil) {
		old, ok := c.docs[before].Skills[name]
		new := c.docs[after].Skills[name]
		switch {
		case !ok || prover.OpaqueDifferences(old, new) == nil: // new, or with the same files
		case new.Mode == lang.SkillBlock || slices.Index(modes, new.Mode) > slices.Index(modes, old.Mode):
			c.addNote(fmt.Sprintf("the files of skill %q have changed, and its mode is now %s", name, new.Mode))
		default:
			c.Undecided = append(c.Undecided, Undecided{
				Kind: Skill, Rules: []string{lang.SkillPrefix + name}, Source: []string{"skills", name},
				Message: fmt.Sprintf("the files of skill %q have changed (score %d, was %d), "+
					"and its mode is %s: read them", name, new.Score, old.Score, new.Mode),
			})
		}
	}
}
