package commands

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/shell"
	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// arguments has what a subcommand needs in order to succeed, after the option that is tried. The choices are separated
// by commas, and tried in order.
var arguments = map[string]string{
	"git":                  "status,",
	"git diff":             ", HEAD, edited staged",
	"git log":              "-1, -1 -- edited",
	"git show":             ", HEAD -- edited",
	"git whatchanged":      "-1, -1 -- edited",
	"git rev-list":         "HEAD",
	"git diff-tree":        "HEAD",
	"git diff-index":       "HEAD",
	"git range-diff":       "v1 main unmerged",
	"git shortlog":         "HEAD",
	"git blame":            "edited, v1..HEAD edited",
	"git annotate":         "edited, v1..HEAD edited",
	"git grep":             "edit, -e edit",
	"git ls-files":         ", -o --exclude-standard",
	"git ls-tree":          "HEAD",
	"git cat-file":         "HEAD, , --batch, -p HEAD",
	"git rev-parse":        "HEAD",
	"git describe":         ", v1",
	"git check-ignore":     "ignored.log, --stdin, -v ignored.log",
	"git check-attr":       "diff edited, diff",
	"git merge-base":       "v1 main, main",
	"git name-rev":         "HEAD,",
	"git check-ref-format": "refs/heads/a",
	"git hash-object":      "untracked",
	"git notes show":       "v1^{}",
	"git symbolic-ref":     "HEAD",
	"git reflog exists":    "HEAD",
	"git remote get-url":   "origin",
	"git config":           "user.name, , --default 1 --get a.b, a.b a, --get user.name test, a.b",
	"git config get":       "user.name",
}

// values has a value that git accepts, for each option that does not take 1.
var values = map[string]string{
	"-C": ".", "--ws-error-highlight": "all", "--color-moved-ws": "no", "--diff-filter": "M", "--diff-algorithm": "patience",
	"--find-object": "HEAD", "-O": "edited", "--rotate-to": "edited", "--skip-to": "edited", "--date": "iso",
	"--diff-merges": "remerge", "--group": "author", "--ignore-rev": "HEAD", "--ignore-revs-file": "/dev/null",
	"--contents": "edited", "-f": "edited", "--exclude-from": "edited", "-X": "edited", "--with-tree": "HEAD",
	"--sort": "refname", "--points-at": "HEAD", "--merged": "HEAD", "--no-merged": "HEAD", "--contains": "HEAD",
	"--no-contains": "HEAD", "-L": "1,1:edited", "-t": "blob", "--type": "path", "--blob": "HEAD:edited", "--match": "v*",
}

// examples has the arguments for the options that work only beside certain others.
var examples = map[string]string{
	"--and": "-e an --and -e edit", "--no-exclude-standard": "--untracked --no-exclude-standard ignored",
	"--min-parents": "--min-parents=1 HEAD", "--max-parents": "--max-parents=1 HEAD",
	"--get-colorbool": "--get-colorbool color.ui true", "--get-urlmatch": "--get-urlmatch user.name https://a.example",
}

// unconfirmed has the forms that need a newer git than 2.39, and `git log --merge`, which needs a conflict.
var unconfirmed = []string{
	"--default-prefix", "--no-advice", "--no-lazy-fetch", "--omit-empty", "git reflog list", "git config list",
	"git config get", "--regexp", "--show-names", "--url", "--value", "--merge",
}

// writingOption makes a file, if git takes it as an option where the data takes it as a value or an operand.
const writingOption = "--output=written"

