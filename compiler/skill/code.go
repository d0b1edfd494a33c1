package skill

import (
	"regexp"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell"
)

// These find calls by their spelling in Python, JavaScript, Ruby, Go, PHP and PowerShell.
var (
	startsProcess = regexp.MustCompile(`\b(?:subprocess\.(?:run|call|check_call|check_output|Popen|getoutput)|os\.(?:system|popen|exec[lv]\w*|spawn\w+)|pty\.spawn|create_subprocess_\w+|` +
		`(?:child_process['"]?\)?|cp)\.exec|execSync|execFile(?:Sync)?|spawn(?:Sync)?|execa|exec\.Command|Deno\.Command|shell_exec|passthru)\(|(?:^|[^\w.])system\(|\bStart-Process\b|['"](?:node:)?child_process['"]|\bfrom subprocess import`)
	evaluates = regexp.MustCompile(`(?:^|[^\w.$'"` + "`" + `])(?:eval|__import__)\(|\bnew Function\(|\bvm\.runIn\w+\(|\b(?:pickle|marshal|dill)\.loads\(|\bInvoke-Expression\b|\| *(?i:iex)\b`)
	// In JavaScript, exec starts a process or runs a regexp.
	pythonExec  = regexp.MustCompile(`(?:^|[^\w.'"` + "`" + `])exec\(`)
	usesNetwork = regexp.MustCompile(`\b(?:requests|httpx|axios|https?|session|client|Net::HTTP)\.(?:get|post|put|patch|delete|request|Get|Post|NewRequest|Session|Client|AsyncClient)\(|` +
		`(?:^|[^\w.])fetch\(|\b(?:urlopen|urlretrieve|HTTPS?Connection|ClientSession|create_connection|sendBeacon|XMLHttpRequest|WebSocket|SMTP(?:_SSL)?|FTP|net\.(?:connect|Dial)|curl_init)\(|` +
		`\.connect\(\(|\bInvoke-(?:WebRequest|RestMethod)\b|\.DownloadString\(`)
	socketHost  = regexp.MustCompile(`(?:\.connect\(\(|create_connection\(\(|HTTPS?Connection\(|SMTP(?:_SSL)?\(|FTP\(|\bhost(?:name)?: *)["']([\w.-]+\.\w+)["']`)
	toLoopback  = regexp.MustCompile(`\(f?["'](?:\w+://)?(?:localhost|127\.0\.0\.1)["':/]`)
	unpacks     = regexp.MustCompile(`(?i)decode|atob|from\(|urlopen|requests\.|fetch|download`)
	codeComment = regexp.MustCompile(`^\s*(?:#|//|/\*|\* |<!--)`)
	assignment  = regexp.MustCompile(`^\s*(?:const |let |var |my )?\$?(\w+)(?:: *\w+)? *:?= *([^=].*)`)
	token       = regexp.MustCompile(`[rbf]?"(?:[^"\\]|\\.)*"|[rbf]?'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|[A-Za-z_][\w.]*\(?`)
	homeToken   = regexp.MustCompile(`^(?:(?:pathlib\.)?Path\.home\(|(?:os\.)?homedir\(|process\.env\.HOME$|Dir\.home|os\.UserHomeDir\(|["']HOME["']$)`)

	writesFirst  = regexp.MustCompile(`\b(?:(?:writeFile|appendFile|rm|unlink|chmod)(?:Sync)?|createWriteStream|writeTextFile|shutil\.rmtree|os\.(?:remove|WriteFile|Create|RemoveAll)|File\.write|file_put_contents)\(|\b(?:Set-Content|Add-Content|Out-File)\b`)
	writesSecond = regexp.MustCompile(`\b(?:shutil\.(?:copy\w*|move)|os\.(?:rename|replace|symlink)|(?:copyFile|rename|symlink|cp)Sync|copyFile|urlretrieve)\(`)
	opens        = regexp.MustCompile(`\bopen(?:Sync)?\(`)
	writeMode    = regexp.MustCompile(`^\s*(?:mode *= *)?["'](?:[wax]|r\+)[bt+]*["']`)
	writesSelf   = regexp.MustCompile(`\.(?:write_text|write_bytes|unlink|touch)\(|\.open\(\s*["'][wax]`)
)

// source is a program that is being scanned.
type source struct {
	*scanner
	paths map[string]string // of the variables that were given one
}

