package shell

import (
	"errors"
	"regexp"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
	text, sure := endComments(text)
	if !r.parse(text, syntax.LangBash, s) || !sure {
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
	if r.budget -= 32 + len(text); r.budget < 0 {
		r.OverLimit = true
		return false
	}
	// A statement's here-document may be read after it, so none is looked at until all are parsed.
	var statements []*syntax.Stmt
	s.source, ok = text, true
	for stmt, err := range syntax.NewParser(syntax.Variant(dialect)).StmtsSeq(newShallow(text)) {
		r.OverLimit = r.OverLimit || errors.Is(err, errTooDeep)
		if ok = ok && err == nil; ok && stmt != nil {
			statements = append(statements, stmt)
		}
	}
	for _, stmt := range statements {
		r.statement(stmt, s)
	}
	return ok
}

var maybeContinuedComment = regexp.MustCompile(`#.*\\\n`)

// endComments drops a backslash that ends a comment. The parser would carry
// the command on to the next line, and shells do not. It reports false if it
// cannot be sure that it found them all.
func endComments(text string) (string, bool) {
	const maxRounds = 3 // a line that was carried on may have hidden more
	for range maxRounds {
		if !strings.Contains(text, "\\\n") || !maybeContinuedComment.MatchString(text) {
			return text, true
		}
		file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(newShallow(text), "")
		if err != nil {
			return text, false
		}
		mended, found := []byte(text), false
		for node := range syntax.Preorder(file) {
			if comment, ok := node.(*syntax.Comment); ok && strings.HasSuffix(comment.Text, "\\\n") {
				start := min(int(comment.Hash.Offset()), len(text))
				if end := strings.Index(text[start:], "\\\n"); end >= 0 {
					mended[start+end] = ' '
				}
				found = true
			}
		}
		if text = string(mended); !found {
			return text, true
		}
	}
	return text, false
}

var errTooDeep = errors.New("nested too deeply")

// shallow stops the parser, which recurses without a limit, when its stack has grown by maxFrames.
type shallow struct {
	strings.Reader
	base int // frames below the parser, counted once the text proves long enough to matter
}

func newShallow(text string) *shallow { return &shallow{Reader: *strings.NewReader(text)} }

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
