package match

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{Name: lang.OpDetect, OpenEnded: true, Heuristic: true, ReadsWordLists: true, compile: newDetectors})
}

// detectors is the operator `detect`.
type detectors struct{ want detect.Set }

func newDetectors(c lang.Clause) (valueTest, error) {
	want, err := detect.Parse(c.Texts()...)
	return detectors{want}, err
}

// scanTreeAtOnce drops the final `..*` from a clause's paths, so that the detectors scan each subtree in one call
// instead of value by value. It does so only for a restriction in which any one finding is a match.
func (c *Clause) scanTreeAtOnce() {
	for i, p := range c.paths {
		if p.endsWithAll() && !c.permission && !c.not && !c.every {
			c.paths[i].steps = p.steps[:len(p.steps)-1]
		}
	}
}

// scanKeys runs the detectors on an object's keys, if the operator is `detect`. The walk calls it at each `..*` step,
// since a key can carry a secret too.
func (w *walker) scanKeys(object *jsonval.Value) {
	if d, ok := w.test.(detectors); ok {
		for _, m := range object.Members() {
			if detect.Scan(m.Key, d.want) != 0 {
				w.add(variantKey, Pass.asSet())
			}
		}
	}
}

func (d detectors) read(_ *Subject, at site) outcomeSet {
	if at.value.Kind() == jsonval.Object {
		return passIf(detect.ScanValue(at.value, d.want) != 0).asSet()
	}
	// Scan whole command lines, because a destructive command's words are harmless one by one.
	var whole bool
	if d.want&detect.DestructiveShell != 0 {
		lines := commandLines(at)
		for _, text := range append(lines, inWorkingDirs(at, lines)...) {
			whole = whole || text.overLimit ||
				text.line != at.value.Text() && detect.Scan(text.line, detect.DestructiveShell) != 0
		}
	}
	var set outcomeSet
	for _, text := range scalarTexts(at.value) {
		set |= passIf(whole || detect.ScanField(at.key, text, d.want) != 0).asSet()
	}
	return set
}
