// Package shell finds the commands that a line of POSIX shell or bash would
// run, without running anything. Start with [Parse].
package shell

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Line is what a shell line does.
type Line struct {
	// Commands holds a wrapper, such as sudo or sh -c, and then what it runs.
	Commands []Command
	// Writes holds the redirects that write to a file.
	Writes []Redirect
	// Unsafe is set if the line does more than run commands: it writes to a
	// file, assigns a variable, defines a function or evaluates arithmetic.
	Unsafe bool
	// Unreadable is set if it may run commands that are not listed: it does
	// not parse, or a script is only known at run time.
	Unreadable bool
	// OverLimit is set, with Unreadable, if it is too long or too deep to read.
	OverLimit bool
}

// Command is one program with its arguments.
type Command struct {
	Words []Word // at least one
	Line  int    // from 1
	// Piped holds the commands whose output reaches its input through pipes.
	Piped Span
	// Substituted holds the commands that run within its words and redirects.
	Substituted Span
	// Function names the function in whose body it stands.
	Function string
}

// Span is the part Commands[From:To] of a [Line].
type Span struct{ From, To int }

// Redirect is where output is sent.
type Redirect struct {
	Target Word
	Line   int
}

// Program returns the program's name without its directory or .exe, in lower case.
func (c Command) Program() string {
	name := c.Words[0].Text
	return strings.TrimSuffix(strings.ToLower(name[strings.LastIndexAny(name, `/\`)+1:]), ".exe")
}

// The limits on a line.
const (
	// MaxBytes bounds a line. The scripts within it may add up to three times as much.
	MaxBytes    = 256 << 10
	maxCommands = 20_000
	maxWrappers = 24    // within each other
	maxFrames   = 4_000 // of the parser's stack, which is some hundreds of nested constructs
)

// Parse reads a line, or a whole script. Where bash and a plain POSIX shell
// would read it differently, the result holds the commands of both.
func Parse(text string) Line {
	r := reader{budget: 4 * MaxBytes}
	r.script(text, scope{})
	r.Unreadable = r.Unreadable || r.OverLimit
	return r.Line
}

type reader struct {
	Line
	budget int // bytes left to parse
}

// scope is what a command inherits from what is around it.
type scope struct {
	source   string // that positions refer to
	line     int    // of the command that holds the source, or 0 for the line itself
	piped    Span
	function string
	wrappers int
	depth    int
}

func (s scope) lineOf(n syntax.Node) int {
	if s.line > 0 {
		return s.line
	}
	return int(n.Pos().Line())
}

var (
	// The parser takes a carriage return for white space; shells take it for a letter.
	returnAsLetter = strings.NewReplacer("\r", "\u240d")
	// To a POSIX shell, &> ends a command.
	withoutBashisms = strings.NewReplacer("&>", "& >", "$'", `\$'`, "((", "( (", "$((", "$((", "$[", `\$[`)
)

func (r *reader) script(text string, s scope) {
	if len(text) > MaxBytes {
		r.OverLimit = true
		return
	}
	if strings.Contains(text, "\x00") { // which ends the line for some, and is dropped by others
		r.Unreadable = true
	}
	if strings.Contains(text, "\r") {
		r.parse(text, syntax.LangBash, s)
		text = returnAsLetter.Replace(text)
	}
	if !r.parse(text, syntax.LangBash, s) {
		r.Unreadable = true
	}
	for _, bashism := range []string{"&>", "$'", "[[", "((", "$["} {
		if strings.Contains(text, bashism) {
			r.posix(withoutBashisms.Replace(text), s)
			break
		}
	}
}

// posix adds a POSIX shell's reading, if that finds a command which bash's did not.
func (r *reader) posix(text string, s scope) {
	before := r.Line
	r.parse(text, syntax.LangPOSIX, s)
	known := map[string]bool{"[[": true}
	for _, c := range before.Commands {
		known[c.key()] = true
	}
	for _, c := range r.Commands[len(before.Commands):] {
		if !known[c.key()] && c.Words[0].Text != "[[" {
			return
		}
	}
	r.Commands = before.Commands
	if len(r.Writes)-len(before.Writes) <= len(before.Writes) {
		r.Writes = before.Writes
	}
}

func (c Command) key() string {
	var b strings.Builder
	for _, w := range c.Words {
		b.WriteString(w.Text + "\x00")
	}
	return b.String()
}

// parse keeps the statements before a syntax error, since a shell runs them.
func (r *reader) parse(text string, dialect syntax.LangVariant, s scope) (ok bool) {
	if r.budget -= len(text); r.budget < 0 {
		r.OverLimit = true
		return false
	}
	s.source, ok = text, true
	for stmt, err := range syntax.NewParser(syntax.Variant(dialect), syntax.KeepComments(true)).StmtsSeq(&shallow{Reader: *strings.NewReader(text)}) {
		if errors.Is(err, errTooDeep) {
			r.OverLimit = true
		}
		if ok = ok && err == nil; ok && stmt != nil {
			r.statement(stmt, s)
		}
	}
	return ok
}

var errTooDeep = errors.New("nested too deeply")

// shallow stops the parser, which recurses without a limit, when its stack has grown by maxFrames.
type shallow struct {
	strings.Reader
	base int // frames below the parser, counted once the text proves long enough to matter
}

func (s *shallow) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if s.Size() > int64(len(p)) && s.Len() > 0 {
		if s.base == 0 {
			s.base = runtime.Callers(0, make([]uintptr, maxFrames))
		}
		if runtime.Callers(s.base+maxFrames, frame[:]) > 0 {
			return 0, errTooDeep
		}
	}
	return s.Reader.Read(p)
}
