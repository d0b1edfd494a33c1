package match

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/shell"
)

func TestRuns(t *testing.T) {
	checkValues(t, `runs ["git status", "ls"]`, map[results][]string{
		yes: {"git status", `g'i't "status" -s && ls *.go $HOME 2>&1`, "ls $(git status)", "ls # ; rm"},
		no:  {"git", "git statusx", "git log status", "echo git status", "lsof", "cat <<E\nls\nE"},
		doubt: {
			"ls; cat", "ls `cat`", "ls > f", "A=1 ls", "./ls", "/bin/ls", "LS", "sudo ls", "sh -c ls", "xargs ls",
			"git -C dir status", "git $X", "$X", "", "# nothing", "> f", "ls '", "echo | sh",
		},
	})
	checkValues(t, `runs ["sh -c", "ls"]`, map[results][]string{yes: {"sh -c ls"}, doubt: {"sh -c cat"}})
	checkValues(t, `not runs "rm -rf"`, map[results][]string{
		yes: {"ls", "rm a"}, no: {"rm -rf a"}, doubt: {"rm -fr a", "ls > f", "ls; rm -rf a"},
	})
	checkValues(t, `any runs "ls"`, map[results][]string{yes: {"ls | cat"}, doubt: {"ls | cat > f"}})
	check(t, Subject{}, []row{
		{`command runs "git commit"`, `{"argv":["git","commit","-m","a; b $(c)"]}`, yes},
		{`command runs "rm"`, `{"argv":["echo","rm a"]}`, no},
		{`command runs "rm"`, `{"command":["bash","-lc","ls; rm a"]}`, doubt},
		{`command runs "rm"`, `{"command":["ls","&&","rm","a"]}`, doubt},
		{`command runs "sleep 5"`, `{"cmd":["sleep",5]}`, yes},
		{`command runs ["ls","git status"]`, `{"commands":["git status","ls"]}`, yes},
		{`command runs "rm"`, `{"commands":["ls","rm"]}`, doubt},
		{`command runs "git push"`, `{"commands":["git","push"]}`, doubt},
		{`command runs "git status"`, `{"commands":[["git","status"],["git","status","-s"]]}`, yes},
		{`$.steps runs "rm"`, `{"steps":["ls","rm a"]}`, doubt},
		{`command runs "git status"`, `{"command":"git","args":["status","it's"]}`, yes},
		{`$.command runs "git push"`, `{"command":"git","args":["status"]}`, no},
		{`command runs "git push"`, `{"command":"git","args":["status"],"Args":["push"]}`, doubt},
		{`command runs "git status"`, `{"command":"git","args":["status","; rm a"]}`, doubt},
		{`command runs "rm"`, `{"command":"sh","arguments":"-c 'rm a'"}`, doubt},
		{`command runs "rm"`, `{"cmd1":"a","cmd2":"a","cmd3":"a","args":"b","Args":"b","ARGS":"b"}`, doubt},
		{`$.command runs "ls"`, `{"command":true}`, doubt},
		{`$..* runs "rm"`, `{"a":"it's text","b":1}`, no},
		{`$..* runs "rm"`, `{"a":"rm a\n'"}`, doubt},
		{`$..* runs "rm"`, `{"a":"` + strings.Repeat(" ", shell.MaxBytes) + `rm a"}`, doubt},
	})
}
