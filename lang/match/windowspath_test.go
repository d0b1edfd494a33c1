package match

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDrives(t *testing.T) {
	for _, pattern := range []string{`C:\\w\\**`, "C:/w/**", "c:/w/**", `\\\\?\\C:\\w\\**`} {
		checkValues(t, `path_glob "`+pattern+`"`, map[results][]string{
			yes: {`C:\w\a`, "C:/w/a", `c:\w\a`, `c:/w\a`, `\\?\C:\w\a`, `\\.\c:\w\a`},
			no:  {`C:\w\..\x`, `D:\w\a`, `\\?\D:\w\a`, "/mnt/d/w/a", `\\host\d$\w\a`},
			doubt: {
				`c:\W\a`, `C:\..\w\a`, `\w\a`, `C:w\a`, `\??\C:\w\a`, `\\localhost\c$\w\a`, `\\?\UNC\127.0.0.1\C$\w\a`,
				"/c/w/a", "/mnt/c/w/a", "/cygdrive/c/w/a", `\\?\Volume{1-2}\w\a`, `\\.\GLOBALROOT\Device\HarddiskVolume3\w\a`,
			},
		})
	}
	checkValues(t, `path_glob "D:/**"`, map[results][]string{no: {"/w/a", "a"}, doubt: {"/mnt/d/a", "d:a"}})
	checkValues(t, `path_glob "**/.env"`, map[results][]string{doubt: {"C:.env"}})
	checkValuesIn(t, callIn("Read", `c:\w`, "", `c:\w`), `expands path_glob "{{project}}/**"`, map[results][]string{
		yes: {`C:\w\a`, `src\a`},
	})
	// On Windows, two slashes start a share.
	checkValuesIn(t, callIn("Read", `C:\w`, "", ""), `path_glob "/tmp/**"`, map[results][]string{
		yes: {"/tmp/a"}, doubt: {"//tmp/a/b"},
	})
}

func TestADeviceMayLeadAnywhere(t *testing.T) {
	devices := []string{
		`\\.\C:\..\UNC\nas\team\a`, `\\.\\UNC\nas\team\a`, `\\?\GLOBALROOT\Device\Mup\nas\team\a`, `\\?\Global\D:\w\a`,
		`\\.\BootPartition\w\a`, `\??\GLOBALROOT\SystemRoot\a`, `\\.\pipe\..\D:\w\a`, `\\.\PhysicalDrive0`,
		`\\.\UNC\x\y\..\..\..\D:\w\a`,
	}
	for _, patterns := range []string{`"//nas/team/**"`, `"D:/w/**"`, `["C:/**", "**/a"]`} {
		checkValues(t, "path_glob "+patterns, map[results][]string{
			doubt: devices, no: {`\\.\pipe\docker_engine`, `\\.\NUL`, `\\?\E:\b`, `\\?\UNC\x\y\b`},
		})
	}
	checkValuesIn(t, callIn("Read", `C:\w`, "", ""), `path_glob "**/.ssh/**"`, map[results][]string{doubt: devices})
	checkValuesIn(t, callIn("Read", `\\?\UNC`, "", ""), `path_glob "/nas/team/**"`,
		map[results][]string{doubt: {"nas/team/a"}})
}

func TestAHomeHasItsDrivesOtherNames(t *testing.T) {
	checkValues(t, `path_glob "~/secret/**"`, map[results][]string{
		doubt: {`\\localhost\c$\Users\me\secret\a`, "/c/Users/me/secret/a", "/mnt/c/Users/me/secret"}, no: {"/c/secret/a"},
	})
}

