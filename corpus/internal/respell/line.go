package respell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpfw/mcpfw/lang/shell"
)

// A line is a shell line, with the places in its text that can be respelled.
type line struct {
	text     string
	commands []command
	targets  []span // of the redirects to and from files
	// simple is set if the line is one command, with no wrapper and no assignment.
	simple bool
}

type span struct{ from, to int }

func spanOf(n syntax.Node) span { return span{int(n.Pos().Offset()), int(n.End().Offset())} }

// A command is a program with its arguments, behind any wrapper such as sudo.
type command struct {
	shell.Reading
	// typed has the words with their quotes, and spans has their places.
	typed []string
	spans []span
	// sure is false if the program may read the words in another way.
	sure bool
}

func parseLine(text string) line {
	l := line{text: text}
	if shell.Parse(text).Unreadable {
		return l
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return l
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Word:
			return false // commands in substitutions stay as they are, so that no two edits overlap
		case *syntax.Redirect:
			if slices.Contains([]syntax.RedirOperator{syntax.RdrIn, syntax.RdrOut, syntax.AppOut}, n.Op) {
				l.targets = append(l.targets, spanOf(n.Word))
			}
		case *syntax.CallExpr:
			if c, ok := l.readCommand(n.Args); ok {
				l.commands = append(l.commands, c)
				l.simple = len(file.Stmts) == 1 && file.Stmts[0].Cmd == n && len(n.Assigns) == 0 && len(c.typed) == len(n.Args)
			}
		}
		return true
	})
	return l
}

func (l *line) at(s span) string { return l.text[s.from:s.to] }

func (l *line) readCommand(args []*syntax.Word) (c command, ok bool) {
	for i, arg := range args {
		s := spanOf(arg)
		if i > 0 && strings.Trim(l.text[c.spans[i-1].to:s.from], " \t\\\n") != "" {
			return c, false // a redirect stands between the words
		}
		c.typed, c.spans = append(c.typed, l.at(s)), append(c.spans, s)
	}
	text := strings.Join(c.typed, " ")
	inner, _ := shell.ParseWords(text)
	if len(args) == 0 || len(inner.Words) != len(args) {
		return c, false
	}
	sameText := func(a, b shell.Word) bool { return a.Text == b.Text }
	for _, run := range shell.Parse(text).Commands {
		wrapper := len(inner.Words) - len(run.Words)
		if wrapper > 0 && !run.Indirect && slices.EqualFunc(inner.Words[wrapper:], run.Words, sameText) {
			inner.Words, c.typed, c.spans = inner.Words[wrapper:], c.typed[wrapper:], c.spans[wrapper:]
		}
	}
	readings := inner.Readings()
	c.Reading, c.sure = readings[0], len(readings) == 1 && readings[0].OpenFrom == 0
	return c, !inner.Words[0].Dynamic
}

// An edit replaces a part of a line.
type edit struct {
	span
	text string
}

func (l *line) edited(edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.from - b.from })
	var b strings.Builder
	end := 0
	for _, e := range edits {
		b.WriteString(l.text[end:e.from] + e.text)
		end = e.to
	}
	return b.String() + l.text[end:]
}
