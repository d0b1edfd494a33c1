package shell

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments.
type wrapper struct {
	// shortWithValue and longWithValue list the options that take a value.
	shortWithValue, longWithValue string
	// shortOptionalValue lists the short options whose value is optional, and must be attached.
	shortOptionalValue string
	// longFlag is a long option that takes no value, but looks like an abbreviation of an option in longWithValue. An
	// example is sudo's --login, beside --login-class.
	longFlag string
	// shortNoRun lists the short options with which no command is run.
	shortNoRun string
	// scriptOptions lists the options whose value is a shell line.
	scriptOptions string
	// operands is the number of words between the options and the command, such as 1 for the duration in `timeout 5 ls`.
	operands int
	// joinsWords is set if the command's words are joined and given to a shell.
	joinsWords bool
	// opensShell is set if the wrapper starts a shell when it has no command.
	opensShell bool
	// permutes is set if options may also come after operands, as in `su user -c ls`.
	permutes bool
}

var (
	su = wrapper{
		shortWithValue: "cgGsuw",
		longWithValue:  "command session-command group supp-group shell user whitelist-environment",
		scriptOptions:  "c command session-command",
		opensShell:     true,
		permutes:       true,
	}
	env     = wrapper{shortWithValue: "uCSPa", longWithValue: "unset chdir split-string argv0"}
	timeout = wrapper{shortWithValue: "ks", longWithValue: "kill-after signal", operands: 1}
)

var wrappers = map[string]wrapper{
	"sudo": {
		shortWithValue: "aCcDghpRrTtUu", shortNoRun: "lVKe", longFlag: "login",
		longWithValue: "auth-type close-from login-class chdir group host prompt chroot role command-timeout type " +
			"other-user user",
	},
	"doas":    {shortWithValue: "aCu"},
	"pkexec":  {shortWithValue: "u", longWithValue: "user", opensShell: true},
	"su":      su,
	"runuser": su,
	"env":     env, "genv": env,
	"xargs": {
		shortWithValue:     "adEIJLnPRSs",
		shortOptionalValue: "eil",
		longWithValue:      "arg-file delimiter max-args max-procs max-chars process-slot-var",
	},
	"timeout": timeout, "gtimeout": timeout,
	"command": {shortNoRun: "vV"},
	"exec":    {shortWithValue: "a"},
	"builtin": {}, "nohup": {}, "setsid": {}, "busybox": {}, "toybox": {}, "noglob": {}, "nocorrect": {}, "unbuffer": {},
	"valgrind": {},
	"time":     {shortWithValue: "fo", longWithValue: "format output"},
	"nice":     {shortWithValue: "n", longWithValue: "adjustment"},
	"ionice":   {shortWithValue: "cn", longWithValue: "class classdata", shortNoRun: "pPu"},
	"chrt": {
		shortWithValue: "TPD",
		longWithValue:  "sched-runtime sched-period sched-deadline",
		shortNoRun:     "pm",
		operands:       1,
	},
	"taskset":    {shortNoRun: "p", operands: 1},
	"stdbuf":     {shortWithValue: "ioe", longWithValue: "input output error"},
	"caffeinate": {shortWithValue: "tw"},
	"fakeroot":   {shortWithValue: "lisb", longWithValue: "lib faked fd-base", opensShell: true},
	"chroot":     {longWithValue: "userspec groups", operands: 1, opensShell: true},
	"flock": {
		shortWithValue: "wEc",
		longWithValue:  "timeout wait conflict-exit-code command",
		scriptOptions:  "c command",
		operands:       1,
	},
	"watch": {shortWithValue: "nq", shortOptionalValue: "d", longWithValue: "interval equexit", joinsWords: true},
	"script": {
		shortWithValue:     "cIOBTmEo",
		shortOptionalValue: "t",
		longWithValue:      "command log-in log-out log-io log-timing logging-format echo output-limit",
		scriptOptions:      "c command",
		opensShell:         true,
		permutes:           true,
	},
	"strace": {shortWithValue: "abeEIoOpPsSuUX", longWithValue: "output attach user env trace signal string-limit"},
	"ltrace": {shortWithValue: "aADeFlnopsuwx", longWithValue: "output library"},
	"unshare": {
		shortWithValue: "RwSG",
		longWithValue: "root wd setuid setgid map-user map-group map-users map-groups propagation setgroups monotonic " +
			"boottime",
		opensShell: true,
	},
	"nsenter": {
		shortWithValue:     "tSGW",
		shortOptionalValue: "muinpCUTrw",
		longWithValue:      "target setuid setgid",
		opensShell:         true,
	},
}