func (s *scanner) scanCode(text string, at place) {
	src, online := source{s, map[string]string{}}, usesNetwork.MatchString(text)
	python := !strings.Contains(text, "child_process") && !strings.Contains(text, "function ")
	offset := 0
	for line := range strings.Lines(text) {
		here, start := at, offset
		if at, offset = at.down(1), offset+len(line); codeComment.MatchString(line) && !strings.Contains(line, "*/") {
			continue
		}
		// A call's arguments may go on over the next lines.
		call := func(from int) []string { return arguments(text[start+from : min(len(text), start+from+maxCallBytes)]) }
		for _, m := range startsProcess.FindAllStringIndex(line, maxCallsInLine) {
			s.can(Shell, here, "starts processes")
			src.startsProcess(call(m[1])[0], here)
		}
		// In SKILL.md a bare eval is more often a sample of bad code than an order.
		if (evaluates.MatchString(line) || python && pythonExec.MatchString(line)) && (at.role != instructed || unpacks.MatchString(line)) {
			s.can(Eval, here, "evaluates text as code")
		}
		if online {
			src.scanNetwork(line, here)
		}
		src.scanWrites(line, call, here)
		s.scanSecrets(line, here)
		if m := assignment.FindStringSubmatch(line); m != nil {
			src.paths[m[1]] = src.pathIn(m[2])
			s.scanSecrets(src.paths[m[1]], here)
		}
	}
}

const (
	maxCallBytes   = 1000
	maxCallsInLine = 100
)

// arguments splits what follows an opening parenthesis. It returns at least one.
func arguments(text string) []string {
	var args []string
	depth, start, quote := 0, 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case (c == ')' || c == ']' || c == '}') && depth == 0:
			return append(args, text[start:i])
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			args, start = append(args, text[start:i]), i+1
		}
	}
	line, _, _ := strings.Cut(text[start:], "\n")
	return append(args, line)
}

func literal(token string) (string, bool) {
	token = strings.TrimLeft(token, "rbf")
	if len(token) < 2 || !strings.ContainsAny(token[:1], "\"'`") {
		return "", false
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`).Replace(token[1 : len(token)-1]), true
}

// pathIn guesses the path that an expression builds, with $ for what it cannot know.
func (src source) pathIn(expression string) string {
	const maxPath = 512
	var parts []string
	for _, t := range token.FindAllString(expression[:min(len(expression), maxCallBytes)], -1) {
		text, isLiteral := literal(t)
		switch name, _, _ := strings.Cut(t, "."); {
		case homeToken.MatchString(t):
			parts = []string{"~"}
		case isLiteral:
			parts = append(parts, homeInText.ReplaceAllString(text, "~"))
		case src.paths[name] != "":
			parts = append(parts, src.paths[name])
		case !strings.HasSuffix(t, "("):
			parts = append(parts, "$")
		}
	}
	joined := strings.Join(parts, "/")
	return joined[:min(len(joined), maxPath)]
}

var homeInText = regexp.MustCompile(`(?i)^\$?\{[^}]*home[^}]*\}`)

func (src source) startsProcess(argument string, at place) {
	var words []string
	for _, t := range token.FindAllString(argument, -1) {
		if text, ok := literal(t); ok {
			words = append(words, text)
		} else if !strings.HasSuffix(t, "(") && len(words) > 0 {
			words = append(words, "$"+t)
		}
	}
	if line := strings.Join(words, " "); strings.HasPrefix(strings.TrimSpace(argument), "[") {
		src.scanAs(shellScript, shell.Join(words), at)
	} else if line != "" {
		src.scanAs(shellScript, line, at)
	}
}

// scanNetwork takes every address in a program that uses the network for one that it contacts.
func (src source) scanNetwork(line string, at place) {
	if usesNetwork.MatchString(line) && !toLoopback.MatchString(line) {
		src.can(Network, at, "makes network requests")
	}
	for _, m := range webAddress.FindAllStringIndex(line, -1) {
		// One in the middle of a message is for a person to open.
		if address := line[m[0]:m[1]]; !namespace.MatchString(address) && (m[0] == 0 || line[m[0]-1] != ' ' || usesNetwork.MatchString(line[max(0, m[0]-100):m[0]])) {
			src.contacts(address, at)
		}
	}
	for _, m := range socketHost.FindAllStringSubmatch(line, -1) {
		src.contacts(m[1], at)
	}
}

// namespace is for URLs that name a format, and are not fetched.
var namespace = regexp.MustCompile(`^https?://(?:www\.w3\.org|schemas\.(?:openxmlformats\.org|microsoft\.com)|json-schema\.org|purl\.org|ns\.adobe\.com)/`)

func (src source) scanWrites(line string, call func(from int) []string, at place) {
	for _, m := range writesFirst.FindAllStringIndex(line, maxCallsInLine) {
		src.writes(src.pathIn(call(m[1])[0]), at)
	}
	for _, m := range writesSecond.FindAllStringIndex(line, maxCallsInLine) {
		if args := call(m[1]); len(args) > 1 {
			src.writes(src.pathIn(args[1]), at)
		}
	}
	for _, m := range opens.FindAllStringIndex(line, maxCallsInLine) {
		if args := call(m[1]); len(args) > 1 && writeMode.MatchString(args[1]) {
			src.writes(src.pathIn(args[0]), at)
		}
	}
	if m := writesSelf.FindStringIndex(line); m != nil {
		src.writes(src.pathIn(strings.TrimPrefix(strings.TrimSpace(line[:m[0]]), "with ")), at)
	}
}
