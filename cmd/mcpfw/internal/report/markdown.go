package report

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxMarkdown keeps a report within the 65,536 characters of a GitHub comment.
const maxMarkdown = 60_000

// writeMarkdown writes a pull request comment: the summaries, then as many findings as fit, worst first.
func writeMarkdown(b *bytes.Buffer, r Report) error {
	fmt.Fprintf(b, "## mcpfw %s: %s\n\n", prose(r.Command), outcome(r.Failed()))
	for _, s := range r.Sections {
		fmt.Fprintf(b, "- **%s** (%s): %s\n", prose(s.Name), outcome(s.Failed()), prose(s.Summary))
	}
	for i, s := range r.Sections {
		// Each section has its share of the room that is left, so that none crowds out a later one.
		writeMarkdownSection(b, s, b.Len()+(maxMarkdown-b.Len())/(len(r.Sections)-i))
	}
	return nil
}

func outcome(failed bool) string {
	if failed {
		return "failed"
	}
	return "passed"
}

func writeMarkdownSection(b *bytes.Buffer, s Section, limit int) {
	items := s.findings()
	if len(items) == 0 && s.Diff == "" {
		return
	}
	fmt.Fprintf(b, "\n### %s\n", prose(s.Name))
	slices.SortStableFunc(items, func(a, b Item) int { return int(b.Level) - int(a.Level) })
	var parts []string
	for _, it := range items {
		parts = append(parts, markdownItem(it))
	}
	if s.Diff != "" {
		parts = append(parts, "\n<details><summary>The compiled policy, before and after</summary>\n"+block("diff", s.Diff)+"\n</details>\n")
	}
	left := 0
	for _, part := range parts {
		if b.Len()+len(part) > limit {
			left++
			continue
		}
		b.WriteString(part)
	}
	if left > 0 {
		fmt.Fprintf(b, "\n%d more did not fit here: the text report has them all.\n", left)
	}
}

func markdownItem(it Item) string {
	s := fmt.Sprintf("\n**%s** %s", it.Level, code(line(it.ID)))
	if it.Place.File != "" {
		s += " at " + code(line(it.Place.String()))
	}
	s += ": " + prose(it.Title) + "\n"
	if it.Detail != "" {
		s += block("text", it.Detail)
	}
	if it.Fix != "" {
		advice, paste, _ := strings.Cut(it.Fix, "\n")
		s += "\nFix: " + prose(advice) + "\n"
		if paste != "" {
			s += block("text", paste)
		}
	}
	return s
}

// harmless matches a word that means nothing to Markdown, nor to GitHub's mentions, links and emoji.
var harmless = regexp.MustCompile(`^[("']?[\pL\pN]+(?:[-'][\pL\pN]+)*%?[)"']?[.,:;]?$`)

// What a message has in backticks is one word.
var (
	wordOrCode = regexp.MustCompile("`[^`]+`\\S*|\\S+")
	quoted     = regexp.MustCompile("^`([^`]+)`$")
)

// prose writes a line of text, with every other word as code. Backslashes would not do:
// GitHub finds mentions and addresses after it has removed them.
func prose(s string) string {
	words := wordOrCode.FindAllString(line(s), -1)
	for i, word := range words {
		if harmless.MatchString(word) {
			continue
		}
		core := strings.TrimRight(word, ".,:;")
		if core == "" {
			core = word
		}
		shown := core
		if m := quoted.FindStringSubmatch(core); m != nil {
			shown = m[1]
		}
		words[i] = code(shown) + word[len(core):]
	}
	return strings.Join(words, " ")
}

func code(s string) string {
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	f := fence(s, 1)
	return f + " " + s + " " + f
}

func block(language, s string) string {
	s = lines(s)
	f := fence(s, 3)
	return "\n" + f + language + "\n" + s + "\n" + f + "\n"
}

// fence is a run of at least n backticks that is longer than any in s.
func fence(s string, n int) string {
	run := 0
	for _, c := range []byte(s) {
		if c != '`' {
			run = 0
			continue
		}
		run++
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}