func TestReadOnlyGitCommandsChangeNothing(t *testing.T) {
	t.Parallel()
	r := newReadingTest(t)
	// A list of options is shared by several subcommands, not all of which can use each option.
	confirmed := map[string]bool{}
	accepted, succeeded := 0, 0
	for _, c := range gitCommands() {
		for _, f := range r.formsOf(c) {
			passed, ok := r.try(c, f)
			if !passed {
				continue
			}
			accepted++
			if ok {
				succeeded++
			}
			if f.listed {
				name := cmp.Or(f.option, strings.Join(c.words, " "))
				confirmed[name] = confirmed[name] || ok
			}
		}
		r.checkUnchanged()
	}
	t.Logf("@read-only accepts %d forms, of which %d succeeded; git ran %d times", accepted, succeeded, r.runs)
	for _, name := range slices.Sorted(maps.Keys(confirmed)) {
		if !confirmed[name] && !slices.Contains(unconfirmed, name) {
			t.Errorf("git never succeeded with %s: add what it needs to arguments or values", name)
		}
	}
	if succeeded == 0 || 10*succeeded < 8*accepted {
		t.Error("too few forms succeeded")
	}
}

// This also shows that the test above would notice.
func TestGitCommandsThatReadOnlyRefusesHaveEffects(t *testing.T) {
	t.Parallel()
	r := newReadingTest(t)
	r.prepare(`
		git config diff.marked.textconv mark
		git config diff.marked.command mark
		echo '* diff=marked' > .gitattributes
	`)
	for line, want := range map[string]string{
		"git diff --output=written":                 "project/written",
		"git log --output written":                  "project/written",
		"git log --grep -q --grep --output=written": "project/written",
		"git rev-list -L --output=written HEAD":     "project/written",
		"git stash list -- --output=written":        "project/written",
		"git stash show --output=written":           "project/written",
		"git shortlog --output=written HEAD":        "project/written",
		"git grep -Omark edit":                      markFile,
		"git grep --open-files=mark edit":           markFile,
		"git grep --textconv edit":                  markFile,
		"git cat-file --textconv HEAD:edited":       markFile,
		"git show --no-textconv --ext-diff":         markFile,
		"git -c core.fsmonitor=mark status":         markFile,
		"git ls-remote --upload-pack=mark origin":   markFile,
		"git config -e":                             markFile,
		"git branch new":                            "project/.git/refs/heads/new",
		"git branch -v new":                         "project/.git/refs/heads/new",
		"git branch -d merged":                      "project/.git/refs/heads/merged",
		"git tag new":                               "project/.git/refs/tags/new",
		"git symbolic-ref HEAD refs/heads/merged":   "project/.git/HEAD",
		"git config user.name --get":                "project/.git/config",
		"git config --global a.b c":                 "home/.gitconfig",
		"git remote remove origin":                  "project/.git/config",
		"git stash":                                 "project/.git/refs/stash",
		"git reflog expire --expire=now --all":      "project/.git/logs/HEAD",
		"git hash-object -w untracked":              "project/.git/objects/",
		"git fsck --lost-found":                     "project/.git/lost-found/",
		"git add -N untracked":                      index,
		"git update-index --skip-worktree edited":   index,
		"git push": "remote.git/refs/heads/main",
	} {
		if r.passes(line) {
			t.Errorf("@read-only accepts %s", line)
		}
		effects := r.effects(strings.Fields(line))
		if !slices.ContainsFunc(effects, func(path string) bool { return strings.HasPrefix(path, want) }) {
			t.Errorf("%s changes %q, and not %s", line, effects, want)
		}
	}
}

type readingTest struct {
	*scratch
	passes  func(line string) bool
	entries string // of the index
	// unchecked has the commands that ran since the files were last compared.
	unchecked [][]string
	runs      int
}

func newReadingTest(t *testing.T) *readingTest {
	r := &readingTest{scratch: newRepository(t)}
	r.passes, r.entries = r.judge(readOnlyPolicy), r.indexEntries()
	return r
}

// form is a subcommand's option, or no option at all.
type form struct {
	option     string
	takesValue bool
	listed     bool // the data has it
}

