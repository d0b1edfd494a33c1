// Package skillreport turns the scan of a skill into a report section. Start with [Section].
package skillreport

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/compiler/skill"
	"github.com/mcpfw/mcpfw/lang"
)

// Scan is the JSON output of `mcpfw skill scan`. Its lists are present even when they are empty.
type Scan struct {
	Name         string              `json:"name"`
	Hash         string              `json:"hash"`
	Score        int                 `json:"score"`
	Band         string              `json:"band"`
	Mode         lang.SkillMode      `json:"mode"`
	Capabilities []skill.Evidence    `json:"capabilities"`
	Findings     []lang.SkillFinding `json:"findings"`
}

// JSON converts a result for JSON output.
func JSON(r *skill.Result) Scan {
	return Scan{r.Name, r.Hash, r.Score, r.Band, r.Mode, r.Capabilities, r.Findings}
}

var fixes = map[string]string{
	skill.NetworkEgress:      "if that is its job, add the host to the skill's `network`",
	skill.ChangedSinceReview: "read what changed, then set `reviewed` to the new hash",
}

// Section lists the findings and the score. The section fails if the skill is blocked. If strict is true, it also fails
// if the skill is quarantined.
func Section(dir string, r *skill.Result, strict bool) report.Section {
	placeOf := func(file string, line int) lang.Place {
		return lang.Place{File: filepath.Join(dir, filepath.FromSlash(file)), Line: line, Column: min(line, 1)}
	}
	s := report.Section{
		Name: strings.TrimSpace("skill " + r.Name),
		Summary: fmt.Sprintf("mode %s, score %d (%s), %s, hash %s",
			r.Mode, r.Score, r.Band, report.Count(len(r.Findings), "finding"), r.Hash),
	}
	for _, f := range r.Findings {
		item := report.Item{
			ID:    f.ID,
			Level: report.LevelOf(f.Severity),
			Title: f.Message,
			Fix:   fixes[f.ID],
			Place: placeOf(f.File, f.Line),
		}
		if r.Reviewed == r.Hash {
			item.Level, item.Fix = report.Note, ""
		}
		s.Items = append(s.Items, item)
	}
	var lines []string
	for _, e := range r.Capabilities {
		at := placeOf(e.File, e.Line)
		if e.Line > 0 {
			at = lang.Place{File: fmt.Sprintf("%s:%d", at.File, e.Line)}
		}
		lines = append(lines,
			fmt.Sprintf("%-7s +%d  %s %s", e.Capability, e.Points, strings.ReplaceAll(at.File, "\n", `\n`), e.What))
	}
	modeItem := report.Item{
		ID:     "mode",
		Level:  report.Note,
		Title:  fmt.Sprintf("the score is %d (%s), and the mode %s", r.Score, r.Band, r.Mode),
		Detail: strings.Join(lines, "\n"),
	}
	if r.Mode != lang.SkillAllow {
		modeItem.Level = report.Warning
		modeItem.Fix = "if you have read the skill and trust it, add to its entry under `skills`:\nreviewed: " + r.Hash
	}
	if r.Mode == lang.SkillBlock || strict && r.Mode == lang.SkillQuarantine {
		modeItem.Level = report.Error
	}
	if len(lines) > 0 || r.Mode != lang.SkillAllow {
		s.Items = append(s.Items, modeItem)
	}
	return s
}
