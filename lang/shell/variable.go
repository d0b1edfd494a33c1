package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file records the variables that a line sets.

// ScriptVariables has the ends of the names of variables whose value is read as a command.
var ScriptVariables = []string{"COMMAND", "PAGER", "EDITOR"}

func (r *reader) set(name string, value Word, s scope) {
	r.Sets = append(r.Sets, name)
	r.noteValue(value)
	r.assign(name, value.Texts(), s)
	// A program may run the command, or open the file, that a variable names.
	if slices.ContainsFunc(ScriptVariables, func(end string) bool { return strings.HasSuffix(name, end) }) {
		r.guessScripts(value.Texts(), s)
	} else if !isSentence(value.Text) {
		r.inputs = append(r.inputs, Redirect{Target: value, WorkDirs: r.dirs})
	}
}

func (r *reader) noteValue(value Word) {
	r.hasUnseenValue = r.hasUnseenValue || value.Dynamic || strings.ContainsAny(value.Text, "[*?")
}

// assignments reads the NAME=VALUE words before a command.
func (r *reader) assignments(cmd *syntax.CallExpr, from supplies, s scope) {
	if len(cmd.Args) > 0 {
		s.temporary = true
	}
	for _, a := range cmd.Assigns {
		var value Word
		if a.Value != nil {
			value = r.resolve(readWord(a.Value, s.source), from)
		}
		if a.Name != nil && (a.Name.Value != "IFS" || !s.inLoop || len(cmd.Args) == 0 || cmd.Args[0].Lit() != "read") {
			r.set(a.Name.Value, value, s)
		}
	}
}

// setFromWord reads an argument of export or env, which is NAME or NAME=VALUE.
func (r *reader) setFromWord(w Word, s scope) {
	name, _, assigns := strings.Cut(w.Lead(), "=")
	switch {
	case !syntax.ValidName(name) || w.Dynamic && !assigns || w.splits:
		r.Unsafe = true
	case assigns:
		r.set(name, w.from(len(name)+1), s)
	default:
		r.Sets = append(r.Sets, name)
	}
}

// loopVariable records the variable of a for loop, or of the read in a while loop. It counts as set only if it may mean
// something to the shell or to a program.
func (r *reader) loopVariable(name string) {
	// zsh ties these to PATH and its kin, or acts on what they contain.
	special := strings.Fields("path cdpath fpath manpath mailpath module_path prompt psvar histchars")
	if name != strings.ToLower(name) && len(name) > 1 || slices.Contains(special, name) ||
		strings.HasPrefix(name, "npm_") || strings.HasSuffix(name, "_proxy") {
		r.Sets = append(r.Sets, name)
	}
}

func (r *reader) forLoop(loop *syntax.WordIter, from supplies, s scope) {
	r.loopVariable(loop.Name.Value)
	r.hasUnseenValue = r.hasUnseenValue || len(loop.Items) == 0 // the loop is over the script's arguments
	var values []string
	for _, item := range loop.Items {
		word := r.resolve(readWord(item, s.source), from)
		r.noteValue(word)
		values = append(values, word.Fields()...)
		r.inputs = append(r.inputs, Redirect{Target: word, WorkDirs: r.dirs})
	}
	r.assign(loop.Name.Value, values, s)
}

// readCommand reads `read -r NAME…`, and reports whether it only feeds a loop.
func (r *reader) readCommand(args []Word, s scope) bool {
	if len(args) > 0 && args[0].Text == "-r" {
		args = args[1:]
	}
	for _, w := range args {
		r.Unsafe = r.Unsafe || !syntax.ValidName(w.Text)
		if !s.indirect {
			delete(r.variables, w.Text)
		}
		if s.inLoop {
			r.loopVariable(w.Text)
		} else {
			r.Sets = append(r.Sets, w.Text)
		}
	}
	r.Unsafe, r.hasUnseenValue = r.Unsafe || len(args) == 0, true
	return s.inLoop
}
