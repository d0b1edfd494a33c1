package login

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// A laptop has a home, and a project whose policy has the hosted server `docs`. When the test ends, no token may be in
// any of its files, or in anything that mcpfw has printed.
type laptop struct {
	t             *testing.T
	provider      *oauthtest.Provider
	server        *oauthtest.Server
	home, project string
	env           []string
	printed       harness.Log
}

func newLaptop(t *testing.T) *laptop {
	l := &laptop{t: t, provider: oauthtest.NewProvider(t), home: t.TempDir()}
	l.server, l.project = l.provider.NewServer(t, nil), filepath.Join(l.home, "project")
	l.env = []string{"HOME=" + l.home, "XDG_STATE_HOME=" + l.home, "BROWSER=", "DISPLAY=", "WAYLAND_DISPLAY="}
	l.setPolicy(l.server.URL, "oauth: {flow: user}")
	t.Cleanup(l.checkForLeaks)
	return l
}

// useState gives every command another state, and a key for it.
func (l *laptop) useState(state string) {
	l.env = append(l.env, "MCPFW_STATE="+state, "MCPFW_TOKEN_KEY="+newKey())
}

func newKey() string { return rand.Text() + rand.Text() }

func (l *laptop) state() string { return filepath.Join(l.home, "mcpfw") }

func (l *laptop) write(name, text string) string {
	path := filepath.Join(l.project, name)
	must.Succeed(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(l.t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func (l *laptop) setPolicy(url, settings string) {
	l.write("policy.yaml", fmt.Sprintf(`version: 1
servers:
  docs: {url: %q, %s}
policies:
  all: {default: true, rules: [{id: all, verdict: allow}]}
`, url, settings))
}

func (l *laptop) checkForLeaks() {
	texts := map[string]string{"the output": l.printed.String()}
	must.Succeed(l.t, filepath.WalkDir(l.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path) // SQLite's log may have gone by now
			texts[path] = string(data)
		}
		return nil
	}))
	for place, text := range texts {
		for _, secret := range l.provider.Secrets() {
			if strings.Contains(text, secret) {
				l.t.Errorf("%s has the secret %s", place, secret)
			}
		}
	}
}

func (l *laptop) command(args ...string) *exec.Cmd {
	cmd := harness.Command(l.t, args...)
	cmd.Dir, cmd.Env = l.project, append(cmd.Env, l.env...)
	return cmd
}

// A process is a command that runs.
type process struct {
	*laptop
	cmd      *exec.Cmd
	keyboard io.Writer
	out      harness.Log
}

func (l *laptop) start(args ...string) *process { return l.startCommand(l.command(args...)) }

func (l *laptop) startCommand(cmd *exec.Cmd) *process {
	p := &process{laptop: l, cmd: cmd}
	if cmd.Stdin == nil {
		p.keyboard = must.Get(cmd.StdinPipe())
	}
	if cmd.Stderr == nil {
		cmd.Stderr = io.MultiWriter(&p.out, &l.printed)
	}
	cmd.Stdout = cmd.Stderr
	must.Succeed(l.t, cmd.Start())
	l.t.Cleanup(func() {
		if l.t.Failed() {
			l.t.Logf("%s printed:\n%s", cmd.Args[1:], &p.out)
		}
		_ = cmd.Process.Kill()
	})
	return p
}

// await waits until the process has printed a match, and returns its last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	var found []string
	harness.Eventually(p.t, pattern, func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(p.out.String())
		return found != nil
	})
	return found[len(found)-1]
}

// approve signs in at the address that the process prints, and returns the one to which the provider redirects.
func (p *process) approve(user string) string {
	p.t.Helper()
	return must.Get(p.provider.Approve(p.await(`(http\S+/authorize\S+)\s`), user)).String()
}

// visit returns the page at an address.
func (l *laptop) visit(address string) string {
	res, err := http.DefaultClient.Do(must.Get(http.NewRequestWithContext(l.t.Context(), http.MethodGet, address, nil)))
	must.Succeed(l.t, err)
	defer res.Body.Close()
	return string(must.Get(io.ReadAll(res.Body)))
}

// ends waits for the process, which must have that status and have printed those texts.
func (p *process) ends(status int, texts ...string) string {
	p.t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%s: got %v, want status %d", p.cmd.Args[1:], err, status)
	}
	wantText(p.t, p.out.String(), texts...)
	return p.out.String()
}

func wantText(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in:\n%s", text, got)
		}
	}
}

// run runs a line of words, as ends describes.
func (l *laptop) run(line string, status int, texts ...string) string {
	l.t.Helper()
	return l.start(strings.Fields(line)...).ends(status, texts...)
}

// login runs `mcpfw login`, and signs in as the user.
func (l *laptop) login(user string, args ...string) string {
	l.t.Helper()
	p := l.start(append([]string{"login", "--no-browser"}, args...)...)
	wantText(l.t, l.visit(p.approve(user)), "You are signed in")
	return p.ends(0, "Signed in to")
}

// A gateway is `serve --stdio`, with its client.
type gateway struct {
	*peer.Client
	cmd *exec.Cmd
}

func (l *laptop) serve(args ...string) gateway {
	cmd := l.command(append(strings.Fields("serve --stdio --server docs --log-level debug --record-args"), args...)...)
	cmd.Stderr = &l.printed
	g := gateway{peer.Spawn(l.t, cmd, peer.SessionBased), cmd}
	l.t.Cleanup(func() { fmt.Fprint(&l.printed, g.Transcript()) })
	return g
}

func (g gateway) whoami() string { return g.Call("whoami", `{}`).Text() }
