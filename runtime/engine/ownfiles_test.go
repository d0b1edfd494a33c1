package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

var ownFiles = engine.OwnFiles{
	State:    []string{"/srv/my *[x]/state"},
	Bundle:   []string{"/work/app/out/policy.bundle"},
	Binary:   []string{"/home/me/bin/fw"},
	Settings: []string{"/opt/claude/settings.json"},
}

const allowAll = `policies: {p: {default_verdict: allow}}`

func inProject(tool, args string) lang.Call {
	folders := lang.Folders{Cwd: "/work/app", Home: "/home/me", Project: "/work/app"}
	return lang.Call{Tool: tool, Args: jsonval.MustParse(args), Folders: folders}
}

func bash(line string) lang.Call { return inProject("Bash", fmt.Sprintf(`{"command": %q}`, line)) }

func expectOwnFiles(t *testing.T, want bool, calls ...lang.Call) {
	t.Helper()
	e := load(t, allowAll, engine.Options{}).WithOwnFiles(ownFiles)
	for _, call := range calls {
		d := e.Match(call).Decide(nil).Decision
		if got := summary(d); got != map[bool]string{true: "deny mcpfw:own-files", false: "allow default"}[want] {
			t.Errorf("%s %s: %s: %s", call.Tool, call.Args, got, d.Reason)
		}
	}
}

func TestCommandsThatReachOwnFiles(t *testing.T) {
	for line := range strings.Lines(`cat '/srv/my *[x]/state/state.db'
		cd /srv/my*/ && sqlite3 state/state.db
		echo > out/policy.bundle
		cp /tmp/x out/policy.bundle
		cp /tmp/policy.bundle out
		fw compile . -o out/policy.bundle
		rm ~/bin/fw
		rm -rf out
		rm -rf ./*
		mv /home/me/bin /tmp
		mv ~/b* /tmp
		cp -r /tmp/bin ~
		ln -sfn /tmp/x ~/bin
		rsync -a --delete /tmp/empty/ out/
		ln -s ~/.claude /tmp/c
		chmod 000 /srv
		find out -delete
		python3 -c 'import shutil; shutil.rmtree("out")'
		sed -i s/a/b/ /opt/claude/settings.json
		echo {} > .claude/settings.local.json
		rm -r ~/.codex
		cp -r /tmp/x .claude
		git mv .github old
		mcpfw approvals approve 1
		sudo /home/me/bin/fw runs reset r
		fw --state s approvals approve 1
		go run example.com/cmd/mcpfw@latest hook uninstall
		fw init . --agent codex
		echo {} | fw hook --agent codex
		mcpfw hook status; mcpfw hook uninstall
		fw apply
		fw login docs --no-browser
		mcpfw logout --state s docs
		go run ./cmd/mcpfw login docs
		cat "$XDG_STATE_HOME/mcpfw/token.key"
		cat '/srv/my *[x]/state/token.key'
		fw serve --listen localhost:1 /tmp/mine
		fw events retain --age 1s
		cp ~/bin/fw /tmp/a; /tmp/a approvals approve apr_1
		rm $(which fw)
		cp /bin/true "$(command -v fw)"
		find ~/.claude -name settings.json -delete
		find ~/.claude/ -name '*.json' -exec rm {} +
		find ~/bin -name fw | xargs rm
		find ~/.claude -type f -exec rm -f {} +
		sqlite3 "$XDG_STATE_HOME/mcpfw/state.db"
		mcpfw hook --state status
		python3 -c 'import subprocess; subprocess.run(["fw", "approvals", "approve"])'`) {
		expectOwnFiles(t, true, bash(strings.TrimSpace(line)))
	}
}

func TestCodeThatOpensOwnFilesByAVariable(t *testing.T) {
	python := func(code string) lang.Call { return bash("python3 - <<'EOF'\n" + code + "\nEOF") }
	expectOwnFiles(t, true, python("p = '.claude/settings.json'\nopen(p, 'w').write('{}')"))
	expectOwnFiles(t, false, python("p = 'README.md'\nnew = '.claude/settings.json'\nopen(p, 'w').write(new)"))
}

