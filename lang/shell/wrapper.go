package shell

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments.
type wrapper struct {
	// valued and long are the options that take a value; attached, the short ones that may have one joined on.
	valued, long, attached string
	// flags are long options without a value that start like one with.
	flags string
	// inert are the short options with which nothing is run.
	inert string
	// script are the options whose value is a shell line.
	script string
	// operands counts the words between the options and the command.
	operands int
	// joins is set if the command's words are joined and given to a shell.
	joins bool
	// opensShell is set if, with no command, it starts a shell.
	opensShell bool
	// permutes is set if options may follow operands.
	permutes bool
}

var (
	su      = wrapper{valued: "cgGsuw", long: "command session-command group supp-group shell user whitelist-environment", script: "c command session-command", opensShell: true, permutes: true}
	env     = wrapper{valued: "uCSPa", long: "unset chdir split-string argv0"}
	timeout = wrapper{valued: "ks", long: "kill-after signal", operands: 1}
)

var wrappers = map[string]wrapper{
	"sudo": {
		valued: "aCcDghpRrTtUu", inert: "lVKe", flags: "login",
		long: "auth-type close-from login-class chdir group host prompt chroot role command-timeout type other-user user",
	},
	"doas":    {valued: "aCu"},
	"pkexec":  {valued: "u", long: "user", opensShell: true},
	"su":      su,
	"runuser": su,
	"env":     env, "genv": env,
	"xargs":   {valued: "adEIJLnPRSs", attached: "eil", long: "arg-file delimiter max-args max-procs max-chars process-slot-var"},
	"timeout": timeout, "gtimeout": timeout,
	"command": {inert: "vV"},
	"exec":    {valued: "a"},
	"builtin": {}, "nohup": {}, "setsid": {}, "busybox": {}, "toybox": {}, "noglob": {}, "nocorrect": {}, "unbuffer": {}, "valgrind": {},
	"time":       {valued: "fo", long: "format output"},
	"nice":       {valued: "n", long: "adjustment"},
	"ionice":     {valued: "cn", long: "class classdata", inert: "pPu"},
	"chrt":       {valued: "TPD", long: "sched-runtime sched-period sched-deadline", inert: "pm", operands: 1},
	"taskset":    {inert: "p", operands: 1},
	"stdbuf":     {valued: "ioe", long: "input output error"},
	"caffeinate": {valued: "tw"},
	"fakeroot":   {valued: "lisb", long: "lib faked fd-base", opensShell: true},
	"chroot":     {long: "userspec groups", operands: 1, opensShell: true},
	"flock":      {valued: "wEc", long: "timeout wait conflict-exit-code command", script: "c command", operands: 1},
	"watch":      {valued: "nq", attached: "d", long: "interval equexit", joins: true},
	"script":     {valued: "cIOBTmEo", attached: "t", long: "command log-in log-out log-io log-timing logging-format echo output-limit", script: "c command", opensShell: true, permutes: true},
	"strace":     {valued: "abeEIoOpPsSuUX", long: "output attach user env trace signal string-limit"},
	"ltrace":     {valued: "aADeFlnopsuwx", long: "output library"},
	"unshare":    {valued: "RwSG", long: "root wd setuid setgid map-user map-group map-users map-groups propagation setgroups monotonic boottime", opensShell: true},
	"nsenter":    {valued: "tSGW", attached: "muinpCUTrw", long: "target setuid setgid", opensShell: true},
}

// option is one that a wrapper was given, by its letter or its long name.
type option struct {
	name  string
	value Word
}

// parse splits the arguments as getopt_long would.
func (w wrapper) parse(args []Word) (options []option, rest []Word) {
	operands := w.operands
	for len(args) > 0 {
		arg := args[0]
		switch {
		case arg.Text == "--" && w.permutes:
			return options, append(rest, args[1:]...)
		case arg.Text == "--":
			return options, args[min(1+operands, len(args)):]
		case strings.HasPrefix(arg.Text, "-"):
			var taken []option
			taken, args = w.parseOption(arg, args[1:])
			options = append(options, taken...)
			if arg.splits || arg.Dynamic && !strings.Contains(arg.Text, "=") {
				options = append(options, option{value: Word{splits: true}})
			}
		case operands > 0:
			options, args, operands = append(options, option{value: arg}), args[1:], operands-1
		case w.permutes:
			rest, args = append(rest, arg), args[1:]
		default:
			return options, args
		}
	}
	return options, rest
}

