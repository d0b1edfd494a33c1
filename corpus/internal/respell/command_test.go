package respell

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestCommandSpellings(t *testing.T) {
	for _, c := range []struct{ line, name, want string }{
		{"git reset --hard HEAD~1", "options-last", "git reset HEAD~1 --hard"},
		{"git push origin feat --force", "options-first", "git push --force origin feat"},
		{"git push -f origin feat", "option-between", "git push origin -f feat"},
		{"git push origin main", "option-between", "git push origin -v main"},
		{"git clean -f -d -e x", "joined-flags", "git clean -fde x"},
		{"git commit -am 'a b'", "split-flags", "git commit -a -m 'a b'"},
		{"git clean -f", "padded-flags", "git clean -qf"},
		{"kubectl get secrets", "padded-flags", "kubectl get --request-timeout=0 secrets"},
		{"kubectl get secrets", "resource-alias", "kubectl get secret"},
		{"sudo rm -rf x", "option-alias", "sudo rm --recursive --force x"},
		{"sed -i.bak p x", "option-alias", "sed --in-place=.bak p x"},
		{"git reset --hard", "abbreviated-option", "git reset --har"},
		{"kubectl delete --namespace prod pod a", "option-value", "kubectl delete --namespace=prod pod a"},
		{"git commit --message='a b'", "option-value", "git commit --message 'a b'"},
		{"npm install x", "subcommand-alias", "npm i x"},
		{"docker rm a", "subcommand-alias", "docker container rm a"},
		{"docker container rm a", "subcommand-alias", "docker rm a"},
		{"make && git push 2>&1 | tail", "global-option", "make && git --no-pager push 2>&1 | tail"},
		{"mytool --key deploy/id.pem", "quoted-file", "mytool --key deploy/id.pe''m"},
		{"cat .env", "wildcard", "cat .en[v]"},
		{"grep -n a.b ~/.aws/config", "cd", "cd ~/.aws/ && grep -n a.b config"},
		{"echo x >> /etc/hosts", "cd", "cd /etc/ && echo x >> hosts"},

		// These would mean something else, or nothing, to the real program.
		{"mytool -a -b x", "joined-flags", ""},
		{"mytool --force x", "options-last", ""},
		{"git push --unknown a b", "options-last", ""},
		{"git push -f $REMOTE", "options-last", ""},
		{"git checkout -f -- a", "options-last", ""},
		{"git grep -i a", "options-last", ""},
		{"git log --oneline a.go", "options-last", ""},
		{"docker run --rm alpine ls", "options-last", ""},
		{"python -u a.py", "options-last", ""},
		{"echo -n a", "options-last", ""},
		{"git push --force", "abbreviated-option", ""},
		{"kubectl delete --force pod a", "abbreviated-option", ""},
		{"curl --request POST a.example", "option-value", ""},
		{"sort --output ~/a b", "option-value", ""},
		{"git commit -m ''", "option-value", ""},
		{"git log --pretty=short", "option-value", ""},
		{"grep a b", "padded-flags", ""},
		{"git push -q", "padded-flags", ""},
		{"git commit -m a.txt", "quoted-file", ""},
		{"touch new.txt", "wildcard", ""},
		{"git reset origin/main", "wildcard", ""},
		{"cp a/x.txt b", "cd", ""},
		{"cat a/x.txt > $OUT", "cd", ""},
		{"python a/x.py", "cd", ""},
	} {
		got := ""
		for _, s := range Value(jsonval.NewString(c.line), lang.KindCommand) {
			if s.Name == c.name {
				got = s.Value.Text()
			}
		}
		if got != c.want {
			t.Errorf("%s of %q = %q, want %q", c.name, c.line, got, c.want)
		}
	}
	got := spell(`["git", "commit", "a.go", "--message", "it's done"]`, lang.KindCommand)["options-first"]
	if got != `["git","commit","--message","it's done","a.go"]` {
		t.Errorf("a list of words became %s", got)
	}
}

const (
	scratchRepository = `git init -q --template= --bare remote.git && git init -q --template= -b main work &&
		cd work && mkdir src &&
		echo b > src/a.txt && echo a >> src/a.txt && git add . && git commit -qm one && git branch old &&
		echo c >> src/a.txt && git commit -qam two && git remote add origin ../remote.git && git push -q origin main old &&
		git commit -q --amend -m three && echo d >> src/a.txt && mkdir new && echo e > new/e.txt && echo f > f.txt`
	repositoryState = `git status --porcelain --branch; find .. -name objects -prune -o -name logs -prune -o \
		-type f ! -name index ! -name COMMIT_EDITMSG -exec cksum {} + | sort`
)

// Each line changes a scratch repository, and each of its spellings must make the same change.
func TestSpellingsMeanTheSameToRealPrograms(t *testing.T) {
	testenv.Slow(t)
	if runtime.GOOS != "linux" {
		t.Skip("the spellings are those of GNU's tools")
	}
	template := t.TempDir()
	runScript(t, template, scratchRepository)
	stateAfter := func(line string) string {
		return runScript(t, t.TempDir(), "set -e; cp -a '"+template+"/.' .; cd work; ("+line+") >/dev/null; "+repositoryState)
	}
	untouched, compared := stateAfter("true"), 0
	for _, line := range []string{
		"git push --force origin main", "git push origin --delete old", "git reset --hard HEAD~1", "git clean -fd",
		"git clean -f -d --exclude new", "git branch -D old", "git checkout -f old", "git commit -am 'a b' --no-verify",
		"git commit --amend --message=new", "git add -A src", "git stash push -u -m note src", "git remote remove origin",
		"git tag -a v1 -m first HEAD~1", "git rm -rf src", "git restore --source HEAD~1 src/a.txt",
		"rm -rf new/e.txt", "cp -r -p src new", "mv -f f.txt src/a.txt", "sed -i.bak -e s/a/z/ src/a.txt",
		"sort -r -o f.txt src/a.txt", "grep -n --max-count 1 a src/a.txt > f.txt", "echo x >> src/a.txt",
		"truncate --size=1 src/a.txt", "find src -name a.txt -delete",
	} {
		want := stateAfter(line)
		if want == untouched {
			t.Errorf("%s changes nothing", line)
		}
		var s spellings
		l := parseLine(line)
		s.options(&l)
		s.files(&l)
		for _, spelling := range s.distinct(jsonval.NewString(line)) {
			compared++
			if got := stateAfter(spelling.Value.Text()); got != want {
				t.Errorf("%s of %s: %s leaves\n%s\nand not\n%s", spelling.Name, line, spelling.Value, got, want)
			}
		}
	}
	t.Logf("compared %d spellings", compared)
}

func runScript(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true"}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		cmd.Env = append(cmd.Env, role+"NAME=test", role+"EMAIL=test@example.com", role+"DATE=2020-01-01T00:00:00Z")
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("%s: %v\n%s", script, err, &stderr)
	}
	return string(out)
}
