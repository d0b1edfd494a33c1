package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirect records a write to a file. It returns the command's standard input after the redirect, if that text is
// known.
func (r *reader) redirect(redirect *syntax.Redirect, input *Word, substituted Span, s scope) *Word {
	target := r.resolve(readWord(redirect.Word, s.source), supplies{piped: s.piped, substituted: substituted, words: s.args})
	file := Redirect{Target: target, Line: s.lineOf(redirect), WorkDirs: r.dirs, Indirect: s.indirect}
	stdin := redirect.N == nil || redirect.N.Value == "0"
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") {
		r.Unsafe = true // {name}>file assigns a file descriptor to the variable
	}
	var text *Word
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		text = new(Word)
		if redirect.Hdoc != nil {
			*text = readHereDoc(redirect.Hdoc, redirect.Word.Lit() != target.Text, s.source)
		}
	case syntax.WordHdoc:
		text = &target
	case syntax.RdrIn, syntax.DplIn:
		r.Unsafe = r.Unsafe || mayConnect(target)
		r.inputs = append(r.inputs, file)
	default:
		descriptor := redirect.Op == syntax.DplOut && strings.Trim(strings.TrimSuffix(target.Text, "-"), "0123456789") == ""
		r.Unparsed = r.Unparsed || strings.HasPrefix(target.Text, "!") // in zsh, >! is one operator
		if target.Dynamic || !descriptor && target.Text != "/dev/null" {
			r.Unsafe = r.Unsafe || mayConnect(target)
			r.Writes = append(r.Writes, file)
		}
		if redirect.N == nil && redirect.Op != syntax.RdrInOut {
			return input
		}
	}
	if !stdin {
		return input
	}
	return text
}

// mayConnect reports whether a redirect's target may be /dev/tcp/host/port, for which bash opens a connection.
func mayConnect(target Word) bool {
	return target.Dynamic || strings.HasPrefix(target.Text, "/dev/tcp/") || strings.HasPrefix(target.Text, "/dev/udp/")
}
