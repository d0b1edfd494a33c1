package testscripts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

var fencedBlock = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")

// TestDocs runs each page of the manual as one script.
//
// A block opened with "```yaml title=policy.yaml" writes that file, at that
// point of the page. In a block opened with "```console", each line that starts
// with "$ " is run by sh, and must succeed unless it ends in "# exits N"; each
// line below it must be part of what it prints, "…" standing for any text.
// An HTML comment "<!-- test: LINE -->" adds a line of testscript, such as a
// skip or a copy. Blocks opened with "```sh" are not run.
func TestDocs(t *testing.T) {
	if _, err := os.Stat("/bin/sh"); err != nil {
		t.Skip("the manual's examples are for a POSIX shell")
	}
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		if script := pageScript(string(text)); len(script.Comment) > 0 {
			name := strings.TrimSuffix(filepath.Base(page), ".md") + ".txtar"
			if err := os.WriteFile(filepath.Join(dir, name), txtar.Format(script), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	testscript.Run(t, scriptParams(t, dir))
}

var (
	pagePart   = regexp.MustCompile(fencedBlock.String() + `|^<!-- test: ([^\n]*) -->$`)
	exitStatus = regexp.MustCompile(`# exits (\d)$`)
)

func pageScript(page string) *txtar.Archive {
	script := new(txtar.Archive)
	addLine := func(words ...string) { script.Comment = append(script.Comment, strings.Join(words, " ")+"\n"...) }
	for _, part := range pagePart.FindAllStringSubmatch(page, -1) {
		info, body, directive := part[1], part[2], part[3]
		if _, name, ok := strings.Cut(info, " title="); ok {
			stash := ".blocks/" + strings.Repeat("x", len(script.Files)+1)
			script.Files = append(script.Files, txtar.File{Name: stash, Data: []byte(body)})
			addLine("mkdir", filepath.Dir(name))
			addLine("cp", "$WORK/"+stash, name)
		}
		if directive != "" {
			addLine(directive)
		}
		if info != "console" {
			continue
		}
		for line := range strings.SplitSeq(strings.ReplaceAll(body, "\\\n", " "), "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				want := "0"
				if m := exitStatus.FindStringSubmatch(command); m != nil {
					want = m[1]
				}
				addLine("status", want, "sh -c", scriptQuote("exec 2>&1; "+command))
			} else if output := strings.TrimSpace(line); output != "" {
				addLine("stdout", scriptQuote(strings.ReplaceAll(regexp.QuoteMeta(output), "…", ".*")))
			}
		}
	}
	return script
}

func scriptQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
