package shell

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// Use is an operand or an option's value, with what the program may do with it.
type Use struct {
	Word
	Role program.Role
	// Index is the place in the command of the word that has it.
	Index int
}

// Uses returns the role of each operand and value. A word whose place is uncertain is there once for each role.
func (r *Reading) Uses() (uses []Use) {
	for _, o := range r.Options {
		for i, value := range o.Values {
			index := o.Index + i
			if !o.Joined {
				index++
			}
			// The word after an unknown option is dealt with as an operand, or is an option itself.
			if o.Known != nil || o.Joined {
				uses = append(uses, Use{value, o.role(i), index})
			}
		}
	}
	uses = append(uses, r.operandUses(r.Operands)...)
	sure := slices.DeleteFunc(slices.Clone(r.Operands), func(o Operand) bool { return o.MaybeValue })
	if r.Known != nil && len(sure) < len(r.Operands) {
		uses = append(uses, r.operandUses(sure)...)
	}
	for _, o := range r.Options {
		if o.Known == nil && !o.Joined && len(o.Values) > 0 && !strings.HasPrefix(o.Values[0].Text, "-") {
			uses = append(uses, Use{o.Values[0], o.role(0), o.Index + 1})
		}
	}
	for i, u := range uses {
		if u.Role == program.Unknown && r.Known != nil && r.Known.ReadOnly == program.Always && !r.unlisted {
			uses[i].Role = program.Read
		}
	}
	return uses
}

// In a program that the data does not describe, these options take text, and these a command or code.
var (
	textOptions = strings.Fields(
		"--message --title --body --description --summary --subject --comment --note --notes --reason --exclude --exclude-dir")
	codeOptions = strings.Fields("-a -c -e -x --args --cmd --command --eval --exec --run --script")
)

func (o Option) role(value int) program.Role {
	switch {
	case o.Known != nil && value < len(o.Known.Values):
		return o.Known.Values[value]
	case slices.Contains(textOptions, o.Name), o.Name == "-m" && isSentence(o.Values[value].Text):
		return program.Text
	case slices.Contains(codeOptions, o.Name) && isSentence(o.Values[value].Text):
		return program.Script
	}
	return program.Unknown
}

// isSentence reports whether text has several words, and does not start like a path.
func isSentence(text string) bool {
	return strings.ContainsAny(text, " \n") && strings.IndexAny(text, "/~.") != 0
}

// OperandRoles returns the roles that the command's operands have with its options.
func (r *Reading) OperandRoles() program.Operands {
	if r.Known == nil || r.unlisted {
		return program.Operands{}
	}
	roles := r.Known.Operands
	for _, o := range r.Options {
		if o.Known != nil && len(o.Known.Operands.Roles) > 0 {
			roles = o.Known.Operands
		}
	}
	return roles
}

func (r *Reading) operandUses(operands []Operand) (uses []Use) {
	roles := r.OperandRoles()
	writes := slices.ContainsFunc(r.Options, func(o Option) bool { return o.Known != nil && o.Known.Writes })
	shifted := false
	for i, o := range operands {
		role := roles.Role(i, len(operands))
		// A word that may become several, or none, moves the later ones to other places.
		shifted = shifted || o.splits
		if last := roles.Role(len(operands), len(operands)+1); shifted && role != last && role != program.Argv {
			uses = append(uses, Use{o.Word, last, o.Index})
		}
		if writes && (role == program.Read || role == program.Glob) {
			uses = append(uses, Use{o.Word, program.Write, o.Index})
		}
		if r.Known != nil || !o.MaybeValue || r.AnyOption {
			uses = append(uses, Use{o.Word, role, o.Index})
		}
	}
	return uses
}

// OnlyReads reports whether the command is in the set @read-only, if its program is the one that its name says.
func (r *Reading) OnlyReads() bool {
	if r.Known == nil || r.Known.ReadOnly == "" || r.unlisted || r.OpenFrom > 0 {
		return false
	}
	always := r.Known.ReadOnly == program.Always
	for _, o := range r.Options {
		own := o.Index > r.subcommandAt
		switch {
		case own && (always || o.Name == "--"):
		case !o.Sure, o.Known == nil, o.Known.Writes, o.Known.Runs, !own && !o.Known.Harmless:
			return false
		case own && r.Known.Reparses && !o.Joined && slices.ContainsFunc(o.Values, mayBeOption):
			return false
		case len(o.Known.Operands.Roles) > 0 && len(r.Operands) > 0 && r.Operands[0].Index < o.Index:
			return false // BSD's sed takes its first operand for the script, even if -e follows
		}
	}
	return always ||
		!r.AnyOption && !slices.ContainsFunc(r.Uses(), func(u Use) bool { return !u.onlyReads() })
}

func mayBeOption(w Word) bool { return strings.HasPrefix(w.Lead(), "-") || w.Dynamic && w.Lead() == "" }

// MayOnlyRead is like [Reading.OnlyReads], but takes a run-time word to be harmless.
func (r *Reading) MayOnlyRead() bool {
	return r.OnlyReads() || r.Known != nil && (r.OpenFrom > 0 || r.AnyOption && r.Known.ReadOnly != "")
}

func (u Use) onlyReads() bool {
	switch u.Role {
	case program.Text, program.Glob, program.Dir, program.Key, program.Resource:
		return true
	case program.Read: // gawk opens a connection for a name under /inet
		return !strings.HasPrefix(u.Text, "/inet") && (u.Lead() == "" || !u.Dynamic || !strings.HasPrefix("/inet", u.Lead()))
	case program.Sed:
		return !u.Dynamic && readSed(u.Text).onlyReads
	case program.Awk:
		return !u.Dynamic && awkOnlyReads(u.Text)
	}
	return false
}
