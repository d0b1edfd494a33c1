package shell

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// This file says whether a command is surely one that an operand of `runs` describes, as a permission needs.

// StartsWith reports whether the command surely starts with the words of prefix, apart from harmless options before a
// subcommand. If one of those changes the directory, dirs has each directory that it may lead to.
func (c Command) StartsWith(prefix Command, ignoreCase bool) (ok bool, dirs Dirs) {
	var reading Reading
	var skippable []Option
	i := 0
	for _, want := range prefix.Words {
		for i < len(c.Words) && (c.Words[i].Dynamic || !sameText(c.Words[i].Text, want.Text, ignoreCase)) {
			if i == 0 || !strings.HasPrefix(c.Words[i].Text, "-") {
				return false, nil
			}
			if skippable == nil {
				reading = c.Readings()[0]
				skippable = reading.harmlessOptions()
			}
			i = skipOption(skippable, i)
			if i < 0 {
				return false, nil
			}
		}
		if i == len(c.Words) {
			return false, nil
		}
		i++
	}
	return true, reading.optionDirs(c.WorkDirs)
}

func sameText(a, b string, ignoreCase bool) bool {
	return a == b || ignoreCase && strings.EqualFold(a, b)
}

// harmlessOptions returns the options before the subcommand, up to the first word that has any other.
func (r *Reading) harmlessOptions() []Option {
	for i, o := range r.Options {
		// A value that splits, or a joined one that may be empty, moves the words after it.
		moves := func(w Word) bool { return w.splits || w.Dynamic && o.Joined && w.Lead() == "" }
		if o.Index > r.subcommandAt || !o.Sure || o.Known == nil || !o.Known.Harmless || r.OpenFrom > 0 ||
			slices.ContainsFunc(o.Values, moves) {
			return slices.DeleteFunc(slices.Clone(r.Options[:i]), func(earlier Option) bool { return earlier.Index == o.Index })
		}
	}
	return r.Options
}

// skipOption returns the place of the word after the option at index, or -1 if no option is there.
func skipOption(options []Option, index int) int {
	end, _ := slices.BinarySearchFunc(options, index+1, func(o Option, index int) int { return o.Index - index })
	if end == 0 || options[end-1].Index != index {
		return -1
	}
	last := options[end-1]
	if last.Joined {
		return index + len(last.Values)
	}
	return index + 1 + len(last.Values)
}

// optionDirs returns the directories to which options such as git's -C lead, or nil if there is none before the
// subcommand.
func (r *Reading) optionDirs(start Dirs) (dirs Dirs) {
	for _, o := range r.Options {
		if o.Index < r.subcommandAt && o.Known != nil && len(o.Values) == 1 && o.role(0) == program.Dir {
			dirs = start.after(o.Values[0])
			start = dirs
		}
	}
	return dirs
}

// OnlyReads reports whether the command is surely in the set @read-only. dirs is as for [Command.StartsWith].
func (c Command) OnlyReads() (ok bool, dirs Dirs) {
	if !program.Has(c.Words[0].Text) {
		return false, nil
	}
	readings := c.Readings()
	return len(readings) == 1 && readings[0].OnlyReads(), readings[0].optionDirs(c.WorkDirs)
}
