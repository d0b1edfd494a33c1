package detect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/shell"
)

// scanShell checks text as a shell command line. Quoting can disguise a command in endless ways, so there is no trigger
// to search for, and the text is always parsed. A finding spans the whole text.
func (s *scanner) scanShell(text string) {
	if new(shellCheck).isDestructiveText(text, 0) {
		s.add(DestructiveShell, 0, len(text))
	}
}

// scanArgv checks a JSON array as the words of one command, and reports whether that command is destructive.
func (s *scanner) scanArgv(list *jsonval.Value) bool {
	var words []string
	for _, m := range list.Children() {
		if m.Value.Len() > 0 {
			return false
		}
		words = append(words, m.Value.Literal())
	}
	if len(words) < 2 || !new(shellCheck).isDestructiveText(shell.Join(words), 0) {
		return false
	}
	s.add(DestructiveShell, 0, 0)
	return true
}

// maxScriptDepth limits how deeply scripts that are passed to another shell are followed.
const maxScriptDepth = 3

// A shellCheck takes a line that is over a limit for destructive, and then names that limit.
type shellCheck struct{ limit string }

// CheckShell reports whether [DestructiveShell] finds text, which has been parsed as line. If that is only because the
// text is over a limit, it also names the limit.
func CheckShell(text string, line shell.Line) (found bool, limit string) {
	var check shellCheck
	found = check.isDestructiveLine(text, line, 0)
	return found, check.limit
}

var ifsAsSpace = strings.NewReplacer("${IFS}", " ", "$IFS", " ")

func (check *shellCheck) isDestructiveText(text string, depth int) bool {
	if depth > maxScriptDepth {
		check.limit = strconv.Itoa(maxScriptDepth) + " scripts inside scripts"
		return true
	}
	return check.isDestructiveLine(text, shell.Parse(text), depth)
}

func (check *shellCheck) isDestructiveLine(text string, line shell.Line, depth int) bool {
	if check.isDestructive(line, depth) {
		return true
	}
	if spaced := ifsAsSpace.Replace(text); spaced != text && check.isDestructiveText(spaced, depth+1) {
		return true
	}
	// Another shell may accept a line that the parser refused.
	return line.Unparsed && check.isDestructive(shell.Split(text), depth)
}

// prefixCounts contains prefix sums: entry i counts the commands before index i that pass some test. With them, anyIn
// takes constant time for any range of commands.
type prefixCounts []int

func newPrefixCounts(commands []shell.Command, passes func(shell.Command) bool) prefixCounts {
	counts := make(prefixCounts, len(commands)+1)
	for i, c := range commands {
		counts[i+1] = counts[i]
		if passes(c) {
			counts[i+1]++
		}
	}
	return counts
}

func (counts prefixCounts) anyIn(s shell.Span) bool { return counts[s.To] > counts[s.From] }

func arguments(c shell.Command) []string {
	args := make([]string, len(c.Words)-1)
	for i, w := range c.Words[1:] {
		args[i] = w.Text
	}
	return args
}

// likelyArguments returns what the line shows of each argument's value, as the / in `d=/; rm -r $d`.
func likelyArguments(c shell.Command) (args []string) {
	for _, w := range c.Words[1:] {
		args = append(args, w.Fields()...)
	}
	return args
}

