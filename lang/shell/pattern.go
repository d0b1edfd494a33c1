package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// This file says whether a command may be one that an operand of `runs` describes, which is enough for a restriction.

// ReadingsToMatch returns the command's readings and, with ignoreCase, those of its words in lower case too.
func (c Command) ReadingsToMatch(ignoreCase bool) []Reading {
	if ignoreCase {
		return append(c.Readings(), c.inLowerCase().Readings()...)
	}
	return c.Readings()
}

func (c Command) inLowerCase() Command {
	c.Words = slices.Clone(c.Words)
	for i, w := range c.Words {
		w.Text, w.gaps = strings.ToLower(w.Text), slices.Clone(w.gaps)
		for j, gap := range w.gaps {
			w.gaps[j] = strings.ToLower(gap)
		}
		c.Words[i] = w
	}
	return c
}

// MayInclude reports whether the command may have the subcommand, the options and the operands of want, wherever they
// stand and however they are spelt.
func (r *Reading) MayInclude(want *Reading) bool {
	if r.OpenFrom > 0 {
		common := min(r.OpenFrom, len(want.Path))
		return slices.Equal(r.Path[:common], want.Path[:common])
	}
	if len(r.Path) < len(want.Path) || !slices.Equal(r.Path[:len(want.Path)], want.Path) {
		return false
	}
	given, wanted := r.allOptions(), want.allOptions()
	for i, o := range wanted {
		if !r.AnyOption && !r.hasOption(given, o, want) && !r.hasWholeWord(given, wanted, i) {
			return false
		}
	}
	return r.hasOperands(want)
}

// allOptions adds the options that a refspec stands for.
func (r *Reading) allOptions() []Option {
	options, roles := slices.Clip(r.Options), r.OperandRoles()
	for i, o := range r.Operands {
		if roles.Role(i, len(r.Operands)) != program.Refspec && (i > 0 || !slices.Contains(roles.Roles, program.Refspec)) {
			continue
		}
		if strings.HasPrefix(o.Text, "+") {
			options = append(options, Option{Name: "--force", Known: r.Known.Option("--force"), Sure: true})
		}
		if rest := strings.TrimPrefix(o.Text, "+"); strings.HasPrefix(rest, ":") && rest != ":" {
			options = append(options, Option{Name: "--delete", Known: r.Known.Option("--delete"), Sure: true})
		}
	}
	return options
}

// hasOption reports whether some option may be the wanted one, or several together amount to it.
func (r *Reading) hasOption(given []Option, o Option, want *Reading) bool {
	if slices.ContainsFunc(given, func(g Option) bool { return r.mayBeOption(g, o) && g.mayHaveValues(o) }) {
		return true
	}
	if !o.hasParts() {
		return false
	}
	return !slices.ContainsFunc(o.Known.Implies, func(name string) bool {
		part := Option{Name: name, Known: want.Known.Option(name)}
		return !slices.ContainsFunc(given, func(g Option) bool { return r.mayBeOption(g, part) })
	})
}

// hasParts reports whether the options that o includes amount to it, as --delete and --force do to -D.
func (o Option) hasParts() bool {
	return o.Known != nil && len(o.Known.Implies) > 1 && len(o.Known.Values) == 0
}

// hasWholeWord is for a wanted option that comes from a word with several readings: -force may be five letters or one
// name, and --forc any option that starts so. It reports whether the word is there in another reading.
func (r *Reading) hasWholeWord(given, wanted []Option, i int) bool {
	o := wanted[i]
	if o.Sure {
		return false
	}
	if o.Name[1] != '-' && len(o.Name) > 2 && i > 0 && wanted[i-1].Index == o.Index {
		return true // its letters are tested one by one
	}
	return slices.ContainsFunc(wanted, func(other Option) bool {
		return other.Index == o.Index && len(other.Name) > 2 &&
			slices.ContainsFunc(given, func(g Option) bool { return r.mayBeOption(g, other) && g.mayHaveValues(other) })
	})
}

func (r *Reading) mayBeOption(given, want Option) bool {
	if given.Known != nil && want.Known != nil {
		// One letter means different things at different levels, as -c does for git and for git commit.
		hasLongName := func(name string) bool { return len(name) > 2 && slices.Contains(given.Known.Names, name) }
		implies := func(name string) bool { return slices.Contains(given.Known.Implies, name) }
		return given.Known == want.Known || slices.ContainsFunc(want.Known.Names, implies) ||
			slices.ContainsFunc(want.Known.Names, hasLongName) || slices.ContainsFunc(want.Known.ImpliedBy, hasLongName)
	}
	if given.Known != nil {
		return slices.Contains(given.Known.Names, want.Name) || given.Name == want.Name
	}
	names := []string{want.Name}
	if want.Known != nil {
		names = append(slices.Clip(want.Known.Names), want.Known.ImpliedBy...)
	}
	abbreviates := len(given.Name) > 2 && given.Name[1] == '-' &&
		(r.Known == nil || r.Known.Syntax == program.GNU || r.Known.OptionsFirst)
	return slices.ContainsFunc(names, func(name string) bool {
		return name == given.Name || abbreviates && strings.HasPrefix(name, given.Name) ||
			len(name) > 2 && strings.TrimLeft(name, "-") == strings.TrimLeft(given.Name, "-")
	})
}

// mayHaveValues reports whether the option may have the values that want surely has.
func (o Option) mayHaveValues(want Option) bool {
	if want.Known != nil && want.Known.Names[0] == "-NUMBER" {
		return o.Name == want.Name
	}
	for i, value := range want.demandedValues() {
		if i >= len(o.Values) || !mayBeSame(o.Values[i], value) {
			return false
		}
	}
	return true
}

// demandedValues returns the values that a pattern's option surely has.
func (o Option) demandedValues() (texts []string) {
	if o.Sure || o.Joined && len(o.Name) > 2 {
		for _, value := range o.Values {
			texts = append(texts, value.Text)
		}
	}
	return texts
}

func mayBeSame(w Word, text string) bool {
	return w.MayBe(text) || w.Text != "" && text != "" && path.Clean(w.Text) == path.Clean(text)
}

// hasOperands reports whether the wanted operands are there, in order.
func (r *Reading) hasOperands(want *Reading) bool {
	given, i := r.plainOperands(), 0
	for n, o := range want.plainOperands() {
		if o.MaybeValue && r.hasValue(want, o) {
			continue
		}
		// For an unknown program, a plain word at the start is taken to be its subcommand.
		first := n == 0 && want.Known == nil && o.Index == 1 && isName(o.Text)
		for ; i < len(given) && !given[i].mayBe(o); i++ {
			if first && !given[i].MaybeValue && !given[i].splits {
				return false
			}
		}
		if i == len(given) {
			return false
		}
		if !given[i].splits && !given[i].several {
			i++
		}
	}
	return true
}

// hasValue reports whether a wanted operand is there as the value of the option that it follows.
func (r *Reading) hasValue(want *Reading, value plainOperand) bool {
	return slices.ContainsFunc(want.Options, func(o Option) bool {
		return o.Index == value.Index-1 && slices.ContainsFunc(r.Options, func(g Option) bool {
			return r.mayBeOption(g, o) && len(g.Values) > 0 && mayBeSame(g.Values[0], value.Text)
		})
	})
}

func isName(text string) bool {
	return text != "" && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z' && !strings.ContainsAny(text, "/.= ")
}
