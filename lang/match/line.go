package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell"
)

// parsedLine is a shell line, with what has been worked out from it so far.
type parsedLine struct {
	shell.Line
	text string

	crude     *parsedLine
	files     []shell.File
	fileLimit string
	listed    bool
}

func (s *Subject) parseLine(text string) *parsedLine {
	return s.lines.get(text, func(text string) *parsedLine { return &parsedLine{Line: shell.Parse(text), text: text} })
}

// split returns the line as [shell.Split] reads it.
func (l *parsedLine) split() *parsedLine {
	if l.crude == nil {
		l.crude = &parsedLine{Line: shell.Split(l.text)}
	}
	return l.crude
}

func (l *parsedLine) namedFiles() ([]shell.File, string) {
	if !l.listed {
		l.files, l.fileLimit = l.Files()
		l.listed = true
	}
	return l.files, l.fileLimit
}

// surelyWithin reports whether a path satisfies patterns as a permission, from each of a command's directories and from
// each working directory that stands beside the command.
func (s *Subject) surelyWithin(patterns *PathGlob, at site, dirs shell.Dirs, name string) bool {
	starts, ok := workingDirs(at)
	for _, start := range append(starts, "") {
		for _, dir := range dirs {
			path := shell.Resolve(start, shell.Resolve(dir, name))
			ok = ok && !strings.Contains(path, shell.Gap) && patterns.TestFor(s, path) == Pass
		}
	}
	return ok
}
