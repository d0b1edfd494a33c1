package skill

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell"
)

// script is shell text that is being scanned.
type script struct {
	*scanner
	variables map[string]string // the last plain value of each
}

var (
	shellAssignment = regexp.MustCompile(`(?m)(?:^|[\s;])(\w+)=["']?([^\s"';&|()` + "`" + `]+)`)
	shellVariable   = regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`)
	shellDefault    = regexp.MustCompile(`\$\{\w+:?-([^{}]+)\}`)
	shellComment    = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
	embeddedCode    = regexp.MustCompile(`(?m)\b(?:python[\d.]*|node|ruby|perl)\b[^\n|;]*<<-?\s*["']?(\w+)`)
)

func (s *scanner) scanShell(text string, at place) {
	sc := script{s, map[string]string{}}
	uncommented := shellComment.ReplaceAllString(text, "")
	for _, m := range shellAssignment.FindAllStringSubmatch(uncommented, -1) {
		sc.variables[m[1]] = sc.expand(m[2])
	}
	delete(sc.variables, "HOME")
	whole := shell.Parse(text)
	sc.scanLine(whole, at)
	next := 0
	for line := range strings.Lines(uncommented) {
		// What does not parse as a whole is still read, a line at a time.
		if whole.Unreadable {
			sc.scanLine(shell.Parse(line), at.down(next))
		}
		s.scanSecrets(line, at.down(next))
		next++
	}
	if m := embeddedCode.FindStringIndex(uncommented); m != nil {
		s.scanAs(program, uncommented[m[1]:], at.down(strings.Count(uncommented[:m[1]], "\n")))
	}
}

func (sc script) expand(text string) string {
	const maxBytes = 4096
	if len(text) > maxBytes || !strings.Contains(text, "$") {
		return text
	}
	text = shellDefault.ReplaceAllString(text, "$1")
	return shellVariable.ReplaceAllStringFunc(text, func(written string) string {
		if value, ok := sc.variables[strings.Trim(written, "${}")]; ok && len(value) < maxBytes/16 {
			return value
		}
		return written
	})
}

func (sc script) scanLine(line shell.Line, start place) {
	dirs := map[int]string{}    // where a cd on that line leads
	evaluated := map[int]bool{} // the lines on which a command's output is run
	for _, c := range line.Commands {
		if isInterpreter(c.Program()) && (c.Piped.To > c.Piped.From || c.Substituted.To > c.Substituted.From) {
			evaluated[c.Line] = true
		}
	}
	for _, c := range line.Commands {
		at := start.down(c.Line - 1)
		var args []string
		for _, w := range c.Words[1:] {
			args = append(args, sc.expand(w.Text))
		}
		if c.Program() == "cd" && len(args) > 0 {
			dirs[c.Line] = args[0]
		}
		for _, target := range writtenBy(c.Program(), args) {
			sc.writes(within(dirs[c.Line], target), at)
		}
		sc.evaluates(c, args, at)
		// An example that only downloads is as ordinary as a link.
		if at.role != example || evaluated[c.Line] || slices.ContainsFunc(args, sendsData.MatchString) {
			sc.usesCommand(c, sc.reachesOut(c.Program(), args, at), at)
		}
	}
	for _, redirect := range line.Writes {
		target, at := sc.expand(redirect.Target.Text), start.down(redirect.Line-1)
		if address, ok := strings.CutPrefix(strings.Replace(target, "/dev/udp/", "/dev/tcp/", 1), "/dev/tcp/"); ok {
			sc.can(Network, at, "opens a connection through /dev/tcp")
			sc.contacts(strings.Replace(address, "/", ":", 1), at)
		} else if !strings.HasSuffix(target, "/") { // else it is markup, as no output can go to a folder
			sc.writes(within(dirs[redirect.Line], target), at)
		}
	}
}

func within(dir, target string) string {
	if dir == "" || strings.IndexAny(target, "/~$") == 0 {
		return target
	}
	return dir + "/" + target
}

func commandText(c shell.Command) string {
	words := make([]string, len(c.Words))
	for i, w := range c.Words {
		words[i] = w.Text
	}
	return strings.Join(words, " ")
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "" || arg[0] == '-' })
}

