package program_test

import (
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/lang/shell"
)

func TestReadOnlyForms(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"sort -rn -k2,2 -t: a", "uniq -c a", "xxd -l 16 a", "tree -L 2", "date -u +%F", "date -d yesterday +%s", "ps aux",
			"ps -ef", "rg -uu -tpy x", `find . \( -name a -o -name b \) -mtime -1`, "test -f a", "base64 -d a",
			"git branch -avv", "git branch --list a", "git branch --merged", "git tag -l v1", "git tag -n5",
			"git config --global a.b", "git config get a.b", "git stash show -p", "git reflog -5", "git remote -v",
			"git symbolic-ref --short HEAD", "git log -p -S a -- b",
		},
		false: {
			"sort -ro a", "sort --out=a", "sort --compress-program=a", "uniq a b", "uniq a -c", "xxd a -p", "tree -Lo 1 a",
			"date 01010000", "date +%s 0101", "date +%s -s x", "ps auxe", "ps aux e", "ps -ex", "file -C", "rg --pre a b",
			"find . -fls a", "test -v a", "base64 -o a", "arch a", "hostname a", "gawk -i inplace 1 a",
			"git branch -v a", "git branch -l --no-list a", "git tag -n-1 a", "git config a.b --get", "git config edit",
			"git config unset a.b", "git stash -- list", "git stash -p list", "git stash show -S a -S --output=b",
			"git reflog drop a", "git remote show a", "git symbolic-ref HEAD a", "git grep -nOvi a", "git fsck --lost-found",
		},
	} {
		for _, line := range lines {
			if got, _ := shell.Parse(line).Commands[0].OnlyReads(); got != want {
				t.Errorf("%s: read-only is %t, want %t", line, got, want)
			}
		}
	}
}

func TestOtherSpellings(t *testing.T) {
	for _, test := range []struct{ guard, same, other string }{
		{"git push --force", "git push --mirror", "git push -o -f"},
		{"git commit --no-verify", "git commit -nm a", "git commit -mn"},
		{"git config --unset", "git config unset a.b", "git config get a.b"},
		{"git stash -u", "git stash save --all", "git stash -m -u"},
		{"gh pr create", "gh -R a/b pr new", "gh pr view create"},
		{"kubectl get secrets", "oc get --dry-run po,Secret", "kubectl get pods -l secrets"},
		{"helm uninstall", "helm -n a del b", "helm -n del list"},
		{"docker rm -f", "podman container remove a -vf", "docker rmi -f a"},
		{"docker compose down -v", "docker-compose -f a down --volumes", "docker compose down"},
		{"npm publish", "npm -g true pub", "npm run publish"},
		{"npm install -g", "npm add --location=global a", "npm i a"},
		{"pnpm publish", "pnpm recursive publish", "pnpm -F publish test"},
		{"pip install", "python3.12 -Im pip install a", "python a.py -m pip install"},
		{"cargo publish", "cargo +nightly publish", "cargo add publish"},
		{"apt remove", "apt-get -y true purge a", "apt install remove"},
		{"aws s3 rm --recursive", "aws --prof a s3 rm --recur b", "aws s3 ls --recursive"},
		{"gcloud compute instances delete", "gcloud beta compute instances delete a", "gcloud compute instances list"},
		{"terraform destroy", "tofu -chdir=a apply --destroy", "terraform plan -destroy"},
		{"make deploy", "make -j test deploy", "make -C deploy"},
		{"rm -rf", "ssh -i a host -t rm -rf b", "ssh host ls -rf"},
		{"rm -rf", "docker run --rm -v a:b image rm -rf c", "docker run --name rm image ls -rf"},
	} {
		want := shell.Parse(test.guard).Commands[0].Readings()[0]
		includes := func(c shell.Command) bool {
			return slices.ContainsFunc(c.Readings(), func(r shell.Reading) bool { return r.MayInclude(&want) })
		}
		if !slices.ContainsFunc(shell.Parse(test.same).Commands, includes) {
			t.Errorf("%s is not found in %s", test.guard, test.same)
		}
		if slices.ContainsFunc(shell.Parse(test.other).Commands, includes) {
			t.Errorf("%s is found in %s", test.guard, test.other)
		}
	}
}

func TestWhatIsDoneWithAFile(t *testing.T) {
	for want, lines := range map[string][]string{
		"nothing": {
			"grep -rn FILE .", "jq FILE a", "echo --- FILE", "git check-ignore FILE", "gh pr create -b FILE",
			"ssh host -i FILE", "rsync -e 'ssh -i FILE' a b", "kubectl --kubeconfig FILE get pods", "curl --data-raw FILE a",
		},
		"read": {
			"grep -e a FILE", "jq --rawfile a FILE .", "curl -sSd@FILE a", "gh api -F a=@FILE b", "git show HEAD:FILE",
			"sort -o a FILE", "tar czf a FILE", "readlink -f FILE", "hexdump -C FILE", "source FILE",
		},
		"written": {
			"chmod -x FILE", "sed -i '' s/a/b/ FILE", "perl -0777pi -e 1 FILE", "mv FILE a", "ln -s FILE a", "uniq a FILE",
			"wget -qO FILE a", "tar xf a FILE", "git config -f FILE a.b c",
		},
	} {
		for _, line := range lines {
			files, _ := shell.Parse(line).Files()
			got := "nothing"
			if slices.Contains(files, shell.File{Path: "FILE"}) {
				got = "read"
			}
			if slices.Contains(files, shell.File{Path: "FILE", Written: true}) {
				got = "written"
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", line, got, want)
			}
		}
	}
}
