package upstream

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

func (s *Server) command() (*exec.Cmd, error) {
	if len(s.config.Command) == 0 {
		return nil, errors.New("it has neither `url` nor `command`")
	}
	x := expander{server: s}
	var args []string
	for _, arg := range s.config.Command {
		args = append(args, x.expand(arg))
	}
	cmd := exec.Command(findProgram(args[0], x.expand(s.config.Env["PATH"])), args[1:]...)
	cmd.Env, cmd.Dir = s.childEnvironment(&x), x.expand(s.config.Dir)
	return cmd, x.err
}

// findProgram looks a program up in the PATH from the server's `env`, which people set so that npx, say, is found.
func findProgram(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		found, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) && filepath.Base(name) == name {
			return found
		}
	}
	return name
}

// A Process is a child as the operating system has started it.
type Process struct {
	Stdin           io.WriteCloser
	Stdout, Stderr  io.ReadCloser
	Wait            func() (status string)
	Terminate, Kill func()
}

// startProcess starts cmd with its own pipes: os/exec closes its pipes when the child exits, and could lose a response.
func startProcess(cmd *exec.Cmd) (Process, error) {
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	var group *processGroup
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
		group, err = startGroup(cmd)
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return Process{}, err
	}
	wait := func() string {
		_ = cmd.Wait()
		group.release()
		return cmd.ProcessState.String()
	}
	return Process{inW, outR, errR, wait, group.terminate, group.kill}, nil
}

func closeAll(files ...io.Closer) {
	for _, f := range files {
		_ = f.Close()
	}
}
