package compiler

import (
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) skill(f syntax.Field) lang.Skill {
	c.errs.Addf(f.Place, "skills are not supported by this release").Hintf("remove the skill, and judge its tools with rules")
	return lang.Skill{}
}
