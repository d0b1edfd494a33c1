package match

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// BenchmarkHostile tests costly values at two sizes. Ten times the size should take at most ten times as long.
func BenchmarkHostile(b *testing.B) {
	text := func(start, unit string) func(int) *jsonval.Value {
		return func(n int) *jsonval.Value { return jsonval.NewString(start + strings.Repeat(unit, n/len(unit))) }
	}
	list := func(element string) func(int) *jsonval.Value {
		return func(n int) *jsonval.Value {
			return jsonval.MustParse("[" + strings.Repeat(jsonval.NewString(element).String()+",", n/(len(element)+3)) + "0]")
		}
	}
	for _, c := range []struct {
		name, clause string
		value        func(size int) *jsonval.Value
	}{
		{"glob", `glob "*a*a*ab*"`, text("", "a")},
		{"path-segments", `path_glob "**/a/**/a/a/b*c"`, text("b", "/a")},
		{"path-escapes", `path_glob "**/.ssh/**"`, text("~", `/É\%2541: `)},
		{"path-short-names", `path_glob ["**/.ssh/**", "**/*.env"]`, text("", "a~1/")},
		{"path-schemes", `path_glob "/a"`, text("", "file:")},
		{"path-list", `path_glob "/a"`, list(`~/%2541\ `)},
		{"url-users", `cidr "::1"`, text("http://", "a@")},
		{"url-hosts", `cidr "::1"`, text("x://", "é,")},
		{"url-fields", `cidr "::1"`, text("", "http://a ")},
		{"url-names", `cidr "::1"`, list(strings.Repeat("é界", 200))},
		{"mail-comments", `email_domain "a.example"`, text("a@a.example ", "(")},
		{"mail-groups", `email_domain "a.example"`, text("@", "a:")},
		{"mail-list", `email_domain "a.example"`, text("", "a@a,")},
		{"shell-words", `runs "git push"`, text("git", " -a")},
		{"shell-options", `runs "a"`, text("sudo", " A=1")},
		{"shell-xargs", `runs "a"`, func(n int) *jsonval.Value {
			return jsonval.NewString("xargs" + strings.Repeat(" -Ia", n/8) + strings.Repeat(" b", n/4))
		}},
		{"shell-documents", `runs "a"`, text("a", " <<a")},
		{"shell-comments", `runs "a"`, text("", "a #\\\n")},
		{"shell-joined", `runs "git push --force"`, text("git push", " -ZYXWVUTSRQ")},
		{"shell-abbreviations", `runs "git commit --amend"`, text("git --a b --c d --e f commit", " --n")},
		{"shell-delegates", `runs "a"`, text("", "npx --a ")},
		{"shell-scripts", `runs "a"`, text("git rebase", " -x b")},
		{"shell-variables", `runs "a"`, text("a=1;", "a=$a$a; $a;")},
		{"shell-pipes", `runs "a"`, text("", "echo $a $b|")},
		{"shell-gaps", `runs "a"`, text("echo ", "$a")},
		{"files-names", `touches ["**/.env", "/a/b"]`, func(n int) *jsonval.Value {
			var line strings.Builder
			for i := 0; line.Len() < n; i++ {
				fmt.Fprintf(&line, " a%d*", i)
			}
			return jsonval.NewString("cd a; cat" + line.String())
		}},
		{"files-dirs", `touches "**/.env"`, text("", "cd a; cd b; ls c;")},
		{"files-dir-options", `touches "**/.env"`, text("git", " -C a")},
		{"files-loops", `touches "**/.env"`, text("", "for a in b; do cd c; done;")},
		{"files-copies", `touches "**/.env"`, text("cp", " -t a b")},
		{"files-braces", `touches "**/.env"`, text("cat ", "{a,b}")},
		{"files-find", `touches "**/.env"`, text("find", " -name a -exec b {} +")},
		{"files-stars", `touches "**/a*b*c/d"`, text("cat ", "*a/**/")},
		{"files-wildcards", `touches ["**/*.env", "**/a*b"]`, text("rm "+strings.Repeat("{a,b}", 6)+"/**/", "*e?/")},
		{"files-sed", `touches "**/.env"`, text("sed ", "s/[a]/b/\\;")},
		{"shell-nesting", `runs "a"`, list("eval eval eval eval eval eval [[ \r")},
	} {
		clause := mustClause(b, parseClause("$.commands "+c.clause), false)
		for name, size := range map[string]int{"12KB": 12 << 10, "120KB": 120 << 10} {
			args := jsonval.NewObject(jsonval.Field("commands", c.value(size)))
			b.Run(c.name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					clause.Matches(&ParsedCall{Args: args})
				}
			})
		}
	}
}