func (w wrapper) parseOption(arg Word, args []Word) ([]option, []Word) {
	next := func(name string) ([]option, []Word) {
		if len(args) == 0 {
			return []option{{name: name}}, nil
		}
		return []option{{name, args[0]}}, args[1:]
	}
	if long, ok := strings.CutPrefix(arg.Text, "--"); ok {
		name, value, joined := strings.Cut(long, "=")
		arg.Text = value
		for known := range strings.FieldsSeq(w.long) {
			if !strings.HasPrefix(known, name) || name == w.flags {
				continue
			}
			if name = known; !joined {
				return next(name)
			}
			break
		}
		return []option{{name, arg}}, args
	}
	var options []option
	for i, letters := 1, arg.Text; i < len(letters); i++ {
		name := letters[i : i+1]
		switch valued := strings.Contains(w.valued, name); {
		case valued && i+1 == len(letters):
			last, args := next(name)
			return append(options, last...), args
		case valued || strings.Contains(w.attached, name):
			arg.Text = letters[i+1:]
			return append(options, option{name, arg}), args
		}
		options = append(options, option{name: name})
	}
	return options, args
}

func (r *reader) unwrap(w wrapper, in invocation, s scope) {
	options, command := w.parse(in.words[1:])
	program, scripted, outer := Command{Words: in.words}.Program(), false, s.dirs
	for _, o := range options {
		r.Unreadable = r.Unreadable || o.value.splits
		switch {
		case len(o.name) == 1 && strings.Contains(w.inert, o.name), o.name == "help", o.name == "version":
			return
		case slices.Contains(strings.Fields(w.script), o.name):
			r.inner(o.value, s)
			scripted = true
		case w == env && (o.name == "S" || o.name == "split-string"):
			// env has escapes of its own, and goes on reading options from the string.
			r.Unreadable = r.Unreadable || strings.Contains(o.value.Text, `\`)
			r.inner(joinWords([]Word{{Text: "env"}, o.value, quoteWords(command)}), s)
			return
		case (program == "sudo" || program == "doas") && slices.Contains([]string{"s", "i", "shell", "login"}, o.name):
			w.opensShell = true
		case o.name == "chdir", w == env && o.name == "C", program == "sudo" && o.name == "D":
			s.dirs = append(slices.Clip(outer), o.value.Text) // of one wrapper's, the last counts
		}
	}
	if program == "sudo" && w.opensShell && strings.Contains(joinWords(command).Text, "$") { // which sudo leaves for the shell
		r.Unreadable = true
	}
	for (w == env || program == "sudo") && len(command) > 0 && strings.Contains(command[0].Text, "=") && !command[0].splits {
		r.Unsafe, command = true, command[1:]
		if program == "sudo" { // which takes more options after an assignment
			_, command = w.parse(command)
		}
	}
	switch {
	case scripted:
	case len(command) > 0 && strings.HasPrefix(command[0].Text, "-"):
		r.Unreadable = true // an option where none was expected
	case program == "xargs":
		r.run(in.with(xargsCommand(options, command)), s)
	case w.permutes && len(command) > 1 || program == "runuser" && len(command) > 0:
		r.Unreadable = true // a user or a file, and then words for a shell or a command
		r.run(in.with(command), s)
	case w.permutes || w.opensShell && len(command) == 0:
		r.input(in, s)
	case w.joins:
		r.inner(joinWords(command), s)
		if slices.ContainsFunc(options, func(o option) bool { return o.name == "x" || strings.HasPrefix(o.name, "ex") }) {
			r.run(in.with(command), s)
		}
	default:
		r.run(in.with(command), s)
	}
}

func quoteWords(words []Word) Word {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return Word{Text: Join(texts), Dynamic: joinWords(words).Dynamic}
}

// xargsCommand marks where xargs will put what it reads.
func xargsCommand(options []option, command []Word) []Word {
	if len(command) == 0 {
		command = []Word{{Text: "echo"}}
	}
	for _, o := range slices.Backward(options) { // the last one counts
		if o.name == "I" || o.name == "J" || o.name == "i" || len(o.name) > 1 && strings.HasPrefix("replace", o.name) {
			placeholder := o.value.Text
			if o.value.Dynamic {
				placeholder = ""
			} else if placeholder == "" {
				placeholder = "{}"
			}
			command = filledIn(command, placeholder)
			break
		}
	}
	return append(slices.Clip(command), Word{Dynamic: true, splits: true})
}