func (check *shellCheck) isDestructive(line shell.Line, depth int) bool {
	// A line that is too long to parse may contain anything.
	check.limit = line.Limit
	if line.OverLimit() || slices.ContainsFunc(line.Writes, writesDisk) {
		return true
	}
	fetchers, runners := newPrefixCounts(line.Commands, downloadsOrDecodes), newPrefixCounts(line.Commands, runsInput)
	var dir, previousDir string
	selfCalls := map[string]int{}
	lastEcho, listed := -1, 0
	for i, c := range line.Commands {
		name, args := c.Program(), arguments(c)
		this := shell.Span{From: i, To: i + 1}
		wipesIn := func(dir string) bool { return c.Words[0].Dynamic && wipes("rm", args, dir) || wipes(name, args, dir) }
		started := dir
		for _, step := range c.Dirs {
			started = absolutePath(step, started)
		}
		if wipesIn(dir) || started != dir && wipesIn(started) || name == "rm" && wipes(name, likelyArguments(c), started) {
			return true
		}
		// Catch rm that gets its operands from a pipe, as in find / | xargs rm.
		fromInput := c.Words[len(args)].FromInput() || slices.Contains(args, "{}")
		if name == "rm" && fromInput && c.Piped.To > c.Piped.From && c.Piped.To != listed {
			listed = c.Piped.To
			if listsCriticalDir(line.Commands[listed-1], dir) {
				return true
			}
		}
		runsFetched := runners.anyIn(this) && (fetchers.anyIn(c.Piped) || fetchers.anyIn(c.Substituted))
		substitutesFetched := fetchers.anyIn(c.Substituted) && runsSubstitution(c)
		feedsInterpreter := fetchers.anyIn(this) && runners.anyIn(c.Substituted)
		if runsFetched || substitutesFetched || feedsInterpreter {
			return true
		}
		// A function that calls itself twice is a fork bomb, if the repeated call is in a pipe or has no arguments.
		if c.Function != "" && c.Function == c.Words[0].Text {
			selfCalls[c.Function]++
			if selfCalls[c.Function] > 1 && (c.Piped.To > c.Piped.From || len(args) == 0) {
				return true
			}
		}
		script := ""
		switch {
		case name == "popd" || name == "cd" && slices.Contains(args, "-"):
			dir, previousDir = previousDir, dir
		case name == "cd" || name == "pushd":
			dir, previousDir = absolutePath(firstOperand(args, "~"), dir), dir
		case name == "echo" || name == "printf":
			lastEcho = i
		case runners.anyIn(this) && c.Piped.From <= lastEcho && lastEcho < c.Piped.To:
			script, lastEcho = strings.ReplaceAll(joinOperands(arguments(line.Commands[lastEcho])), `\n`, "\n"), -1
		case name == "cmd" || name == "powershell" || name == "pwsh":
			script = strings.ReplaceAll(joinOperands(args), `\`, "/")
		}
		if script != "" && check.isDestructiveText(script, depth+1) {
			return true
		}
	}
	// [shell.Split] reads PowerShell's iex (iwr …) as two separate commands, so look for a download and an iex
	// anywhere in the line.
	return len(line.Commands) > 1 && fetchers.anyIn(shell.Span{To: len(line.Commands)}) &&
		slices.ContainsFunc(line.Commands, func(c shell.Command) bool { return powerShellEval.has(c.Words[0].Text) })
}

// runsSubstitution reports whether a command's program or script is the output of another command, as in sh -c "$(curl
// …)".
func runsSubstitution(c shell.Command) bool {
	substitution := func(word string) bool {
		return strings.Contains(word, "$(") || strings.Contains(word, "<(") || strings.Contains(word, "`")
	}
	return substitution(c.Words[0].Text) || isInterpreter(c.Program()) && substitution(firstOperand(arguments(c), ""))
}

func isOption(arg string) bool {
	return strings.HasPrefix(arg, "-") || len(arg) == 2 && arg[0] == '/' && letters[arg[1]]
}

// firstOperand returns the first argument that is not an option.
func firstOperand(args []string, otherwise string) string {
	if i := slices.IndexFunc(args, func(arg string) bool { return !isOption(arg) }); i >= 0 {
		return args[i]
	}
	return otherwise
}

// joinOperands joins the arguments that follow the leading options.
func joinOperands(args []string) string {
	for len(args) > 0 && (isOption(args[0]) || strings.EqualFold(args[0], "bypass")) {
		args = args[1:]
	}
	return strings.Join(args, " ")
}

var (
	downloaders    = listOf("curl wget fetch http https aria2c nc ncat iwr irm invoke-webrequest invoke-restmethod")
	powerShellEval = listOf("iex invoke-expression")
	shells         = listOf("sh bash zsh dash ksh ash csh tcsh fish $shell ${shell} ${shell:-sh} ${shell:-bash} $bash " +
		"pwsh powershell iex invoke-expression source . eval")
	scriptLanguages = listOf("python perl ruby node nodejs php")
)

// downloadsOrDecodes reports whether a command prints text that it has downloaded or decoded, as curl and base64 -d do.
// Such text cannot be seen in the command line.
func downloadsOrDecodes(c shell.Command) bool {
	program := c.Program()
	return downloaders.has(program) || program == ".downloadstring" ||
		program == "base64" && hasOption(arguments(c), "dD", "--decode") ||
		program == "xxd" && hasOption(arguments(c), "r", "")
}

func isInterpreter(program string) bool {
	return shells.has(program) || scriptLanguages.has(strings.TrimRight(program, digitChars+"."))
}

// runsInput reports whether a command takes its program from standard input.
func runsInput(c shell.Command) bool {
	program := c.Program()
	if c.RunsInput || !isInterpreter(program) {
		return c.RunsInput
	}
	args := arguments(c)
	for i, arg := range args {
		switch {
		case arg == "-", arg == "/dev/stdin", arg == "/dev/fd/0", shells.has(program) && hasOption(args[i:i+1], "s", ""):
			return true
		case strings.HasPrefix(arg, "-m") && !shells.has(program):
			return false
		case i > 0 && shells.has(program) && strings.HasPrefix(args[i-1], "-") && strings.HasSuffix(args[i-1], "o"):
		case i > 0 && (args[i-1] == "-W" || args[i-1] == "-X"): // the value of a Python option
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return false // a script, or the operand of -c or -e
		}
	}
	return true
}