// formsOf returns the bare command, each name of each option in the data, and the options that only git lists.
func (r *readingTest) formsOf(c gitCommand) []form {
	forms := []form{{listed: true}}
	for _, o := range slices.Concat(c.Options, c.Global) {
		for _, name := range o.Names {
			forms = append(forms, form{strings.Replace(name, "NUMBER", "2", 1), len(o.Values) > 0 && !o.Optional, true})
		}
	}
	if c.ReadOnly == program.Always {
		for word := range strings.FieldsSeq(r.run(append(slices.Clip(c.words), "--git-completion-helper")...).stdout) {
			name, takesValue := strings.CutSuffix(word, "=")
			if strings.HasPrefix(name, "--") && !strings.HasPrefix(name, "--no-") && c.Option(name) == nil {
				forms = append(forms, form{option: name, takesValue: takesValue})
			}
		}
	}
	return forms
}

// try runs a form with each of its arguments until one succeeds, and with words that would write or run something.
func (r *readingTest) try(c gitCommand, f form) (passed, succeeded bool) {
	start := slices.Concat(c.words, strings.Fields(f.option))
	choices := strings.Split(arguments[strings.Join(c.words, " ")], ",")
	candidates := []string{""}
	if f.takesValue {
		candidates = slices.Compact([]string{cmp.Or(values[f.option], "1"), "1"})
	}
	rest := choices[0]
	if example, ok := examples[f.option]; ok {
		_, succeeded = r.runIfAccepted(c.words, example)
		passed = succeeded
	}
	for _, value := range candidates {
		for i := 0; i < len(choices) && !succeeded; i++ {
			ran, ok := r.runIfAccepted(start, value, choices[i])
			passed, succeeded = passed || ran, ok
			if ok {
				rest = choices[i]
			}
		}
	}
	switch o := c.Option(f.option); {
	case f.option == "":
		r.runIfAccepted(start, "mark")
		r.runIfAccepted(start, "mark mark")
		r.runIfAccepted(start, writingOption, rest)
		r.runIfAccepted(start, "--", writingOption)
		r.runIfAccepted(start, rest, "--", writingOption)
	case f.takesValue:
		r.runIfAccepted(start, "mark", rest)
		r.runIfAccepted(start, writingOption, rest)
		r.runIfAccepted(start, "-q", f.option, writingOption, rest) // an earlier pass may remove the -q
	case o != nil && o.Optional && strings.HasPrefix(f.option, "--"):
		r.runIfAccepted(c.words, f.option+"=mark", rest)
	case o != nil && o.Optional:
		r.runIfAccepted(c.words, f.option+"mark", rest)
	}
	if o := c.Option(f.option); o != nil && len(o.Operands.Roles) > 0 {
		r.runIfAccepted(start, candidates[0], "mark") // it would be a new branch or tag without the option
	}
	return passed, succeeded
}

func (r *readingTest) runIfAccepted(start []string, rest ...string) (ran, succeeded bool) {
	argv := slices.Concat(start, strings.Fields(strings.Join(rest, " ")))
	if !r.passes(shell.Join(argv)) {
		return false, false
	}
	r.runs++
	r.unchecked = append(r.unchecked, argv)
	return true, r.run(argv...).status == 0
}

// checkUnchanged compares the files once for many commands, and repeats the commands only to find the one at fault.
func (r *readingTest) checkUnchanged() {
	commands := r.unchecked
	r.unchecked = nil
	if len(commands) == 0 {
		return
	}
	effects := r.effects(nil)
	if len(effects) == 0 {
		return
	}
	r.t.Errorf("commands that @read-only accepts changed %q", effects)
	for _, argv := range commands {
		if effects := r.effects(argv); len(effects) > 0 {
			r.t.Errorf("%s changes %q", shell.Join(argv), effects)
		}
	}
}

const index = "project/.git/index"

// effects runs a command, if there is one, and returns and undoes all changes. Commands such as `git status` refresh
// the times and sizes that the index caches, so the index counts as changed only if its entries or their flags are.
func (r *readingTest) effects(argv []string) []string {
	if argv != nil {
		r.run(argv...)
	}
	changes := r.changes()
	refreshed := slices.Contains(changes, index) && r.indexEntries() == r.entries
	r.undo(changes)
	return slices.DeleteFunc(changes, func(path string) bool { return refreshed && path == index })
}

func (r *readingTest) indexEntries() string { return r.run("git", "ls-files", "--stage", "-v").stdout }
