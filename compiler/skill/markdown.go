package skill

import (
	"regexp"
	"slices"
	"strings"
)

var (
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

// scanMarkdown scans a text's code blocks and its prose.
//
// An agent reads Markdown that is not valid too. So the text is split into blocks
// in two ways, loosely and by CommonMark, and what either way shows is reported.
func (s *scanner) scanMarkdown(text string, at place) {
	loose := looseCodeBlocks(text)
	s.scanProseAndBlocks(text, loose, at)
	if strict := commonMarkCodeBlocks(text); !slices.Equal(strict, loose) {
		s.scanProseAndBlocks(text, strict, at)
	}
}

// scanProseAndBlocks scans the blocks as code, and every other line of text as prose.
func (s *scanner) scanProseAndBlocks(text string, blocks []codeBlock, start place) {
	number := 0
	for line := range strings.Lines(text) {
		at := start.down(number)
		inBlock := len(blocks) > 0 && blocks[0].fenceLine <= number
		if !inBlock {
			s.scanProse(line, at)
		}
		// The agent's host runs inline shell anywhere in SKILL.md, even in a code block.
		if at.role == instructed {
			at.role = automatic
			for _, m := range inlineShell.FindAllStringSubmatch(line, -1) {
				s.scanAs(shellScript, m[1], at)
			}
		}
		if inBlock && blocks[0].lastLine == number {
			s.scanBlock(blocks[0], start.down(blocks[0].fenceLine+1))
			blocks = blocks[1:]
		}
		number++
	}
}

func (s *scanner) scanBlock(block codeBlock, at place) {
	switch language := languageNamed(block.language); {
	case block.language == "!" && at.role == instructed:
		at.role = automatic
		s.scanAs(shellScript, block.code, at)
	case language == shellScript:
		s.scanAs(shellScript, asTyped(block.code), at)
	case language == program && at.role == instructed:
		s.scanAs(program, block.code, at)
	case block.language == "":
		s.scanShell(asTyped(block.code), at)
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
