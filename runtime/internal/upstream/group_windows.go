package upstream

import (
	"fmt"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Init does nothing on Windows, where job objects do the work of the reaper.
func Init() {}

// A group is a child and all that it starts: a job object, which Windows ends when its last handle
// closes, so also when this process is killed.
type group struct{ job windows.Handle }

func startGroup(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	g := &group{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.kill()
		return nil, err
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err == nil {
		err = assignErr
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		g.kill()
		return nil, fmt.Errorf("putting the process into a job object: %w", err)
	}
	return g, nil
}

// terminate ends the group: Windows has no polite signal for it.
func (g *group) terminate() { _ = windows.TerminateJobObject(g.job, 1) }

// kill ends what is left of the group. It is the last call on g.
func (g *group) kill() { _ = windows.CloseHandle(g.job) }

// force ends the group.
func (g *group) force() { g.terminate() }
