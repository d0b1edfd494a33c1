package respell

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell"
	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// arguments is a command of a known program, taken apart so that it can be put together in another way.
type arguments struct {
	known *program.Command
	path  []string
	// head has the words from the program to the last subcommand, with any options between them.
	head []string
	// items has the options and operands that follow, as far as their meaning is sure, and tail has the other words.
	items []item
	tail  []string
}

// An item is an option with its values, or an operand. Its words keep their quotes.
type item struct {
	option *program.Option // nil for an operand
	name   string
	values []string
	// joined is set if the value is in the option's word, and bundled if the option is in the word of the one before it.
	joined, bundled bool
}

func (i item) isOperand() bool { return i.option == nil }
func (i item) isLong() bool    { return strings.HasPrefix(i.name, "--") }
func (i item) isLetter() bool  { return !i.isOperand() && len(i.name) == 2 && !i.isLong() }

func argumentsOf(c command) (a arguments, ok bool) {
	if c.Known == nil || !c.sure {
		return a, false
	}
	options, taken := map[int][]shell.Option{}, map[int]bool{}
	for _, o := range c.Options {
		options[o.Index] = append(options[o.Index], o)
		for i := range 1 + wordsAfter(o) {
			taken[o.Index+i] = true
		}
	}
	for _, o := range c.Operands {
		taken[o.Index] = true
	}
	next := 1
	for i := range c.typed {
		if !taken[i] {
			next = i + 1
		}
	}
	a = arguments{known: c.Known, path: c.Path, head: c.typed[:next]}
	// The data says nothing of the arguments of a subcommand that it lacks.
	listed := c.Path[len(c.Path)-1] == c.Known.Name && !c.AnyOption
	for listed && next < len(c.typed) {
		items := []item{{name: c.typed[next]}}
		if options[next] != nil {
			items = itemsOf(options[next], c.typed[next:])
		} else if a.wantsOptionsFirst() {
			break
		}
		if items == nil {
			break
		}
		a.items = append(a.items, items...)
		next++
		if last := items[len(items)-1]; !last.joined {
			next += len(last.values)
		}
	}
	a.tail = c.typed[next:]
	return a, true
}

// wordsAfter counts the words that surely hold the option's values, apart from its own.
func wordsAfter(o shell.Option) int {
	if o.Joined || !o.Sure {
		return 0
	}
	return len(o.Values)
}

// itemsOf returns the options in the first of the words, or nil unless each is known and plainly written.
func itemsOf(options []shell.Option, typed []string) (items []item) {
	rest := typed[0]
	for i, o := range options {
		written := o.Name
		if i > 0 {
			written = o.Name[1:]
		}
		var found bool
		rest, found = strings.CutPrefix(rest, written)
		if !found || !o.Sure || o.Known == nil || !slices.Contains(o.Known.Names, o.Name) || len(o.Known.Values) > 1 ||
			slices.Contains(o.Known.Values, program.Argv) {
			return nil
		}
		it := item{option: o.Known, name: o.Name, values: typed[1 : 1+wordsAfter(o)], joined: o.Joined, bundled: i > 0}
		if o.Joined {
			value, hasEquals := strings.CutPrefix(rest, "=")
			if hasEquals == it.isLetter() || value == "" || value[0] == '~' || len(o.Known.Values) == 0 {
				return nil
			}
			it.values, rest = []string{value}, ""
		}
		if len(it.values) < len(o.Known.Values) && !o.Known.Optional {
			return nil
		}
		items = append(items, it)
	}
	if rest != "" {
		return nil
	}
	return items
}

func (a arguments) words() []string {
	words := slices.Clone(a.head)
	for _, it := range a.items {
		if it.bundled {
			words[len(words)-1] += it.name[1:]
		} else {
			words = append(words, it.name)
		}
		switch {
		case !it.joined:
			words = append(words, it.values...)
		case it.isLetter():
			words[len(words)-1] += it.values[0]
		default:
			words[len(words)-1] += "=" + it.values[0]
		}
	}
	return append(words, a.tail...)
}

// The data on programs is written for restrictions, and so allows spellings that a real program refuses. An evasion must
// be one that works, so these lists take such spellings out again. Each entry is a program, or one of its subcommands.
var (
	needOptionsFirst = []string{
		"git bisect", "git config", "git filter-branch", "git grep", "git submodule", "cd", "pushd", "less", "tar",
		"gsutil", "launchctl", "security", "tmux", "scp", "sftp", "ssh-add", "ssh-keygen",
		"bun", "cargo run", "pnpm run", "yarn",
	}
	// Subcommands of git that parse their own options have the syntax `exact`, or are scripts.
	refuseJoining      = []string{"git bisect", "git filter-branch", "git submodule", "echo"}
	refuseEquals       = []string{"curl", "jq", "sh"}
	refuseAbbreviation = []string{
		"apk", "brew", "bundle", "conda", "curl", "dnf", "gsutil", "launchctl", "pipx", "security", "tox",
		"git bisect", "git filter-branch", "git submodule",
	}
)

func (a arguments) isAmong(commands []string) bool {
	return slices.Contains(commands, a.path[0]) || len(a.path) > 1 && slices.Contains(commands, a.path[0]+" "+a.path[1])
}

func (a arguments) isExactGit() bool { return a.path[0] == "git" && a.known.Syntax == program.Exact }

func (a arguments) wantsOptionsFirst() bool {
	roles := a.known.Operands.Roles
	return a.known.OptionsFirst || a.known.Syntax == program.Words || len(a.known.Commands) > 0 ||
		slices.Contains(roles, program.Argv) || slices.Contains(roles, program.Script) ||
		a.isExactGit() || a.isAmong(needOptionsFirst)
}

func (a arguments) joinsLetters() bool {
	return a.known.Syntax != program.Words && !a.isExactGit() && !a.isAmong(refuseJoining)
}
