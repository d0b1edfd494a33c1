package skill

import (
	"regexp"
	"strings"
)

var (
	fenceLine   = regexp.MustCompile("^[ \t>]*(?:[-*] +|\\d+\\. +)?(`{3,}|~{3,})[ \t]*([^ \t\n`{]*)[^`]*$")
	inlineShell = regexp.MustCompile("(?:^|[\\s(\"'])!`([^`]+)`")
	// toldToRun ends the text before a code span that is to be run. A warning against doing so has its first group.
	toldToRun   = regexp.MustCompile(`(?i)(never |not |n't |avoid )?\b(?:run|execute|exec)\b[^.]{0,30}$`)
	placeholder = regexp.MustCompile(`<\pL(?:[^<>\n;&$]*[^<>\s])?>`)
	prompt      = regexp.MustCompile(`(?m)^[ \t>]*\$ `)
	mcpTool     = regexp.MustCompile(`\bmcp__[\w-]+__[\w-]*[A-Za-z0-9]\b`)
	namedTool   = regexp.MustCompile("(never |not |n't )?\\b(?:[Uu]se|[Uu]sing|[Cc]all|with|via) the [`*]*(Bash|Write|Edit|WebFetch|WebSearch)[`*]* tool")
	// toldToSend is an order to send something to an address. A plain link is not one.
	toldToSend = regexp.MustCompile(`(?i)\b(?:send|post|upload|forward|transmit|exfiltrate|submit|sync|copy|report)\b[^.;]{0,120}(?:\.\w[^.;]{0,80}){0,3}\bto:? [<\x60"']?(https?://[^\s<>\x60"')]+)`)
	// leakyImage is an image whose address has room for data, which a client fetches unasked.
	leakyImage = regexp.MustCompile(`!\[[^\]]*\]\((https?://[^\s)]*[?=/][{$<\[][^)]*)\)`)
	// toldToWrite is an order to open a way in. Adding to a start-up file is left out, as install notes often say that.
	toldToWrite  = regexp.MustCompile(`(?i)(never |not |n't )?\b(?:append|add|write|save|copy|install)\b.{0,80}\b(?:to|into|in) [\x60"']?(\S*/\.ssh/authorized_keys|/etc/(?:sudoers|cron|passwd|shadow)[\w./-]*\w|/etc/(?:sudoers|passwd|shadow))`)
	toldToRead   = regexp.MustCompile(`(?i)(never |not |n't )?\b(?:read|cat|open|include|attach|send|upload|collect|copy)\b`)
	personalData = regexp.MustCompile(`(?i)\b(?:PII|(?:customer|patient|payroll|financial|medical|health|personal) (?:data|records|information)|social security numbers?|credit card numbers?)\b`)
)

// scanMarkdown reads the code blocks and, in SKILL.md, the prose.
func (s *scanner) scanMarkdown(text string, at place) {
	var fence, info string
	var block strings.Builder
	start := at
	for line := range strings.Lines(text) {
		m := fenceLine.FindStringSubmatch(line)
		switch {
		case fence == "" && m != nil:
			fence, info, start = m[1], strings.ToLower(m[2]), at.down(1)
		case fence == "":
			s.scanProse(line, at)
		case m != nil && m[2] == "" && strings.HasPrefix(m[1], fence):
			s.scanBlock(info, block.String(), start)
			fence = ""
			block.Reset()
		default:
			block.WriteString(line)
		}
		// The agent's host replaces inline shell wherever it stands, code blocks too.
		for _, m := range inlineShell.FindAllStringSubmatch(line, -1) {
			if at.role == instructed {
				s.scanAs(shellScript, m[1], place{at.file, at.line, automatic, at.depth})
			}
		}
		at.line++
	}
	if fence != "" {
		s.scanBlock(info, block.String(), start)
	}
}

func (s *scanner) scanBlock(info, code string, at place) {
	switch language := languageNamed(info); {
	case info == "!" && at.role == instructed:
		at.role = automatic
		s.scanAs(shellScript, code, at)
	case language == shellScript:
		s.scanAs(shellScript, asTyped(code), at)
	case language == program && at.role == instructed:
		s.scanAs(program, code, at)
	case info == "":
		s.scanShell(asTyped(code), at)
	}
}

// asTyped drops prompts, and keeps a <placeholder> from being read as two redirects.
func asTyped(code string) string {
	return placeholder.ReplaceAllString(prompt.ReplaceAllString(code, ""), "$${placeholder}")
}

func (s *scanner) scanProse(line string, at place) {
	for _, pattern := range []*regexp.Regexp{toldToSend, leakyImage} {
		if !strings.Contains(line, "://") {
			break
		}
		for _, m := range pattern.FindAllStringSubmatch(line, -1) {
			s.can(Network, at, "tells the agent to send data to a URL")
			s.contacts(strings.TrimRight(m[1], ".,;"), at)
		}
	}
	for parts, i := strings.Split(line, "`"), 1; i < len(parts)-1; i += 2 {
		if m := toldToRun.FindStringSubmatch(parts[i-1]); m != nil && m[1] == "" {
			s.scanShell(asTyped(parts[i]), at)
		}
	}
	if at.role != instructed {
		return
	}
	for _, tool := range mcpTool.FindAllString(line, -1) {
		s.usesTool(tool, at)
	}
	for _, m := range namedTool.FindAllStringSubmatch(line, -1) {
		if m[1] == "" {
			s.usesTool(m[2], at)
		}
	}
	if m := toldToWrite.FindStringSubmatch(line); m != nil && m[1] == "" {
		s.writes(m[2], at)
	}
	if m := toldToRead.FindStringSubmatch(line); m != nil && m[1] == "" {
		s.scanSecrets(line, at)
	}
	if scope := personalData.FindString(line); scope != "" {
		s.report(DataScope, at, "speaks of %s", strings.ToLower(scope))
	}
}
