// Package floating reads a server's command, to find out whether it starts whichever release is the newest. Start at
// [Find].
package floating

import (
	"path"
	"slices"
	"strings"
)

// A Package is what a command fetches by a name that can move to another release.
type Package struct {
	Given   string // as the command writes it
	Example string // how to write an exact release
}

// Find returns the package or image that a command runs without an exact version or a digest, if there is one.
func Find(command []string) (Package, bool) {
	const maxWrappers = 8
	return find(command, maxWrappers)
}

func find(command []string, depth int) (Package, bool) {
	if len(command) == 0 || depth == 0 {
		return Package{}, false
	}
	program, args := programName(command[0]), command[1:]
	for _, r := range runners() {
		if rest, ok := r.cut(program, args); ok {
			return r.find(rest)
		}
	}
	for _, inner := range wrapped(program, args) {
		if p, ok := find(inner, depth-1); ok {
			return p, true
		}
	}
	return Package{}, false
}

func programName(word string) string {
	name := path.Base(strings.ToLower(strings.ReplaceAll(word, `\`, "/")))
	if slices.Contains([]string{".exe", ".cmd", ".bat", ".ps1"}, path.Ext(name)) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// wrapped returns the commands that a shell or a wrapper may run.
func wrapped(program string, args []string) (commands [][]string) {
	switch program {
	case "cmd", "powershell", "pwsh", "sh", "bash", "zsh", "dash", "fish":
		i := slices.IndexFunc(args, func(arg string) bool {
			arg = strings.ToLower(arg)
			return arg == "/c" || arg == "/k" || arg == "-command" || len(arg) <= 4 && arg != "" && arg[0] == '-' &&
				strings.HasSuffix(arg, "c")
		})
		if i < 0 {
			return nil
		}
		if len(args) > i+2 && !strings.Contains(args[i+1], " ") {
			commands = append(commands, args[i+1:])
		}
		line := strings.NewReplacer(`"`, "", `'`, "").Replace(strings.Join(args[i+1:], " "))
		for part := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
			commands = append(commands, append([]string{"env"}, strings.Fields(part)...))
		}
	case "env", "exec", "sudo", "wsl", "nice", "nohup", "cross-env":
		withValue := []string{"-u", "--user", "-d", "--distribution", "--cd", "-C", "-n"}
		for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
			if slices.Contains(withValue, args[0]) && len(args) > 1 {
				args = args[1:]
			}
			args = args[1:]
		}
		commands = append(commands, args)
	default: // as in `op run -- npx …`
		if i := slices.Index(args, "--"); i >= 0 {
			commands = append(commands, args[i+1:])
		}
	}
	return commands
}

// A runner fetches a package and runs it.
type runner struct {
	commands []string // each a program, and perhaps its subcommands
	// takesValue reports whether an option takes the next word.
	takesValue func(option string) bool
	names      []string // the options that name the package, in place of the first operand
	fixes      []string // the options, perhaps with =value, after which nothing new is fetched
	// example returns how to write an exact release, or "" if the text names one already, or a local file.
	example func(text string) string
}

// cut returns the arguments after the runner's subcommands, if the command is one of the runner's.
func (r runner) cut(program string, args []string) ([]string, bool) {
	for _, command := range r.commands {
		words := strings.Fields(command)
		if words[0] != program {
			continue
		}
		rest := args
		for len(words) > 1 && len(rest) > 0 && strings.HasPrefix(rest[0], "-") {
			if r.takesValue(rest[0]) && !strings.Contains(rest[0], "=") && len(rest) > 1 {
				rest = rest[1:]
			}
			rest = rest[1:]
		}
		if n := len(words) - 1; len(rest) >= n && slices.Equal(rest[:n], words[1:]) {
			return slices.Concat(args[:len(args)-len(rest)], rest[n:]), true
		}
	}
	return nil, false
}

func (r runner) find(args []string) (Package, bool) {
	var packages []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if option == "--" {
			break
		}
		if !joined && len(args) > 0 && (r.takesValue(option) || slices.Contains(r.names, option)) {
			value, args = args[0], args[1:]
		}
		if slices.Contains(r.fixes, option) || slices.Contains(r.fixes, option+"="+value) {
			return Package{}, false
		}
		if slices.Contains(r.names, option) {
			packages = append(packages, value)
		}
	}
	if packages == nil && len(args) > 0 {
		packages = args[:1]
	}
	for _, text := range packages {
		// A variable may well hold an exact version.
		if text == "" || strings.Contains(text, "$") || strings.Count(text, "%") > 1 {
			continue
		}
		if example := r.example(text); example != "" {
			return Package{Given: text, Example: example}, true
		}
	}
	return Package{}, false
}
