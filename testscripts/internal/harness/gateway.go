package harness

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// OperatorToken is a developer's key on every gateway that this package starts.
const OperatorToken = "operator-of-the-test-gateway"

// Options say how to start a gateway.
type Options struct {
	Policy string // a directory or a bundle file
	State  string // the default is a temporary directory
	Args   []string
	Env    []string
	// Launcher is a command that ends by executing the gateway, whose command line follows it.
	Launcher []string
}

func (o *Options) command(t testing.TB, mode ...string) *exec.Cmd {
	t.Helper()
	if o.State == "" {
		o.State = t.TempDir()
	}
	cmd := Command(t, "serve", o.Policy, "--state", o.State)
	cmd.Args = append(append(cmd.Args, mode...), o.Args...)
	cmd.Env = append(append(cmd.Env, "MCPFW_OPERATOR_TOKEN="+OperatorToken), o.Env...)
	if len(o.Launcher) > 0 {
		cmd.Path, cmd.Args = o.Launcher[0], slices.Concat(o.Launcher, []string{cmd.Path}, cmd.Args[1:])
	}
	return cmd
}

// StdioCommand returns `mcpfw serve --stdio`, not started. Its log is shown if the test fails.
func StdioCommand(t testing.TB, o Options) *exec.Cmd {
	t.Helper()
	cmd := o.command(t, "--stdio")
	cmd.Stderr = newLog(t)
	return cmd
}

// Gateway is a running `mcpfw serve`. It ends with the test.
type Gateway struct {
	URL   string // such as http://127.0.0.1:40000
	State string

	t       testing.TB
	options Options
	log     *Log
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Serve starts a gateway for a policy, with more flags.
func Serve(t testing.TB, policy string, args ...string) *Gateway {
	t.Helper()
	return Start(t, Options{Policy: policy, Args: args})
}

// Start starts a gateway on a free port of loopback, and waits until it listens.
func Start(t testing.TB, o Options) *Gateway {
	t.Helper()
	g := &Gateway{t: t, options: o, log: newLog(t)}
	g.start("127.0.0.1:0")
	t.Cleanup(func() {
		_ = g.cmd.Process.Signal(os.Interrupt) // so that the gateway, if still running, stops its children
		select {
		case <-g.exited:
		case <-time.After(2 * time.Second):
			g.Kill()
		}
	})
	return g
}

var listening = regexp.MustCompile(`msg=listening url=(\S+)`)

func (g *Gateway) start(address string) {
	g.t.Helper()
	cmd := g.options.command(g.t, "--listen", address)
	exited, before := make(chan struct{}), len(g.Log())
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = g.log, g.log, time.Second
	if err := cmd.Start(); err != nil {
		g.t.Fatal(err)
	}
	g.cmd, g.exited, g.State = cmd, exited, g.options.State
	go func() {
		_ = cmd.Wait() // Wait reads the status
		close(exited)
	}()
	g.URL = g.waitFor(listening, before)[1]
}

// waitFor returns the first match after offset in the log.
func (g *Gateway) waitFor(pattern *regexp.Regexp, offset int) (match []string) {
	g.t.Helper()
	Eventually(g.t, "the log to match "+pattern.String(), func() bool {
		ended := !g.running()
		match = pattern.FindStringSubmatch(g.Log()[offset:])
		if match == nil && ended {
			g.t.Fatalf("the gateway ended (%v) before its log matched %s", g.cmd.ProcessState, pattern)
		}
		return match != nil
	})
	return match
}

func (g *Gateway) running() bool {
	select {
	case <-g.exited:
		return false
	default:
		return true
	}
}

// Pid returns the process's id.
func (g *Gateway) Pid() int { return g.cmd.Process.Pid }

// Signal sends a signal, and skips the test on a system that has no signals.
func (g *Gateway) Signal(signal os.Signal) {
	g.t.Helper()
	if os.PathSeparator != '/' {
		g.t.Skip("this test needs signals")
	}
	if err := g.cmd.Process.Signal(signal); err != nil {
		g.t.Fatal(err)
	}
}

// Stop asks the gateway to drain, and waits for it to exit with status 0.
func (g *Gateway) Stop() {
	g.t.Helper()
	g.Signal(syscall.SIGTERM)
	g.Wait()
}

// Wait waits for the gateway to end with status 0.
func (g *Gateway) Wait() {
	g.t.Helper()
	Eventually(g.t, "the gateway to end", func() bool { return !g.running() })
	if !g.cmd.ProcessState.Success() {
		g.t.Errorf("the gateway ended with %v", g.cmd.ProcessState)
	}
}

// Kill ends the process with no warning.
func (g *Gateway) Kill() {
	_ = g.cmd.Process.Kill() // the process may have ended already
	<-g.exited
}

// Restart kills the gateway if it still runs, and starts it on the same port and state.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Kill()
	_, address, _ := strings.Cut(g.URL, "://")
	g.start(address)
}

var reloaded = regexp.MustCompile(`msg="policy (loaded|unchanged|refused)[^\n]* cause=signal`)

// Reload sends SIGHUP, waits for the outcome, and reports whether the policy was accepted.
func (g *Gateway) Reload() bool {
	g.t.Helper()
	before := len(g.Log())
	g.Signal(syscall.SIGHUP)
	return g.waitFor(reloaded, before)[1] != "refused"
}

// Log returns all that the gateway has printed, across restarts.
func (g *Gateway) Log() string { return g.log.String() }

// WaitLog waits until the log contains text.
func (g *Gateway) WaitLog(text string) {
	g.t.Helper()
	g.waitFor(regexp.MustCompile(regexp.QuoteMeta(text)), 0)
}

// A Log collects what processes print. Any goroutine may read it meanwhile. The zero value is empty.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// newLog returns a log that is checked for data races when the test ends, and shown if the test has failed.
func newLog(t testing.TB) *Log {
	l := &Log{}
	t.Cleanup(func() {
		text := l.String()
		// A gateway that is built with -race reports a race and goes on, and most tests never read its exit status.
		if start := strings.Index(text, "WARNING: DATA RACE"); start >= 0 {
			t.Errorf("the gateway has a data race:\n%.8000s", text[start:])
		}
		if t.Failed() {
			t.Logf("the end of the gateway's log:\n%s", text[max(0, len(text)-8000):])
		}
	})
	return l
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
