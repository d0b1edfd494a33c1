package shell

import (
	"slices"
	"strings"
)

// invocation is a command that is about to be recorded.
type invocation struct {
	words       []Word
	input       *Word // a here-document or here-string
	substituted Span
	line        int
	index       int // in Commands, once it is recorded
}

func (in invocation) with(words []Word) invocation {
	in.words = words
	return in
}

var shells = []string{"sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "rbash", "fish", "csh", "tcsh"}

// run records a command, and then those that it runs in turn.
func (r *reader) run(in invocation, s scope) {
	if len(in.words) == 0 {
		return
	}
	if s.wrappers++; s.wrappers > maxWrappers || len(r.Commands) >= maxCommands {
		r.OverLimit = true
		return
	}
	c := Command{Words: in.words, Line: in.line, Piped: s.piped, Substituted: in.substituted, Function: s.function, Dirs: s.dirs}
	in.index, r.Commands = len(r.Commands), append(r.Commands, c)
	s.line = in.line
	args := in.words[1:]
	switch program := c.Program(); program {
	case "eval":
		r.inner(joinWords(dropDashes(args)), s)
	case "trap":
		if args = dropDashes(args); len(args) > 1 && !strings.HasPrefix(args[0].Text, "-") {
			r.inner(args[0], s)
		}
	case "source", ".":
		if args = dropDashes(args); len(args) > 0 {
			r.scriptFile(args[0], in, s)
		}
	case "find":
		r.find(in, s)
	case "alias", "hash", "enable", "fc", "mapfile", "readarray", "compgen", "complete", "bind":
		// These give a name another meaning, or run text of their own.
		r.Unsafe = true
		r.Unreadable = r.Unreadable || program == "fc" || slices.ContainsFunc(args, func(w Word) bool {
			return w.Dynamic || strings.Contains(w.Text, "=") || strings.HasPrefix(w.Text, "-") && strings.ContainsAny(w.Text, "CWfpx")
		})
	case "export", "declare", "typeset", "local", "readonly", "read", "getopts", "unset", "let":
		r.Unsafe = true
	case "printf":
		r.Unsafe = r.Unsafe || len(args) > 0 && (strings.HasPrefix(args[0].Text, "-v") || args[0].Dynamic)
	case "cmd", "powershell", "pwsh", "parallel":
		r.Unreadable = true // their command lines are in other languages
	default:
		if slices.Contains(shells, program) {
			r.shell(in, s)
		} else if w, ok := wrappers[program]; ok {
			r.unwrap(w, in, s)
		}
	}
}

// inner reads a script that is a word of another.
func (r *reader) inner(script Word, s scope) {
	r.Unreadable = r.Unreadable || script.Dynamic
	r.script(script.Text, s)
}

func dropDashes(args []Word) []Word {
	if len(args) > 0 && args[0].Text == "--" {
		return args[1:]
	}
	return args
}

func joinWords(words []Word) Word {
	var joined Word
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i], joined.Dynamic = w.Text, joined.Dynamic || w.Dynamic
	}
	joined.Text = strings.Join(texts, " ")
	return joined
}

// shell reads `sh [options] [-c script | file]`.
func (r *reader) shell(in invocation, s scope) {
	args, fromWord, fromInput := in.words[1:], false, false
	for len(args) > 0 && !args[0].Dynamic && strings.IndexAny(args[0].Text, "-+") == 0 {
		option, values := args[0].Text, 0
		if args = args[1:]; option == "--" || option == "-" {
			break
		}
		switch script, ok := strings.CutPrefix(option, "--command="); {
		case ok:
			r.inner(Word{Text: script}, s)
			return
		case option == "--version", option == "--help":
			return
		case strings.TrimLeft(option, "-") == "rcfile", strings.TrimLeft(option, "-") == "init-file":
			r.Unreadable, values = true, 1
		case strings.HasPrefix(option, "--"):
			fromWord = fromWord || option == "--command"
		default:
			fromWord, fromInput = fromWord || strings.Contains(option, "c"), fromInput || strings.Contains(option, "s")
			values = strings.Count(option, "o") + strings.Count(option, "O")
			// bash also takes its long options with one dash.
			r.Unreadable = r.Unreadable || slices.Contains([]string{"-norc", "-noprofile", "-login", "-posix", "-noediting", "-verbose", "-restricted"}, option)
		}
		for ; values > 0 && len(args) > 0; values-- {
			r.Unreadable, args = r.Unreadable || args[0].splits, args[1:]
		}
	}
	switch {
	case fromWord && len(args) > 0:
		r.Commands[in.index].RunsInput = args[0].FromInput()
		if r.inner(args[0], s); fromInput {
			r.input(in, s)
		}
	case fromInput || len(args) == 0:
		r.input(in, s)
	default:
		r.scriptFile(args[0], in, s)
	}
}

// scriptFile leaves a file out of sight, unless it is really the command's input.
func (r *reader) scriptFile(file Word, in invocation, s scope) {
	if file.Dynamic {
		r.Unreadable = true
	} else if name := file.Text[strings.LastIndexByte(file.Text, '/')+1:]; name == "stdin" || strings.HasSuffix(file.Text, "/fd/0") {
		r.input(in, s)
	} else if strings.Trim(name, "0123456789") == "" { // as in /dev/fd/3
		r.Unreadable = true
	}
}

// input reads the script that a shell takes from its standard input.
func (r *reader) input(in invocation, s scope) {
	if in.input == nil {
		r.Unreadable, r.Commands[in.index].RunsInput = true, true
		return
	}
	r.inner(*in.input, s)
}

func (r *reader) find(in invocation, s scope) {
	args := in.words[1:]
	for i := 0; i < len(args); i++ {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, args[i].Text) {
			continue
		}
		end := i + 1
		for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || args[end-1].Text != "{}") {
			end++
		}
		r.run(in.with(filledIn(args[i+1:end], "{}")), s)
		i = end
	}
}

// filledIn marks the words in which a placeholder will be replaced.
func filledIn(words []Word, placeholder string) []Word {
	words = slices.Clone(words)
	for i, w := range words {
		words[i].Dynamic = w.Dynamic || strings.Contains(w.Text, placeholder)
	}
	return words
}
