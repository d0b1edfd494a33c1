//go:build unix

package upstream

import (
	"fmt"
	"os/exec"
	"syscall"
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

// release kills what is left of the group. It is the last call on g.
func (g *processGroup) release() {
	g.kill()
	reaper.report(g.id, false)
}