// option is an option given to a wrapper, named by its letter or its long name.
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
			options = append(options, option{value: arg})
			args = args[1:]
			operands--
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
		arg.Text, arg.Values = value, nil
		for known := range strings.FieldsSeq(w.longWithValue) {
			if !strings.HasPrefix(known, name) || name == w.longFlag {
				continue
			}
			name = known
			if !joined {
				return next(name)
			}
			break
		}
		return []option{{name, arg}}, args
	}
	var options []option
	for i, letters := 1, arg.Text; i < len(letters); i++ {
		name := letters[i : i+1]
		switch takesValue := strings.Contains(w.shortWithValue, name); {
		case takesValue && i+1 == len(letters):
			last, args := next(name)
			return append(options, last...), args
		case takesValue || strings.Contains(w.shortOptionalValue, name):
			arg.Text, arg.Values = letters[i+1:], nil
			return append(options, option{name, arg}), args
		}
		options = append(options, option{name: name})
	}
	return options, args
}

// unwrap records the command or script that a wrapper runs.
func (r *reader) unwrap(w wrapper, in invocation, s scope) {
	options, command := w.parse(in.words[1:])
	program, scripted, outer := Command{Words: in.words}.Program(), false, s.dirs
	start := r.dirs
	if !w.permutes {
		r.passOn(in, len(in.words)-len(command), len(in.words))
	}
	if w.opensShell || program == "sudo" || program == "doas" { // a login, or a new root, starts elsewhere
		r.dirs = r.dirs.or(Gap)
	}
	// Only the shell's own command and builtin can change its directory.
	if program != "command" && program != "builtin" && program != "time" && !strings.HasPrefix(program, "no") {
		defer func() { r.dirs = start }()
	}
	for _, o := range options {
		r.Unreadable = r.Unreadable || o.value.splits
		switch {
		case len(o.name) == 1 && strings.Contains(w.shortNoRun, o.name), o.name == "help", o.name == "version":
			return
		case slices.Contains(strings.Fields(w.scriptOptions), o.name):
			r.nestedScript(o.value, s)
			r.passOnText(in, o.value.Text)
			scripted = true
		case w == env && (o.name == "S" || o.name == "split-string"):
			// env -S splits its string with escapes that differ from the shell's, and reads further options from that string.
			r.Unparsed = r.Unparsed || strings.Contains(o.value.Text, `\`)
			r.nestedScript(joinWords([]Word{{Text: "env"}, o.value, quoteWords(command)}), s)
			return
		case (program == "sudo" || program == "doas") && slices.Contains([]string{"s", "i", "shell", "login"}, o.name):
			w.opensShell = true
		case o.name == "chdir", w == env && o.name == "C", program == "sudo" && o.name == "D":
			s.dirs = append(slices.Clip(outer), o.value.Text) // if the option is repeated, the last value wins
			r.dirs = start.after(o.value)
		}
	}
	// With -s or -i, sudo passes the command to a shell, which expands any $ in it.
	if program == "sudo" && w.opensShell && strings.Contains(joinWords(command).Text, "$") {
		r.Unparsed = true
	}
	for (w == env || program == "sudo") && len(command) > 0 && strings.Contains(command[0].Text, "=") && !command[0].splits {
		forCommand := s
		forCommand.temporary = true
		r.setFromWord(command[0], forCommand)
		command = command[1:]
		if program == "sudo" { // sudo accepts more options after an assignment
			_, command = w.parse(command)
		}
	}
	switch {
	case scripted:
	case len(command) > 0 && strings.HasPrefix(command[0].Text, "-"):
		r.Unparsed = true // an option where none was expected
	case program == "xargs":
		command = xargsCommand(options, command)
		for i, w := range command {
			command[i] = r.resolve(w, in.supplies(s))
		}
		command[len(command)-1].Values = r.fill("", in.supplies(s))
		r.addCommand(in.with(command), s)
	case w.permutes && len(command) > 1 || program == "runuser" && len(command) > 0:
		// In `su user word…` and the like, the words after the user or file may go to a shell, so what runs is uncertain.
		r.Unparsed = true
		r.addCommand(in.with(command), s)
	case w.permutes || w.opensShell && len(command) == 0:
		r.scriptFromStdin(in, s)
	case w.joinsWords:
		r.nestedScript(joinWords(command), s)
		if slices.ContainsFunc(options, func(o option) bool { return o.name == "x" || strings.HasPrefix(o.name, "ex") }) {
			r.addCommand(in.with(command), s)
		}
	default:
		r.addCommand(in.with(command), s)
	}
}

func quoteWords(words []Word) Word {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return Word{Text: Join(texts), Dynamic: joinWords(words).Dynamic}
}

// xargsCommand returns the command that xargs runs, with a Dynamic word wherever xargs may put its input.
func xargsCommand(options []option, command []Word) []Word {
	if len(command) == 0 {
		command = []Word{{Text: "echo"}}
	}
	for _, o := range slices.Backward(options) { // the last option that sets a placeholder wins
		if o.name == "I" || o.name == "J" || o.name == "i" || len(o.name) > 1 && strings.HasPrefix("replace", o.name) {
			placeholder := o.value.Text
			if o.value.Dynamic {
				placeholder = ""
			} else if placeholder == "" {
				placeholder = "{}"
			}
			command = markPlaceholders(command, placeholder)
			break
		}
	}
	return append(slices.Clip(command), Word{Dynamic: true, splits: true, anyWords: true})
}