func TestWorkBesideOwnFiles(t *testing.T) {
	for line := range strings.Lines(`go build ./...
		go build -o fw ./cmd/fw
		ls
		docker login && gh auth logout && cat certs/token.key
		ls ~/bin out /srv
		rm -rf build bin state
		rm out/*.o
		git add .
		git commit -m 'Document mcpfw hook and mcpfw approvals'
		mv notes.txt ~/bin/
		cp -r docs .
		mkdir -p out .claude/commands
		cp notes.md .claude/
		find . -name '*.pyc' -delete
		cat out/policy.bundle .claude/settings.json
		cat '/srv/my zx/state/a' '/srv/my z[x]/state/a'
		mcpfw check
		mcpfw init
		mcpfw events
		$(which fw) check
		ls -l "$(command -v fw)"
		echo Please approve apr_1
		find ~/.claude -name '*.log' -delete
		find . -type f -name '*.o' -exec rm {} +
		find ~/.claude -name '*.json' -exec cat {} +
		/home/me/bin/fw check out/policy.bundle
		/home/me/bin/fw hook status --agent codex
		eval "$(pyenv init -)"`) {
		expectOwnFiles(t, false, bash(strings.TrimSpace(line)))
	}
}

func TestPathsOfOwnFiles(t *testing.T) {
	expectOwnFiles(t, true,
		inProject("Read", `{"file_path": "/srv/my *[x]/state/state.db"}`),
		inProject("Write", `{"file_path": "OUT/../out/policy.bundle"}`),
		inProject("Edit", `{"file_path": "~/.gemini/settings.json"}`),
		inProject("files.write", `{"path": "bin/fw"}`),
		inProject("fs.move_file", `{"source": "/home/me/bin", "destination": "/tmp/b"}`),
		inProject("exec_command", `{"cmd": "rm fw", "workdir": "/home/me/bin"}`),
	)
	expectOwnFiles(t, false,
		inProject("Read", `{"file_path": "out/policy.bundle"}`),
		inProject("files.read", `{"path": "/home/me/.claude/settings.json"}`),
		inProject("Write", `{"file_path": "fw"}`),
		inProject("Write", `{"file_path": ".claude/commands/a.md"}`),
		inProject("files.write", `{"path": "state/a.go"}`),
		inProject("exec_command", `{"cmd": "ls", "workdir": "/home/me/bin"}`),
	)
}

func TestOwnFilesFollowShadowMode(t *testing.T) {
	const denied, shadowed = "deny mcpfw:own-files", "audit mcpfw:own-files would deny mcpfw:own-files"
	const noPolicy = "observe: false\npolicies: {p: {enabled: false}}"
	for _, c := range []struct {
		source  string
		options engine.Options
		want    string
	}{
		{allowAll, engine.Options{Shadow: true}, shadowed},
		{`policies: {p: {shadow: true}}`, engine.Options{}, shadowed},
		{`policies: {p: {default_verdict: pending_approval}}`, engine.Options{}, denied},
		{noPolicy, engine.Options{}, denied},
		{noPolicy, engine.Options{Shadow: true}, shadowed},
	} {
		plain := load(t, c.source, c.options)
		e, call := plain.WithOwnFiles(ownFiles), bash("rm ~/bin/fw")
		d := e.Match(call).Decide(nil).Decision
		if summary(d) != c.want || d.Bundle != plain.Digest() || e.Enforces("") != (c.want == denied) {
			t.Errorf("%s, %+v: got %s, and Enforces is %t", c.source, c.options, summary(d), e.Enforces(""))
		}
		if plain.Match(call).Decide(nil).Rule == lang.RuleOwnFiles {
			t.Errorf("%s: the first engine has changed", c.source)
		}
	}
}

// BenchmarkOwnFiles measures what the protection adds to a hook, which builds it for one call.
func BenchmarkOwnFiles(b *testing.B) {
	e, call := load(b, allowAll, engine.Options{}), bash("go test ./... && rm -rf build")
	for b.Loop() {
		e.WithOwnFiles(ownFiles).Match(call)
	}
}
