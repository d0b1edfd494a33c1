//go:build unix

package upstream

import (
	"fmt"
	"os/exec"
	"syscall"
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
	reaper.report(cmd.Process.Pid, true)
	return &group{id: cmd.Process.Pid}, nil
}

// terminate asks the group to end.
func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

// force ends the group.
func (g *group) force() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

// kill ends what is left of the group. It is the last call on g.
func (g *group) kill() {
	g.force()
	reaper.report(g.id, false)
}
