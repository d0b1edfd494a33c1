package upstream

import (
	"cmp"
	"fmt"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Init does nothing on Windows, where job objects end the child processes if the gateway is killed.
func Init() {}

// A processGroup is a child and all that it starts. It is a job object, which Windows ends when its last handle closes.
// That also happens when this process is killed.
type processGroup struct{ job windows.Handle }

func startGroup(cmd *exec.Cmd) (*processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	g := &processGroup{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.release()
		return nil, err
	}
	var assignErr error
	handleErr := cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err := cmp.Or(handleErr, assignErr); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		g.release()
		return nil, fmt.Errorf("putting the process into a job object: %w", err)
	}
	return g, nil
}

// Windows has no SIGTERM, so terminate is the same as kill.
func (g *processGroup) terminate() { g.kill() }
func (g *processGroup) kill()      { _ = windows.TerminateJobObject(g.job, 1) }

// release kills what is left of the group. The group must not be used afterwards.
func (g *processGroup) release() { _ = windows.CloseHandle(g.job) }
