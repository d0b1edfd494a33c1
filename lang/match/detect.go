package match

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// detectors is the operator `detect`.
type detectors struct{ want detect.Set }

func newDetectors(c lang.Clause) (detectors, error) {
	want, err := detect.Parse(c.Texts()...)
	return detectors{want}, err
}

// scanWhole lets a restriction that looks for any finding in `$..*` scan the
// tree in one go, which is quicker and sees keys too.
func (c *Clause) scanWhole() {
	for i, p := range c.paths {
		if p.endsWithAll() && !c.permission && !c.not && !c.every {
			c.paths[i].steps = p.steps[:len(p.steps)-1]
		}
	}
}

func (d detectors) read(_ *Subject, at site) outcomes {
	if at.value.Kind() == jsonval.Object {
		return answer(detect.ScanValue(at.value, d.want) != 0).alone()
	}
	// The words of a command are harmless one by one.
	var whole bool
	if d.want&detect.DestructiveShell != 0 {
		for _, text := range commandLines(at) {
			whole = whole || text.line != at.value.Text() && detect.Scan(text.line, detect.DestructiveShell) != 0
		}
	}
	var set outcomes
	for _, text := range literals(at.value) {
		set |= answer(whole || detect.ScanField(at.key, text, d.want) != 0).alone()
	}
	return set
}
