package report

import (
	"encoding/json"
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

const hostile = "a\x1b[31m\u202e\r\n::error::x ##[error]y ``` <img src=x> @octocat [l](http://e.example) {0} 100%"

func hostileReport() Report {
	return Report{Command: "check", Version: "1", DefaultPlace: lang.Place{File: "p/policy.yaml"}, Sections: []Section{
		{Name: "lint", Summary: hostile, Diff: hostile, Items: []Item{
			{
				ID:     "loose-match",
				Level:  Warning,
				Title:  hostile,
				Detail: hostile,
				Fix:    hostile,
				Place:  lang.Place{File: "my dir/a,b:c.yaml", Line: 3, Column: 5},
			},
			{ID: "shadowed-rule", Level: Error, Title: "dead"},
			{ID: "case", Level: Pass, Title: "fine"},
		}},
		{Name: "test", Summary: "no tests"},
	}}
}

func render(t *testing.T, format string, r Report) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, format, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestNoFormatWritesControlCharacters(t *testing.T) {
	for format := range writers {
		if got := render(t, format, hostileReport()); strings.ContainsAny(got, "\x1b\u202e\r") {
			t.Errorf("%s passes a control character:\n%q", format, got)
		}
	}
}

func TestText(t *testing.T) {
	got := render(t, "text", hostileReport())
	contains(t, got, "my dir/a,b:c.yaml:3:5: warning: ", "\nerror: dead [shadowed-rule]\n",
		"\nFAIL lint: ", "\nok   test: no tests\n")
	contains(t, got, `    :\u003aerror::x #\u0023[error]y`)
	if strings.Contains(got, "##[") || strings.Contains(got, "\n::") {
		t.Errorf("a CI runner would obey a line of:\n%s", got)
	}
	if strings.Contains(got, "fine") {
		t.Error("a passed item is shown")
	}
}

func TestGitHubHasOneCommandForEachFinding(t *testing.T) {
	got := strings.Split(strings.TrimSpace(render(t, "github", hostileReport())), "\n")
	if len(got) != 4 {
		t.Fatalf("want two commands and two summaries, got %q", got)
	}
	contains(t, got[0], "::warning file=my dir/a%2Cb%3Ac.yaml,line=3,col=5,title=mcpfw lint%3A loose-match::",
		"100%25%0A")
	contains(t, got[1], "::error file=p/policy.yaml,title=")
	if !strings.HasPrefix(got[2], "mcpfw lint: ") || strings.Contains(got[2], "##[") {
		t.Errorf("the summary can act as a command: %q", got[2])
	}
}

func TestJUnitCounts(t *testing.T) {
	var got junitSuites
	if err := xml.Unmarshal([]byte(render(t, "junit", hostileReport())), &got); err != nil {
		t.Fatal(err)
	}
	if got.Tests != 4 || got.Failures != 1 || got.Suites[0].Cases[1].Failure.Type != "shadowed-rule" {
		t.Errorf("got %+v", got)
	}
	contains(t, got.Suites[0].Cases[0].Name, "<img src=x>")
}

func TestSARIF(t *testing.T) {
	var got sarifLog
	if err := json.Unmarshal([]byte(render(t, "sarif", hostileReport())), &got); err != nil {
		t.Fatal(err)
	}
	results := got.Runs[0].Results
	if len(results) != 2 || results[1].RuleIndex != 1 || results[1].Level != "error" {
		t.Fatalf("got %+v", results)
	}
	contains(t, results[0].Message.Text, `\[l\](http://e.example) {{0}}`)
	contains(t, results[0].Locations[0].Physical.Artifact.URI, "my%20dir/a,b:c.yaml")
	contains(t, results[1].Locations[0].Physical.Artifact.URI, "p/policy.yaml")
}

func TestPathsStartAtTheWorkingDirectory(t *testing.T) {
	abs, err := filepath.Abs(filepath.Join("p", "a.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{abs, "./p/a.yaml"} {
		if got := ciPath(lang.Place{File: file}); got != "p/a.yaml" {
			t.Errorf("%s became %s", file, got)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		"rule read-all lets (some) through, twice.": "rule read-all lets (some) through, twice.",
		"set `level: tight`, or `a b`@c":            "set `level: tight`, or `` `a b`@c ``",
		"ask @octocat about #12.":                   "ask `@octocat` about `#12`.",
		"<b>x</b> www.e.example :tada:":             "`<b>x</b>` `www.e.example` `:tada`:",
		"a`b ![i](u) *x*":                           "`` a`b `` `![i](u)` `*x*`",
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("escapeMarkdown(%q) = %q, want %q", text, got, want)
		}
	}
	if got := codeBlock("text", "```\n# out"); got != "\n````text\n```\n# out\n````\n" {
		t.Errorf("a fence can be closed from inside: %q", got)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	var noisy Section
	for range 2000 {
		noisy.Items = append(noisy.Items, Item{ID: "w", Level: Warning, Title: strings.Repeat("word ", 20)})
	}
	noisy.Items = append(noisy.Items, Item{ID: "e", Level: Error, Title: "the worst"})
	last := Section{Name: "diff", Items: []Item{{ID: "wider", Level: Note, Title: "the last"}}}
	got := render(t, "markdown", Report{Sections: []Section{noisy, last}})
	if len(got) > 65_536 {
		t.Errorf("%d bytes", len(got))
	}
	contains(t, got, "the worst", "the last", "more did not fit")
}
