package shell

import (
	"slices"
	"strings"
	"testing"
)

// show writes each command's words, with ? before a dynamic one, and then the line's marks.
func show(line Line) string {
	var parts []string
	for _, c := range line.Commands {
		var words []string
		if c.Indirect {
			continue
		}
		for _, w := range c.Words {
			if w.Dynamic {
				w.Text = "?" + w.Text
			}
			words = append(words, w.Text)
		}
		parts = append(parts, strings.Join(words, " "))
	}
	if line.Unsafe || len(line.Writes)+len(line.Sets) > 0 {
		parts = append(parts, "UNSAFE")
	}
	if line.Unreadable {
		parts = append(parts, "UNREADABLE")
	}
	return strings.Join(parts, " / ")
}

func TestParse(t *testing.T) {
	for _, c := range [][2]string{
		{`a 1 | b && c; d & e || f`, `a 1 / b / c / d / e / f`},
		{`if a; then (b); else { c; }; fi; while d; do e; done; case x in x) f;; esac`, `a / b / c / d / e / f`},
		{"a $(b) `c` <(d) \"${x:-$(e)}\"", "b / c / d / e / a ?$(b) ?`c` ?<(d) ?${x:-$(e)}"},
		{`r\m "-r"'f' $'\x2f' "a\"\b"`, `rm -rf / a"\b / rm -rf $\x2f a"\b`},
		{"r\\\nm x", `rm x`},
		{`echo 'rm -rf /; $(b)' # ; c`, `echo rm -rf /; $(b)`},
		{`/bin/r? x; {rm,x}; [ -f x ]; a {} [ \*`, `?/bin/r? x / ?{rm,x} / [ -f x ] / a {} [ *`},
		{"a\n'b", `a / UNREADABLE`},
		{"a\x00b", `ab / UNREADABLE`},
		{``, ``},

		// Unsafe lines.
		{`a > f`, `a / UNSAFE`},
		{`a >& f`, `a / UNSAFE`},
		{`{ a; } <> f`, `a / UNSAFE`},
		{`a 2>&1 >/dev/null <f 3>&-`, `a`},
		{`a < /dev/tcp/example.com/80`, `a / UNSAFE`},
		{`X=1 a`, `a / UNSAFE`},
		{`export X=$(a)`, `a / export ?X=$(a) / UNSAFE`},
		{`for PATH in .; do a; done`, `a / UNSAFE`},
		{`a ${X:=1}`, `a ?${X:=1} / UNSAFE`},
		{`a $((X=1))`, `a ?$((X=1)) / UNSAFE`},
		{`printf -v PATH .`, `printf -v PATH . / UNSAFE`},
		{`a() { b; }`, `b / UNSAFE`},

		// Wrappers.
		{
			`sudo -u root -E -- env -i -u A nice -n5 a`,
			`sudo -u root -E -- env -i -u A nice -n5 a / env -i -u A nice -n5 a / nice -n5 a / a`,
		},
		{`sudo --user root --login a`, `sudo --user root --login a / a`},
		{`env --uns A X=1 a`, `env --uns A X=1 a / a / UNSAFE`},
		{`env -S 'a 1' 2`, `env -S a 1 2 / env a 1 2 / a 1 2`},
		{`timeout -s KILL 5 a`, `timeout -s KILL 5 a / a`},
		{`timeout $T a`, `timeout ?$T a / a / UNREADABLE`},
		{`xargs -n 1 a 1`, `xargs -n 1 a 1 / a 1 ?`},
		{`xargs -I% % 1`, `xargs -I% % 1 / ?% 1 ?`},
		{`xargs sh -c`, `xargs sh -c / sh -c ? / UNREADABLE`},
		{`find . -exec a {} \; -execdir b {} +`, `find . -exec a {} ; -execdir b {} + / a ?{} / b ?{}`},
		{`command -v a; command a`, `command -v a / command a / a`},
		{`flock f -c 'a; b'`, `flock f -c a; b / a / b`},
		{`flock -- f -c a`, `flock -- f -c a / UNREADABLE`},
		{`su root -c a`, `su root -c a / a`},
		{`watch -n 1 'a | b'`, `watch -n 1 a | b / a / b`},
		{`time -p a`, `a`},

		// Scripts within the line.
		{`/bin/BASH -o pipefail -lc 'a; sh -c b'`, `/bin/BASH -o pipefail -lc a; sh -c b / a / sh -c b / b`},
		{`sh -c "a $X"`, `sh -c ?a $X / a ?$X / UNREADABLE`},
		{`eval 'a;' b`, `eval a; b / a / b`},
		{`trap 'a' EXIT`, `trap a EXIT / a`},
		{"sh <<'E'\na $(b)\nE", `sh / b / a ?$(b)`},
		{"cat <<'E'\na $(b)\nE", `cat`},
		{"cat <<E\na $(b)\nE", `b / cat`},
		{`sudo sh <<< a`, `sudo sh / sh / a`},
		{`a | sh`, `a / sh / UNREADABLE`},
		{`a | sh /dev/stdin`, `a / sh /dev/stdin / UNREADABLE`},
		{`a | sudo -s`, `a / sudo -s / UNREADABLE`},
		{`. <(a)`, `a / . ?<(a) / UNREADABLE`},
		{`sh build.sh; bash --version`, `sh build.sh / bash --version`},
		{`alias a=b`, `alias a=b / UNSAFE / UNREADABLE`},
		{`test -v 'x[$(a)]'`, `test -v x[$(a)] / UNSAFE / UNREADABLE`},
		{`a ${x@P}`, `a ?${x@P} / UNREADABLE`},
		{`pwsh -c a`, `pwsh -c a / UNREADABLE`},

		// Lines on which shells disagree with each other or with the parser.
		{`a &>/dev/null b`, `a b / a / b`},
		{`a &>/dev/null`, `a`},
		{`a $'\'; b #'`, `a '; b # / a $\ / b`},
		{`[[ x || a ]]`, `[[ x / a ]]`},
		{"a \\\r\nb", "a b / a \u240d / b"},
		{"a\r#; b", "a / a\u240d# / b"},
		{"a # \\\nb", `a / b`},
		{"a <<'E'#; b\nE\n", `a / UNREADABLE`},
		{"(a 'x'#; b\n)", `a x / UNREADABLE`},
		{"(a 'x'\\\n#; b\n)", `a x / UNREADABLE`},
		{"case x in x) a \"x\"#; b\n;; esac", `a x / UNREADABLE`},
		{`x=(1)#; b`, `UNSAFE / UNREADABLE`},
		{`a 'x'#y; (b 'x')#; c`, `a x#y / b x`},
		{"cat <<E\nx\nE\n# a", `cat`},
		{"sh <<E; a\nb\nE", `sh / b / a`},
	} {
		if got := show(Parse(c[0])); got != c[1] {
			t.Errorf("%q:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestLinesAndSpans(t *testing.T) {
	line := Parse("f() {\n  a | b | sudo c $(d) > out\n}")
	c := line.Commands[len(line.Commands)-1]
	if c.Program() != "c" || c.Line != 2 || c.Function != "f" || c.Piped != (Span{0, 2}) || c.Substituted != (Span{2, 3}) {
		t.Errorf("got %+v", c)
	}
	if len(line.Writes) != 1 || line.Writes[0].Target.Text != "out" || line.Writes[0].Line != 2 {
		t.Errorf("got %+v", line.Writes)
	}
}

func TestLimits(t *testing.T) {
	for _, unit := range []string{"(", "( ", "$(", "{ ", "if ", "a|", "a;", "${x:-", "\"$(", "env ", "eval "} {
		if line := Parse(strings.Repeat(unit, MaxBytes/len(unit)-1) + "a"); !line.OverLimit() || !line.Unreadable {
			t.Errorf("%q without end is within the limits", unit)
		}
	}
	if !Parse(strings.Repeat("a", MaxBytes+1)).OverLimit() {
		t.Error("a long line is within the limits")
	}
	if line := Parse(strings.Repeat("a --flag value && ", 1000) + "b"); line.Unreadable || len(line.Commands) != 1001 {
		t.Error("a long list is not read")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`sudo -u x env A=1 sh -c 'a | b' > f`, "cat <<E\n$(a)\nE", `find -exec xargs -I{} {} +`, "a ${b:-`c`} $'\\x41' &>d",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := Parse(text)
		for _, c := range line.Commands {
			if len(c.Words) == 0 || c.Piped.To > len(line.Commands) || c.Substituted.To > len(line.Commands) {
				t.Fatalf("a malformed command: %+v", c)
			}
		}
		words := strings.Split(text, " ")
		if joined := Parse(Join(words)); !joined.Unreadable && !strings.Contains(text, "\r") {
			isSame := func(w Word, s string) bool { return w.Text == s && !w.Dynamic }
			if !slices.EqualFunc(joined.Commands[0].Words, words, isSame) {
				t.Errorf("%q is read back as %s", words, show(joined))
			}
		}
	})
}
