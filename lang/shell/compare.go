package shell

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// This file compares operands of `runs`, for the prover. A command "surely matches" a pattern if [Command.StartsWith] says
// so, and "may match" it if that or [Reading.MayInclude] does. Each function returns false if it cannot tell.

// Pattern is an operand of `runs`. Goroutines may not share it.
type Pattern struct {
	Command
	IgnoreCase bool
	readings   []Reading
}

func (p *Pattern) allReadings() []Reading {
	if p.readings == nil {
		p.readings = p.ReadingsToMatch(p.IgnoreCase)
	}
	return p.readings
}

// fixed returns the pattern's reading if every command that surely matches has its Path, or else nil. With orLonger, the
// command may have a further subcommand.
func (p *Pattern) fixed(orLonger bool) *Reading {
	all := p.allReadings()
	if r := &all[0]; len(all) == 1 && r.OpenFrom == 0 && (!r.expectsSubcommand() || orLonger && !r.hasAliasBelow()) {
		return r
	}
	return nil
}

// hasAliasBelow reports whether a further subcommand may be another name for a command elsewhere.
func (r *Reading) hasAliasBelow() bool {
	return r.expectsSubcommand() && r.Known.Any(func(c *program.Command) bool { return len(c.SameAs) > 0 })
}

func (p *Pattern) family() string { return program.Family(p.Program()) }

// commonWords returns how many words the patterns have in common at their start.
func (p *Pattern) commonWords(q *Pattern, ignoreCase bool) (n int) {
	for n < min(len(p.Words), len(q.Words)) && sameText(p.Words[n].Text, q.Words[n].Text, ignoreCase) {
		n++
	}
	return n
}

// SurelyWithin reports whether every command that surely matches p also surely matches q.
func (p *Pattern) SurelyWithin(q *Pattern) bool {
	if p.IgnoreCase && !q.IgnoreCase {
		return false
	}
	if p.commonWords(q, false) == len(q.Words) {
		return true
	}
	ok, dirs := p.StartsWith(q.Command, false)
	return ok && dirs == nil && !q.IgnoreCase && p.fixed(false) != nil
}

// MayWithin reports whether every command that may match p also may match q.
func (p *Pattern) MayWithin(q *Pattern) bool {
	common := p.commonWords(q, false)
	switch {
	case p.IgnoreCase && !q.IgnoreCase || p.family() != q.family():
		return false
	case common == len(p.Words) && common == len(q.Words):
		return true
	}
	for _, narrow := range p.allReadings() {
		isCovered := slices.ContainsFunc(q.allReadings(), func(wide Reading) bool {
			// A command that only starts with p's words must be one that q finds too.
			keepsStart := common == len(q.Words) || len(wide.Path) == 1 || !narrow.hasAliasBelow()
			return keepsStart && wide.OpenFrom == 0 && narrow.demandsAllOf(&wide, common)
		})
		if !isCovered {
			return false
		}
	}
	return true
}

// demandsAllOf reports whether a command that may include r may include the other reading too. Their patterns start with
// that many common words.
func (r *Reading) demandsAllOf(other *Reading, common int) bool {
	if len(r.Path) < len(other.Path) || !slices.Equal(r.Path[:len(other.Path)], other.Path) {
		return false
	}
	ours, theirs := r.allOptions(), other.allOptions()
	for _, o := range theirs {
		if !demandsOption(ours, o, other.Known) && !demandsWord(ours, wordOf(theirs, o)) {
			return false
		}
	}
	operands, wanted := r.plainOperands(), other.plainOperands()
	for _, want := range wanted {
		i := slices.IndexFunc(operands, func(o plainOperand) bool {
			// These depend on the words before them.
			placed := o.MaybeValue || want.MaybeValue || other.Known == nil && want.Index == 1
			sameName := o.Text == want.Text || want.names != nil
			return sameName && slices.Equal(o.names, want.names) && (!placed || o.Index == want.Index && o.Index < common)
		})
		if i < 0 {
			return false
		}
		operands = operands[i+1:]
	}
	return len(wanted) == 0 || len(r.Path) == len(other.Path)
}

// wordOf returns the options that come from the same word as o.
func wordOf(options []Option, o Option) []Option {
	return slices.DeleteFunc(slices.Clone(options), func(other Option) bool { return other.Index != o.Index })
}

// demandsWord reports whether one of a pattern's words has exactly the given options.
func demandsWord(options, word []Option) bool {
	same := func(a, b Option) bool {
		return a.Name == b.Name && a.Known == b.Known && a.Sure == b.Sure &&
			slices.Equal(a.demandedValues(), b.demandedValues())
	}
	return slices.ContainsFunc(options, func(o Option) bool { return slices.EqualFunc(wordOf(options, o), word, same) })
}

// demandsOption reports whether a command that has a pattern's options has the wanted one too.
func demandsOption(options []Option, want Option, command *program.Command) bool {
	demands := func(want Option) bool {
		return slices.ContainsFunc(options, func(o Option) bool {
			values, wanted := o.demandedValues(), want.demandedValues()
			return (o.Sure || len(wordOf(options, o)) == 1) && o.includes(want) &&
				len(wanted) <= len(values) && slices.Equal(values[:len(wanted)], wanted)
		})
	}
	return demands(want) || want.hasParts() && !slices.ContainsFunc(want.Known.Implies, func(name string) bool {
		return !demands(Option{Name: name, Known: command.Option(name)})
	})
}

