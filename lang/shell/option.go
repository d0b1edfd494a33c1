package shell

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// option reads a word that starts with a dash. If the word may be the value of the option before it, it cannot be
// relied on to take a value itself, since that would hide the next word.
func (a *argReader) option(word Word, maybeValue bool) {
	lead, index := word.Lead(), a.next-1
	name, _, joined := strings.Cut(lead, "=")
	long := strings.HasPrefix(lead, "--") || a.syntax() == program.Words
	switch known := a.lookup(name); {
	case !word.Dynamic && strings.Trim(name[1:], "0123456789") == "" && a.lookup("-NUMBER") != nil:
		a.addOption(Option{Name: name, Known: a.lookup("-NUMBER"), Sure: true, Index: index})
	case word.Dynamic && long && !joined:
		a.runTimeOption()
	case long || known != nil && len(name) > 2:
		o := Option{Name: name, Known: known, Sure: known != nil && !maybeValue, Index: index}
		if joined {
			o.Values, o.Joined = []Word{word.from(len(name) + 1)}, true
		}
		if known == nil && a.syntax() == program.GNU && a.Known != nil && !a.foreign {
			a.abbreviation(o)
		}
		a.addOption(o)
	default:
		a.shortOptions(word, maybeValue)
	}
	if word.splits {
		a.spill(word)
	}
}

// abbreviation records each option whose name starts like that of o. A program refuses a name that fits several, but it
// may be of a version that lacks a few of them.
func (a *argReader) abbreviation(o Option) {
	const maxCandidates = 4
	if candidates := a.Known.OptionsStartingWith(o.Name); len(candidates) <= maxCandidates {
		for _, o.Known = range candidates {
			a.addOption(o)
		}
	}
}

func (a *argReader) lookup(name string) *program.Option {
	switch {
	case a.Known == nil || a.foreign:
		return nil
	case a.unlisted:
		return a.Known.GlobalOption(name)
	}
	return a.Known.Option(name)
}

// shortOptions reads a word such as -rf or -n5.
func (a *argReader) shortOptions(word Word, maybeValue bool) {
	lead, index, sure := word.Lead(), a.next-1, !maybeValue
	var seen [256]bool
	for i := 1; i < len(lead); i++ {
		last := i+1 == len(word.Text)
		if seen[lead[i]] && !last {
			continue
		}
		seen[lead[i]] = true
		name := "-" + lead[i:i+1]
		known := a.lookup(name)
		// An unknown letter may have the rest of the word as its value, so no later letter is sure to be an option.
		sure = sure && known != nil
		o := Option{Name: name, Known: known, Sure: sure, Index: index}
		takesValue := known == nil || len(known.Values) > 0
		if takesValue && !last {
			value := word.from(i + 1)
			if strings.HasPrefix(value.Text, "=") && (known == nil || a.syntax() == program.Exact) {
				value = value.from(1)
			}
			o.Values, o.Joined = []Word{value}, true
		}
		a.addOption(o)
		if takesValue && sure {
			// If the run-time value is empty, the option takes the next word.
			a.maybeValue = a.maybeValue || word.Dynamic && i+1 == len(lead)
			return
		}
	}
	if word.Dynamic {
		a.runTimeOption()
	}
	// Some programs have long options with one dash.
	if name, _, joined := strings.Cut(lead, "="); !sure && len(name) > 2 {
		o := Option{Name: name, Index: index}
		if joined {
			o.Values, o.Joined = []Word{word.from(len(name) + 1)}, true
		}
		a.addOption(o)
	}
}

// bundledOptions reads the czf of `tar czf out.tgz`, in which each letter that takes a value takes the next word.
func (a *argReader) bundledOptions(word Word) {
	const maxLetters = 64
	if len(word.Text) > maxLetters {
		a.runTimeOption()
		return
	}
	sure := true
	for _, letter := range word.Text {
		name := "-" + string(letter)
		sure = sure && a.lookup(name) != nil
		a.addOption(Option{Name: name, Known: a.lookup(name), Sure: sure, Index: 1})
	}
}

// addOption records an option, with the values that it takes from the following words.
func (a *argReader) addOption(o Option) {
	missing := 1 - len(o.Values)
	if o.Known != nil {
		missing = len(o.Known.Values) - len(o.Values)
	}
	switch {
	case missing <= 0 || a.next == len(a.words) || o.Known != nil && o.Known.Optional:
	case !o.Sure:
		o.Values, a.maybeValue = append(o.Values, a.words[a.next]), true
	default:
		for ; missing > 0 && a.next < len(a.words); missing-- {
			value := a.words[a.next]
			o.Values = append(o.Values, value)
			a.next++
			if value.splits {
				a.spill(value)
			}
		}
	}
	a.foreign = a.foreign || o.Sure && o.Known != nil && slices.Contains(o.Known.Values, program.Argv)
	a.Options = append(a.Options, o)
}