func TestTheRootHoldsNoShare(t *testing.T) {
	checkValuesIn(t, callIn("Read", `C:\w`, "", ""), `path_glob ["/**/*.md", "/tmp/**"]`, map[results][]string{
		yes: {`/docs/a.md`}, doubt: {`\\host\share\a.md`, "//host/share/a.md", `\\?\UNC\\tmp\a`},
	})
	for path, want := range map[string]bool{"file:////w/a": true, "/??/UNC/w/a": true, "file:///w/a": false, "/w//a": false} {
		if DependsOnWindows(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestShares(t *testing.T) {
	for _, pattern := range []string{"//nas/team/**", `\\\\nas\\team\\**`} {
		checkValues(t, `path_glob "`+pattern+`"`, map[results][]string{
			yes: {`\\nas\team\a`, "//nas/team/a", `\\nas\team`, `\\nas\\team\b\..\a`, `\\?\UNC\nas\team\a`},
			no:  {`\\nas\teams\a`, `\\other\team\a`, `\\nas.example\team\a`, `C:\nas\team\a`},
			doubt: {
				`\\NAS\Team\a`, "/nas/team/a", `\nas\team\a`, `nas\team\a`, "///nas/team/a", "file://nas/team/a",
				`\\nas\team\..\hr\a`, `\\nas\hr\..\team\a`, `\\other\..\nas\team\a`,
			},
		})
	}
	checkValues(t, `path_glob "/nas/team/**"`, map[results][]string{doubt: {`\\nas\team\a`}})
	checkValues(t, `path_glob "//nas/team/hr/**"`, map[results][]string{doubt: {`\\nas\team\..\..\hr\a`}})
	checkValues(t, `path_glob "//nas/**"`, map[results][]string{doubt: {"//nas/../etc/a"}})
	checkValues(t, `ignore_case path_glob "//nas/team/**"`, map[results][]string{yes: {`\\NAS\Team\a`}})

	const project = `\\wsl.localhost\debian\app`
	checkValuesIn(t, callIn("Read", project, `C:\Users\me`, project), `expands path_glob "{{project}}/**"`,
		map[results][]string{yes: {`src\a`, project + `\a`}, no: {"../b", `C:\app\a`}})
	checkValuesIn(t, callIn("Read", "/", "/", ""), `expands path_glob "{{home}}/w/**"`,
		map[results][]string{yes: {"/w/a", "w/a"}})
}

func TestShortNames(t *testing.T) {
	checkValues(t, `path_glob "C:/docs/Personal files/**"`, map[results][]string{
		no:    {`C:\docs\PUBLIC~1\a`, `C:\docs\PERSON~1.TXT`, `C:\docs\PERS~1\a`, `C:\docs\personal~1\a`, `C:\PERSON~1\a`},
		doubt: {`C:\docs\PERSON~1\a`, `c:\docs\person~4`, `C:\docs\PERSO~12\a`, `C:\docs\PE4F0A~1\a`, "C:/docs/PERSON%7E1./a"},
	})
	checkValues(t, `path_glob ["**/.ssh/**", "**/.env*", "**/*.pem"]`, map[results][]string{
		no:    {`C:\Users\RUNNER~1\AppData\Local\Temp\a`, `C:\PROGRA~1\a.txt`, "master~1", "a~1.txt", "notes~", "fix/1234~1"},
		doubt: {`SSH~1\a`, "ENV~1", "ENV~1.LOC", "ENVPRO~1"},
	})
	checkValues(t, `path_glob ["**/.a", "**/.feed"]`, map[results][]string{doubt: {"A09AF~1", "FEED~1"}, no: {"1234~1"}})
	checkValues(t, `path_glob "**/.*"`, map[results][]string{no: {"HEAD~1", "HEAD~1.."}, doubt: {"GIT~1"}})
	checkValues(t, `path_glob "C:/w/**"`, map[results][]string{yes: {`C:\w\PERSON~1\a`}})
	checkValuesIn(t, callIn("Read", `C:\docs\PERSON~1`, "", ""), `path_glob "C:/docs/personal/**"`,
		map[results][]string{doubt: {"a"}})

	for _, c := range []struct {
		patterns PathPatterns
		path     string
		want     Outcome
	}{
		{PathPatterns{Match: []string{"C:/w/**"}, Except: []string{"C:/w/personal/**"}}, `C:\w\PERSON~1\a`, Pass | Fail},
		{PathPatterns{Match: []string{"**/secret*"}, Except: []string{"**/*.doc"}}, "secret~1.doc", Pass | Fail},
		{PathPatterns{Match: []string{"**"}, Except: []string{"C:/RUNNER~1/**"}}, `C:\RUNNER~1\a`, Fail},
		{PathPatterns{Match: []string{"**"}, Except: []string{"//nas/team/**"}}, `\\nas\team\a`, Fail},
	} {
		g, err := c.patterns.Compile()
		if err != nil {
			t.Fatal(err)
		}
		if got := g.Test(c.path); got != c.want {
			t.Errorf("%v on %s: got %b, want %b", c.patterns, c.path, got, c.want)
		}
	}
}

// shorten makes a short name as Windows does.
func shorten(long, tail string) string {
	long = strings.TrimLeft(strings.NewReplacer(" ", "", "+", "_", "é", "").Replace(long), ".")
	extension := ""
	if dot := strings.LastIndexByte(long, '.'); dot >= 0 {
		long, extension = long[:dot], long[dot:min(len(long), dot+1+shortExtension)]
	}
	long = strings.ReplaceAll(long, ".", "")
	return long[:min(len(long), shortStem-len(tail))] + tail + extension
}

func TestARestrictionFindsAFileByEachShortName(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 1)), []rune("abkx1..+ é")
	for range 5000 {
		name := []rune{'k', 'x'}
		for range random.IntN(14) {
			name = append(name, letters[random.IntN(len(letters))])
		}
		random.Shuffle(len(name), func(i, j int) { name[i], name[j] = name[j], name[i] })
		long := string(name) + "z"
		start, end := random.IntN(len(name)), random.IntN(3)
		pattern := []string{long, string(name[:start]) + "*", string(name[:start]) + "?" + string(name[start+1:]) + "z"}[end]
		g, err := NewPathGlob("C:/w/x/" + pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, tail := range []string{"~1", "~27", "09af~1"} {
			if short := shorten(long, tail); g.Test(`C:\w\x\`+strings.ToUpper(short))&Pass == 0 {
				t.Fatalf("%q does not find %q as %q", pattern, long, short)
			}
		}
	}
}
