//go:build unix

package upstream

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A processGroup is a child and all that it starts.
type processGroup struct{ id int }

// startGroup starts cmd as the leader of a new process group, which ends even if this process is killed.
func startGroup(cmd *exec.Cmd) (*processGroup, error) {
	if err := reaper.start(); err != nil {
		return nil, fmt.Errorf("starting the process that cleans up after the gateway: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	reaper.report(cmd.Process.Pid, true)
	return &processGroup{id: cmd.Process.Pid}, nil
}

func (g *processGroup) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }
func (g *processGroup) kill()      { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

// release kills what is left of the group. The group must not be used afterwards.
func (g *processGroup) release() {
	g.kill()
	reaper.report(g.id, false)
}

// reaperName is the argv[0] that makes this program run as the [reaper], if there are no other arguments.
const reaperName = "mcpfw-reaper"

// Init lets this program start child processes. Call it first in main. In the [reaper] process it never returns.
func Init() {
	if len(os.Args) == 1 && os.Args[0] == reaperName {
		runReaper(os.Stdin)
		os.Exit(0)
	}
	reaper.enabled.Store(true)
}

// The reaper is a second copy of this program that reads the IDs of live process groups from a pipe. The pipe closes
// however the gateway dies, and the reaper then kills those groups. Linux's parent-death signal is not enough: it
// misses grandchildren, which is where npx and uvx put the real server.
var reaper = reaperClient{groups: liveGroups{}}

// reaperClient is the gateway's end of the pipe to the reaper.
type reaperClient struct {
	enabled atomic.Bool // set by [Init], without which the copy would run the program's usual main
	mu      sync.Mutex
	pipe    io.WriteCloser // nil while no reaper runs
	groups  liveGroups
}

type liveGroups map[int]bool

func (g liveGroups) set(id int, live bool) {
	g[id] = true
	if !live {
		delete(g, id)
	}
}

var errNotInitialized = errors.New("call gateway.Init first in main, or in a test's TestMain")

// start starts the reaper, unless it is running.
func (r *reaperClient) start() error {
	if !r.enabled.Load() {
		return errNotInitialized
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pipe != nil {
		return nil
	}
	// On Linux, /proc/self/exe still works after an upgrade has replaced the executable.
	self := "/proc/self/exe"
	_, err := os.Stat(self)
	if err != nil {
		self, err = os.Executable()
	}
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{Path: self, Args: []string{reaperName}, Env: []string{}, Dir: "/"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.pipe = pipe
	for id := range r.groups {
		_, _ = fmt.Fprintln(pipe, id, true)
	}
	go func() {
		_ = cmd.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pipe = nil
	}()
	return nil
}

// report tells the reaper that a process group has started or ended.
func (r *reaperClient) report(id int, live bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.groups.set(id, live)
	if r.pipe != nil {
		_, _ = fmt.Fprintln(r.pipe, id, live)
	}
}

// runReaper reads reports until the pipe closes, and then ends the groups that are still live.
func runReaper(pipe io.Reader) {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	groups := liveGroups{}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		var id int
		var live bool
		// Skip IDs below 2: kill(-1) signals every process, and kill(0) this process's own group.
		if _, err := fmt.Sscan(lines.Text(), &id, &live); err == nil && id >= 2 {
			groups.set(id, live)
		}
	}
	if len(groups) == 0 {
		return
	}
	for id := range groups {
		_ = syscall.Kill(-id, syscall.SIGTERM)
	}
	time.Sleep(500 * time.Millisecond)
	for id := range groups {
		_ = syscall.Kill(-id, syscall.SIGKILL)
	}
}
