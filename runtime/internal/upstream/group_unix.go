//go:build unix

package upstream

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// A group is a child and all that it starts.
type group struct{ id int }

// startGroup starts cmd as the leader of a new process group, which ends even if this process is
// killed.
func startGroup(cmd *exec.Cmd) (*group, error) {
	if err := reaper.start(); err != nil {
		return nil, fmt.Errorf("starting the process that cleans up after the gateway: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	reaper.note(cmd.Process.Pid, true)
	return &group{id: cmd.Process.Pid}, nil
}

// terminate asks the group to end.
func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

// force ends the group.
func (g *group) force() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

// kill ends what is left of the group. It is the last call on g.
func (g *group) kill() {
	g.force()
	reaper.note(g.id, false)
}

// The reaper is a second copy of this program that reads the ids of live groups from a pipe. The
// pipe closes however the gateway dies, and the reaper then kills them. Linux's parent-death
// signal would not do: it misses grandchildren, which is where npx and uvx put the real server.
var reaper = reaperLink{groups: map[int]bool{}}

const reaperName = "mcpfw-reaper"

type reaperLink struct {
	mu     sync.Mutex
	pipe   io.WriteCloser // nil while no reaper runs
	groups map[int]bool
}

func (r *reaperLink) start() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pipe != nil {
		return nil
	}
	// On Linux this name still works after an upgrade has replaced the file.
	self := "/proc/self/exe"
	if _, err := os.Stat(self); err != nil {
		if self, err = os.Executable(); err != nil {
			return err
		}
	}
	cmd := &exec.Cmd{Path: self, Args: []string{reaperName}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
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

func (r *reaperLink) note(id int, live bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.groups[id] = true; !live {
		delete(r.groups, id)
	}
	if r.pipe != nil {
		_, _ = fmt.Fprintln(r.pipe, id, live)
	}
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == reaperName {
		reap(os.Stdin)
		os.Exit(0)
	}
}

func reap(pipe io.Reader) {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	groups := map[int]bool{}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		var id int
		var live bool
		// To kill(2), ids below 2 would mean far more than one group.
		if _, err := fmt.Sscan(lines.Text(), &id, &live); err != nil || id < 2 {
			continue
		}
		if groups[id] = true; !live {
			delete(groups, id)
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
