package match

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{Name: lang.OpDetect, Screens: true, Detects: true, Lists: true, compile: newDetectors})
}

// detectors is the operator `detect`.
type detectors struct{ want detect.Set }

func newDetectors(c lang.Clause) (test, error) {
	want, err := detect.Parse(c.Texts()...)
	return detectors{want}, err
}

// scanWhole lets a restriction that looks for any finding in `$..*` scan the tree in one go.
func (c *Clause) scanWhole() {
	for i, p := range c.paths {
		if p.endsWithAll() && !c.permission && !c.not && !c.every {
			c.paths[i].steps = p.steps[:len(p.steps)-1]
		}
	}
}

// keys lets detectors see an object's keys under `$..*`, since a key can carry a secret as well as a value can.
func (w *walker) keys(object *jsonval.Value) {
	if d, ok := w.test.(detectors); ok {
		for _, m := range object.Members() {
			if detect.Scan(m.Key, d.want) != 0 {
				w.add(variant, Pass.alone())
			}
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
		lines := commandLines(at)
		for _, text := range append(lines, inFolders(at, lines)...) {
			whole = whole || text.overLimit || text.line != at.value.Text() && detect.Scan(text.line, detect.DestructiveShell) != 0
		}
	}
	var set outcomes
	for _, text := range literals(at.value) {
		set |= answer(whole || detect.ScanField(at.key, text, d.want) != 0).alone()
	}
	return set
}
