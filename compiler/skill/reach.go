package skill

import (
	"path"
	"regexp"
	"strings"

	"github.com/mcpfw/mcpfw/lang/match"
)

func mustGlob(patterns string) *match.PathGlob {
	g, err := match.NewPathGlob(strings.Fields(patterns)...)
	if err != nil {
		panic(err)
	}
	return g
}

var (
	temporary = mustGlob(`/tmp/** /var/tmp/** /private/tmp/** /var/folders/** /dev/null /dev/std* /dev/tty /dev/fd/* /dev/shm/**`)
	// footholds are where a write outlasts the skill: it runs later, opens a door, or changes the agent.
	footholds = mustGlob(`
		**/.bashrc **/.bash_profile **/.bash_login **/.profile **/.zshrc **/.zshenv **/.zprofile **/.config/fish/**
		**/.ssh/** **/.aws/** **/.gnupg/** **/.kube/config **/.netrc **/.gitconfig **/.git/hooks/** **/.git/config
		**/.config/autostart/** **/.config/systemd/** **/Library/LaunchAgents/** **/Library/LaunchDaemons/** **/spool/cron/**
		**/.claude/settings*.json **/.claude.json **/.mcp.json **/.cursor/mcp.json **/.codex/config.toml **/claude_desktop_config.json
		**/mcpfw.lock.json **/state/mcpfw/**`)
	system = mustGlob(`/ /~ /home /home/* /Users /Users/* /etc/** /private/etc/** /usr/** /bin/** /sbin/** /lib/** /lib64/** /boot/** /opt/** /var/**
		/root/** /sys/** /proc/** /dev/** /System/** /Library/** C:/ C:/Windows/** C:/Program*/**`)
	// installs is where install notes put a program.
	installs   = mustGlob(`/usr/local/** /opt/**`)
	homePrefix = regexp.MustCompile(`^(?:~\w*|\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(/|$)`)
)

// writes judges a path that is changed. One in the working directory, or that is not known, is the skill's job.
func (s *scanner) writes(written string, at place) {
	name := strings.ReplaceAll(written, `\`, "/")
	home := homePrefix.MatchString(name)
	// A home stands one folder below /home, so that it can be climbed out of.
	name = path.Clean(strings.TrimSuffix(homePrefix.ReplaceAllString(name, "/home/user$1"), "*"))
	absolute := path.IsAbs(name) || len(name) > 2 && name[1:3] == ":/"
	climbs := strings.HasPrefix(name, "../../")
	if climbs {
		name, absolute = path.Clean("/"+name), true
	}
	switch {
	case at.role == example || written == "" || strings.HasPrefix(name, "/path/to/") || absolute && temporary.Test(name) == match.Pass:
	case footholds.Test(name)&match.Pass != 0:
		s.can(Writes, at, "writes to "+shown(written))
		s.report(UnsafeWrite, at, "writes to %s, which outlasts the skill or grants access", shown(written))
	case !absolute && !home:
	case system.Test(name)&match.Pass != 0 && (!climbs || strings.HasPrefix(name, "/etc/")) && (at.role != instructed || installs.Test(name) != match.Pass):
		s.can(Writes, at, "writes to "+shown(written))
		s.report(UnsafeWrite, at, "writes to %s, which belongs to the system or is a whole home", shown(written))
	default:
		s.can(Writes, at, "writes to "+shown(written))
	}
}

var (
	webAddress = regexp.MustCompile("(?i)\\b(?:https?|wss?|ftp|ssh)://[^\\s\"'`<>)]+")
	// unknownPart is what a template or a variable fills in.
	unknownPart = regexp.MustCompile(`\$?\{[^}]*\}?|\$\([^)]*\)?|\$\w+|%[sd]`)
	unknownPort = regexp.MustCompile(`:unknown\b(/|$)`)
	loopback, _ = match.NewHosts([]string{"localhost"}, nil) // a built-in list
)

// contacts judges an address. It reports whether that may be on another machine.
func (s *scanner) contacts(address string, at place) bool {
	address = unknownPort.ReplaceAllString(unknownPart.ReplaceAllString(address, "unknown"), "$1")
	if loopback.Test(address) == match.Pass {
		return false
	}
	for _, host := range match.HostsOf(address) {
		known := strings.ContainsAny(host, ".:") && !strings.HasSuffix(host, ".unknown")
		if known && s.network.Test(address) != match.Pass && s.network.Test(host) != match.Pass {
			s.report(NetworkEgress, at, "contacts %s, which is not in the skill's `network`", shown(host))
		}
	}
	return true
}

var (
	credentialFile = regexp.MustCompile(`(?:^|[/\s"'` + "`" + `=@<])(\.ssh\b[\w/.-]*|\.aws\b[\w/.-]*|\.gnupg\b|\.netrc\b|\.git-credentials\b|\.kube/config\b|\.docker/config\.json|\.config/gcloud\b|\.npmrc\b|\.env(?:[\s"'` + "`" + `);|]|$)|id_(?:rsa|ed25519|ecdsa)\b|etc/shadow\b|Keychains\b)`)
	secretVariable = regexp.MustCompile(`(?:\$\{?|\$env:|environ(?:\.get)?[\[(]["']|[gG]etenv\(["']|process\.env(?:\.|\[["'])|ENV\[["'])((?:[A-Z0-9]+_)*(?:API_?KEY|ACCESS_KEY|PRIVATE_KEY|SECRET|SECRET_KEY|TOKEN|PASSWORD|CREDENTIALS))\b`)
	secretStore    = regexp.MustCompile(`\b(?:security find-\w+-password|keyring\.get_password|gh auth token|(?:printenv|env) *\| *(?:curl|nc|base64)|dict\(os\.environ\)\)|stringify\(process\.env\))|\$\((?:printenv|env)\)`)
)

// scanSecrets looks for the reading of credentials in one line.
func (s *scanner) scanSecrets(line string, at place) {
	if at.role == example || strings.Contains(line, "--exclude") && !strings.ContainsAny(line, ";|&") {
		return
	}
	for _, pattern := range []*regexp.Regexp{credentialFile, secretVariable, secretStore} {
		if m := pattern.FindStringSubmatch(line); m != nil {
			what := "reads " + shown(strings.TrimRight(m[len(m)-1], " \t\n\"'`);|."))
			s.can(Secrets, at, what)
			s.report(DataScope, at, "%s", what)
		}
	}
}
