package suggest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
)

// Write adds the draft to the policy in dir, and returns the files that it changed. It appends rules to their policy's
// existing list of rules. If a policy has no such list, its new rules go into a new file. If the result does not
// compile, Write changes nothing.
func (d *Draft) Write(dir string, res *compiler.Result) ([]string, error) {
	edits := map[string]*edit{}
	var withoutRules []string
	// Edit each file from its end to its start, so that the line numbers of earlier rules stay valid.
	policies := d.policies()
	slices.SortFunc(policies, func(a, b string) int {
		return res.Sources.Find("policies", b).Line - res.Sources.Find("policies", a).Line
	})
	for _, name := range policies {
		last := lastRule(res, name)
		if last.File == "" {
			withoutRules = append(withoutRules, name)
			continue
		}
		if edits[last.File] == nil {
			old, err := os.ReadFile(last.File)
			if err != nil {
				return nil, err
			}
			edits[last.File] = &edit{old: old, text: string(old)}
		}
		inserted := edits[last.File].insert(last.Line, func(indent string) string { return d.rulesYAML(name, indent) })
		if !inserted {
			return nil, fmt.Errorf("%s: the rules of %s are not a YAML list with a dash to each item\n"+
				"  hint: run without --write, and add the draft by hand", last, name)
		}
	}
	if withoutRules != nil || d.Trusting != nil {
		edits[unusedPath(dir, "%s.yaml")] = &edit{text: d.policyFile(withoutRules)}
	}
	if tests := d.testFile(); tests != "" {
		edits[unusedPath(dir, "%s_test.yaml")] = &edit{text: tests}
	}
	return slices.Sorted(maps.Keys(edits)), apply(dir, edits)
}

// lastRule returns the place of the policy's last rule in the source, not counting inherited rules.
func lastRule(res *compiler.Result, policy string) (last lang.Place) {
	for _, rule := range res.Bundle.Document.Policies[policy].Rules {
		if place := res.Sources.Rule(policy, rule.ID); rule.From == "" && place.Line > last.Line {
			last = place
		}
	}
	return last
}

func unusedPath(dir, format string) string {
	path := func(name string) string { return filepath.Join(dir, fmt.Sprintf(format, name)) }
	return path(uniqueName("suggested", func(name string) bool {
		_, err := os.Lstat(path(name))
		return err == nil
	}))
}

// An edit is a file's old and new text. For a new file, old is nil.
type edit struct {
	old  []byte
	text string
}

// insert adds YAML list items after the existing item at the given line number, and leaves all other text as it is. It
// reports false if the existing item does not start with a dash.
func (e *edit) insert(line int, items func(indent string) string) bool {
	lines := strings.SplitAfter(e.text, "\n")
	depth := func(i int) int { return len(lines[i]) - len(strings.TrimLeft(lines[i], " ")) }
	dash := min(line, len(lines)) - 1
	if dash > 0 && strings.TrimSpace(lines[dash-1]) == "-" {
		dash--
	}
	if !strings.HasPrefix(lines[dash][depth(dash):], "-") {
		return false
	}
	end := dash + 1
	for i := end; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		if text != "" && depth(i) > depth(dash) {
			end = i + 1
		} else if text != "" && text[0] != '#' {
			break
		}
	}
	added := items(lines[dash][:depth(dash)])
	if !strings.HasSuffix(lines[end-1], "\n") {
		added = "\n" + added
	}
	if strings.Contains(e.text, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	e.text = strings.Join(slices.Insert(lines, end, added), "")
	return true
}

// apply writes the edits, and undoes them if a write fails or the policy no longer compiles.
func apply(dir string, edits map[string]*edit) (err error) {
	for path, e := range edits {
		err = errors.Join(err, textfile.Write(path, []byte(e.text), 0o644))
	}
	if err == nil {
		_, err = compiler.Compile(dir)
		if err == nil {
			return nil
		}
	}
	for path, e := range edits {
		if e.old == nil {
			err = errors.Join(err, os.Remove(path))
		} else {
			err = errors.Join(err, textfile.Write(path, e.old, 0o644))
		}
	}
	return fmt.Errorf("the draft could not be added, and the files are as they were: %w\n"+
		"  hint: run without --write, and add it by hand", err)
}