// valuesOf returns what follows any of the options.
func valuesOf(args []string, options ...string) []string {
	var values []string
	for i, arg := range args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(options, name) {
			values = append(values, value)
		} else if slices.Contains(options, arg) && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

// writtenBy returns the paths that a command changes.
func writtenBy(program string, args []string) []string {
	paths := operands(args)
	switch program {
	case "tee", "rm", "shred", "truncate", "touch", "unlink":
		return paths
	case "chmod", "chown":
		return paths[min(1, len(paths)):]
	case "cp", "mv", "install", "ln", "rsync":
		if len(paths) < 2 {
			return nil
		}
		last := paths[len(paths)-1]
		return append(valuesOf(args, "-t", "--target-directory"), last, last+"/"+path.Base(paths[0]))
	case "sed":
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-i") || arg == "--in-place" }) {
			return paths[max(0, len(paths)-1):]
		}
	case "dd":
		return valuesOf(args, "of")
	case "curl":
		return valuesOf(args, "-o", "--output")
	case "wget":
		return valuesOf(args, "-O", "-P", "--output-document")
	case "crontab":
		if !slices.Contains(args, "-l") {
			return []string{"/var/spool/cron"}
		}
	}
	return nil
}

// evaluates notes code that is made at run time, and follows an interpreter to what it is given.
func (sc script) evaluates(c shell.Command, args []string, at place) {
	name := c.Program()
	language := languageNamed(name)
	if name == "source" || name == "." {
		language = shellScript
	}
	switch {
	case name == "eval":
		sc.can(Eval, at, "runs eval")
	case !isInterpreter(name):
		if program := c.Words[0].Text; languages[path.Ext(program)] != markdown { // which is only being pointed to
			sc.follow(program, shellScript, at)
		}
		return
	case c.Piped.To > c.Piped.From && len(operands(args)) == 0 || c.Piped.To > c.Piped.From && slices.Contains(args, "-s"):
		sc.can(Eval, at, "pipes text into "+shown(name))
	case len(operands(args)) > 0 && madeAtRunTime.MatchString(operands(args)[0]):
		sc.can(Eval, at, "gives "+shown(name)+" what another command prints")
	}
	if language == program {
		for _, code := range valuesOf(args, "-c", "-e", "--eval") {
			sc.scanAs(program, code, at)
		}
	}
	for _, arg := range operands(args)[:min(1, len(operands(args)))] {
		sc.follow(arg, language, at)
	}
}

func isInterpreter(name string) bool {
	return slices.Contains(interpreters, strings.TrimRight(name, "0123456789.")) || name == "."
}

var interpreters = strings.Fields("sh bash zsh ksh dash fish source eval python node deno bun ruby perl php lua pwsh powershell osascript")

var madeAtRunTime = regexp.MustCompile("^(?:<\\(|\\$\\((?s:.*)\\)$|`)")

// follow reads a file as the language that it is run in, whatever its name says.
func (sc script) follow(written string, language language, at place) {
	name := path.Clean(strings.TrimPrefix(skillDir.ReplaceAllString(written, "."), "./"))
	if isUnscanned(name) && name != ".git" {
		sc.can(Eval, at, "runs a file that is not scanned")
	}
	for _, name := range []string{name, path.Join(path.Dir(at.file), path.Base(name))} {
		if f := sc.files[name]; f != nil && f.link == "" && at.role != example && languageOf(f) != shellScript && languageOf(f) != program {
			sc.enqueue(name, language)
		}
	}
}

var (
	fetchers   = strings.Fields("curl wget http https xh aria2c")
	connectors = strings.Fields("nc ncat netcat socat telnet ssh sftp ftp dig nslookup")
	copiers    = strings.Fields("scp rsync")
	installers = strings.Fields("git pip pip3 pipx uv uvx npm npx pnpm yarn cargo")
	sendsData  = regexp.MustCompile("^(?:-[dFT]|--(?:data|form|json|upload-file|post-))|\\$\\(|`")
	bareHost   = regexp.MustCompile(`^(?:[\w.-]+@)?((?:[^\s/:@]+\.)+[a-zA-Z]{2,}|\d+(?:\.\d+){3})(?::\S*|/\S*)?$`)
)

// reachesOut notes the hosts that a command contacts. Installing a package by its name is not counted.
func (sc script) reachesOut(program string, args []string, at place) bool {
	direct, found, local := slices.Contains(fetchers, program) || slices.Contains(connectors, program), false, false
	copies, installs := slices.Contains(copiers, program), slices.Contains(installers, program)
	if installs && !slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"clone", "push", "remote", "install", "add"}, arg)
	}) {
		return false
	}
	for i, arg := range args {
		isFile := i > 0 && slices.Contains([]string{"-o", "-O", "--output", "-T", "--upload-file", "-i", "-K", "-b", "-c", "--cacert", "--cert", "--key", "-d", "--data"}, args[i-1])
		address := webAddress.FindString(arg)
		if m := bareHost.FindStringSubmatch(arg); m != nil && (direct && !isFile || (copies || program == "git") && strings.Contains(arg, ":")) {
			address = m[1]
		}
		if address != "" && (direct || copies || installs) {
			far := sc.contacts(address, at)
			found, local = found || far, local || !far
		}
	}
	if !found && (local || !direct || len(operands(args)) == 0) {
		return false
	}
	sc.can(Network, at, "runs "+program)
	return !installs
}
