// Package shell finds the commands that a line of POSIX shell or bash would
// run, without running anything. Start with [Parse].
package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Line describes the effects of a shell line.
type Line struct {
	// Commands contains every command. A wrapper, such as sudo or sh -c, comes before the command that it runs.
	Commands []Command
	// Writes contains the redirects that write to a file.
	Writes []Redirect
	// Unsafe is set if the line does more than run commands: it writes to a
	// file, assigns a variable, defines a function or evaluates arithmetic.
	Unsafe bool
	// Unreadable is set if the line may run commands that are not listed: it does
	// not parse, or a script is only known at run time.
	Unreadable bool
	// Limit is set, with Unreadable, if the line is too long or too deep to read. It names the limit, as in "256 KiB".
	Limit string
}

func (l Line) OverLimit() bool { return l.Limit != "" }

// Command is one program with its arguments.
type Command struct {
	Words []Word // at least one
	Line  int    // the line number, from 1
	// Piped is the range of commands whose output reaches this command's input through pipes.
	Piped Span
	// Substituted is the range of commands in this command's substitutions, such as $(…) and <(…).
	Substituted Span
	// RunsInput is set if the command runs its standard input as code, as a shell with no script does.
	RunsInput bool
	// Function names the function whose body contains the command.
	Function string
	// Dirs contains the directories that the command's wrappers change to, as env -C does, outermost first.
	Dirs []string
}

// Span is the part Commands[From:To] of a [Line].
type Span struct{ From, To int }

// Redirect is a redirection of output to a file.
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
	// MaxBytes limits the length of a line. Nested scripts, as in sh -c, may add up to three times as much parsing again.
	MaxBytes    = 256 << 10
	maxCommands = 20_000
	maxWrappers = 24    // wrappers inside wrappers, as in sudo env nice …
	maxFrames   = 4_000 // the parser's stack frames: enough for some hundreds of nested constructs
)

// Parse reads a line, or a whole script. Where bash and a plain POSIX shell
// would read it differently, the result contains the commands of both.
func Parse(text string) Line {
	budget := min(4*MaxBytes, 1024+16*len(text))
	r := reader{budget: budget, fullBudget: budget}
	r.script(text, scope{})
	r.Unreadable = r.Unreadable || r.OverLimit()
	return r.Line
}

type reader struct {
	Line
	budget     int // bytes left to parse
	fullBudget int
}

// exceed notes that the line is over a limit. The first such limit is the one that is named.
func (r *reader) exceed(limit int, unit string) {
	if !r.OverLimit() {
		r.Limit = strconv.Itoa(limit) + " " + unit
	}
}

// scope contains the context that a command inherits from the code around it.
type scope struct {
	source   string // the text that the parser's positions refer to
	line     int    // the line of the command that contains source, or 0 at the top level
	piped    Span
	function string
	dirs     []string
	wrappers int
	depth    int
}

func (s scope) lineOf(n syntax.Node) int {
	if s.line > 0 {
		return s.line
	}
	return int(n.Pos().Line())
}