// includes reports whether each spelling of o is one of the other option.
func (o Option) includes(other Option) bool {
	switch {
	case o.Known == other.Known:
		return o.Name == other.Name || o.Known != nil && o.Known.Names[0] != "-NUMBER"
	case o.Known == nil || other.Known == nil:
		return false
	}
	return !slices.ContainsFunc(slices.Concat(o.Known.Names, o.Known.ImpliedBy), func(name string) bool {
		return !slices.Contains(other.Known.ImpliedBy, name)
	})
}

// Excludes reports whether a command that surely matches p cannot surely match q, and whether it cannot match q at all.
func (p *Pattern) Excludes(q *Pattern) (surely, atAll bool) {
	if p.family() != q.family() {
		isWide := func(r rune) bool { return r > unicode.MaxASCII } // some such letters fold to ASCII
		differ := !p.IgnoreCase && !q.IgnoreCase || !strings.ContainsFunc(p.Words[0].Text+q.Words[0].Text, isWide)
		return differ, differ
	}
	// After an option, the same word of a command may stand at different places in the two patterns.
	n := p.commonWords(q, p.IgnoreCase || q.IgnoreCase)
	isOption := func(w Word) bool { return strings.HasPrefix(w.Text, "-") }
	surely = n < min(len(p.Words), len(q.Words)) && !slices.ContainsFunc(p.Words[:n+1], isOption) && !isOption(q.Words[n])
	r := p.fixed(true)
	if !surely || r == nil || q.IgnoreCase {
		return surely, false
	}
	return true, !slices.ContainsFunc(q.allReadings(), func(want Reading) bool {
		if r.Known == nil {
			return n != 1 || !isName(q.Words[1].Text) || mayBeSame(p.Words[1], q.Words[1].Text)
		}
		common := min(len(r.Path), len(want.Path))
		return slices.Equal(r.Path[:common], want.Path[:common])
	})
}

// WithinReadOnly is like [Pattern.SurelyWithin] and [Pattern.MayWithin], for the set @read-only.
func (p *Pattern) WithinReadOnly() (surely, may bool) {
	r := &p.allReadings()[0]
	if r.Known == nil || r.Known.ReadOnly != program.Always || len(r.Known.Commands) > 0 {
		return false, false
	}
	onlyReads, dirs := p.OnlyReads()
	return onlyReads && dirs == nil && !p.IgnoreCase, len(r.Path) == 1
}

// NeverOnlyReads reports whether no command that may match p is surely in the set @read-only.
func (p *Pattern) NeverOnlyReads() bool {
	return !slices.ContainsFunc(p.allReadings(), func(r Reading) bool {
		switch {
		case r.Known == nil || r.unlisted:
			return false
		case r.hasAliasBelow():
			return true
		}
		return r.Known.Any(func(c *program.Command) bool {
			return c.ReadOnly == program.Always || c.ReadOnly == program.Listed && !r.demandsWriting(c)
		})
	})
}

// demandsWriting reports whether the pattern has an option that the command can only be given by one that writes or runs
// something.
func (r *Reading) demandsWriting(c *program.Command) bool {
	var harmless []Option
	for ; c != nil; c = c.Parent {
		for _, o := range slices.Concat(c.Options, c.Global) {
			if !o.Writes && !o.Runs {
				harmless = append(harmless, Option{Name: o.Names[0], Known: o})
			}
		}
	}
	return slices.ContainsFunc(r.Options, func(want Option) bool {
		bare := Option{Name: want.Name, Known: want.Known}
		return want.Sure && want.Known != nil && !r.hasOption(harmless, bare, r) && want.Known.Names[0] != "-NUMBER"
	})
}

// MayBeIncidental reports whether a command that may match p can be [Command.Incidental].
func (p *Pattern) MayBeIncidental() bool {
	return slices.ContainsFunc(incidentalPrograms, func(name string) bool { return program.Family(name) == p.family() })
}

// MayRunIndirectly reports whether a command that surely matches p can bring a [Command.Indirect] one into its line.
func (p *Pattern) MayRunIndirectly() bool {
	name := p.Program()
	if w, isWrapper := wrappers[name]; isWrapper {
		return w.scriptOptions != "" || w.joinsWords || w.opensShell || w == env || name == "sudo" || name == "doas"
	}
	if slices.Contains(shells, name) || slices.Contains([]string{"eval", "trap", "source", "."}, name) {
		return true
	}
	known := program.Lookup(name)
	if r := p.fixed(true); r != nil && !slices.ContainsFunc(r.Options, func(o Option) bool { return o.Known.Delegates() }) {
		known = r.Known
	}
	for c := known; c != nil; c = c.Parent {
		if slices.ContainsFunc(c.Global, (*program.Option).Delegates) {
			return true
		}
	}
	return known != nil && (known.Delegates() || known.Any(func(c *program.Command) bool { return len(c.SameAs) > 0 }))
}
