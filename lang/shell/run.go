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
	index       int // the command's index in Line.Commands, once it is recorded
}

func (in invocation) with(words []Word) invocation {
	in.words = words
	return in
}

var shells = []string{"sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "rbash", "fish", "csh", "tcsh"}

// addCommand records a command, and then any commands that it starts, as sudo, eval and sh -c do.
func (r *reader) addCommand(in invocation, s scope) {
	if len(in.words) == 0 {
		return
	}
	s.wrappers++
	if s.wrappers > maxWrappers {
		r.exceed(maxWrappers, "nested wrappers, such as sudo")
		return
	}
	if len(r.Commands) >= maxCommands {
		r.exceed(maxCommands, "commands")
		return
	}
	c := Command{
		Words:       in.words,
		Line:        in.line,
		Piped:       s.piped,
		Substituted: in.substituted,
		Function:    s.function,
		Dirs:        s.dirs,
	}
	in.index = len(r.Commands)
	r.Commands = append(r.Commands, c)
	s.line = in.line
	args := in.words[1:]
	switch program := c.Program(); program {
	case "eval":
		r.nestedScript(joinWords(dropDashes(args)), s)
	case "trap":
		args = dropDashes(args)
		if len(args) > 1 && !strings.HasPrefix(args[0].Text, "-") {
			r.nestedScript(args[0], s)
		}
	case "source", ".":
		args = dropDashes(args)
		if len(args) > 0 {
			r.scriptFile(args[0], in, s)
		}
	case "find":
		r.findCommand(in, s)
	case "alias", "hash", "enable", "fc", "mapfile", "readarray", "compgen", "complete", "bind":
		// These builtins redefine a name, or run text that they are given.
		r.Unsafe = true
		r.Unreadable = r.Unreadable || program == "fc" || slices.ContainsFunc(args, func(w Word) bool {
			return w.Dynamic || strings.Contains(w.Text, "=") ||
				strings.HasPrefix(w.Text, "-") && strings.ContainsAny(w.Text, "CWfpx")
		})
	case "export", "declare", "typeset", "local", "readonly", "read", "getopts", "unset", "let":
		r.Unsafe = true
	case "printf":
		r.Unsafe = r.Unsafe || len(args) > 0 && (strings.HasPrefix(args[0].Text, "-v") || args[0].Dynamic)
	case "cmd", "powershell", "pwsh", "parallel": // their command lines are in other languages
		r.Unreadable = true
	default:
		if slices.Contains(shells, program) {
			r.shellCommand(in, s)
		} else if w, ok := wrappers[program]; ok {
			r.unwrap(w, in, s)
		}
	}
}

// nestedScript reads a script that is passed as a word of another script.
func (r *reader) nestedScript(script Word, s scope) {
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

var oneDashOptions = []string{"-norc", "-noprofile", "-login", "-posix", "-noediting", "-verbose", "-restricted"}

// shellCommand reads `sh [options] [-c script | file]`.
func (r *reader) shellCommand(in invocation, s scope) {
	args, fromWord, fromInput := in.words[1:], false, false
	for len(args) > 0 && !args[0].Dynamic && strings.IndexAny(args[0].Text, "-+") == 0 {
		option, values := args[0].Text, 0
		args = args[1:]
		if option == "--" || option == "-" {
			break
		}
		switch script, ok := strings.CutPrefix(option, "--command="); {
		case ok:
			r.nestedScript(Word{Text: script}, s)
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
			r.Unreadable = r.Unreadable || slices.Contains(oneDashOptions, option)
		}
		for ; values > 0 && len(args) > 0; values-- {
			r.Unreadable = r.Unreadable || args[0].splits
			args = args[1:]
		}
	}
	switch {
	case fromWord && len(args) > 0:
		r.Commands[in.index].RunsInput = args[0].FromInput()
		r.nestedScript(args[0], s)
		if fromInput {
			r.scriptFromStdin(in, s)
		}
	case fromInput || len(args) == 0:
		r.scriptFromStdin(in, s)
	default:
		r.scriptFile(args[0], in, s)
	}
}

// scriptFile handles a script that is given by file name. Files are never opened, but a name such as /dev/stdin is
// handled as standard input.
func (r *reader) scriptFile(file Word, in invocation, s scope) {
	if file.Dynamic {
		r.Unreadable = true
		return
	}
	name := file.Text[strings.LastIndexByte(file.Text, '/')+1:]
	if name == "stdin" || strings.HasSuffix(file.Text, "/fd/0") {
		r.scriptFromStdin(in, s)
	} else if strings.Trim(name, "0123456789") == "" { // as in /dev/fd/3
		r.Unreadable = true
	}
}

// scriptFromStdin reads the script that a shell takes from its standard input.
func (r *reader) scriptFromStdin(in invocation, s scope) {
	if in.input == nil {
		r.Unreadable, r.Commands[in.index].RunsInput = true, true
		return
	}
	r.nestedScript(*in.input, s)
}

func (r *reader) findCommand(in invocation, s scope) {
	args := in.words[1:]
	for i := 0; i < len(args); i++ {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, args[i].Text) {
			continue
		}
		end := i + 1
		for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || args[end-1].Text != "{}") {
			end++
		}
		r.addCommand(in.with(markPlaceholders(args[i+1:end], "{}")), s)
		i = end
	}
}

// markPlaceholders sets Dynamic on each word that contains the placeholder, such as the {} that find replaces at run
// time.
func markPlaceholders(words []Word, placeholder string) []Word {
	words = slices.Clone(words)
	for i, w := range words {
		words[i].Dynamic = w.Dynamic || strings.Contains(w.Text, placeholder)
	}
	return words
}
