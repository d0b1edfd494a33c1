package upstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// grace is how long a child has to end once its input is closed, and again once it is told to.
const grace = time.Second

// inherited is all that a child sees of the gateway's environment.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// A child is a server that speaks on its standard input and output.
type child struct {
	server *Server
	user   string // whose share it counts against
	router
	noise    noise
	stdin    *os.File
	lines    chan []byte
	group    *group
	stopping sync.Once
	exited   chan struct{} // the process has ended
	done     chan struct{} // and all that it wrote has been read
	err      error         // why, once done
}

func (s *Server) command() (*exec.Cmd, error) {
	if len(s.config.Command) == 0 {
		return nil, errors.New("it has neither `url` nor `command`")
	}
	x := expander{server: s}
	var args []string
	for _, arg := range s.config.Command {
		args = append(args, x.expand(arg))
	}
	env := []string{} // nil would pass everything on
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range s.config.Env {
		env = append(env, name+"="+x.expand(value))
	}
	cmd := exec.Command(findProgram(args[0], x.expand(s.config.Env["PATH"])), args[1:]...)
	cmd.Env, cmd.Dir = env, x.expand(s.config.Dir)
	return cmd, x.err
}

// findProgram looks in the server's own PATH, which is how people point a client at their npx.
func findProgram(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && filepath.Base(name) == name {
			return found
		}
	}
	return name
}

func (s *Server) startChild(owner string, stray func(wire.Message)) (*child, error) {
	cmd, err := s.command()
	if err != nil {
		return nil, err
	}
	if !children.admit(owner) {
		return nil, ErrBusy
	}
	c := &child{
		server: s, user: owner, router: router{stray: stray}, noise: newNoise(s),
		lines: make(chan []byte), exited: make(chan struct{}), done: make(chan struct{}),
	}
	if err := c.start(cmd); err != nil {
		children.release(owner)
		return nil, fmt.Errorf("it cannot be started: %s; check its `command` and `dir`", s.mask(err.Error()))
	}
	return c, nil
}

// start makes the pipes itself: exec's would close at the child's exit, with its last answer unread.
func (c *child) start(cmd *exec.Cmd) error {
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
		c.group, err = startGroup(cmd)
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return err
	}
	c.stdin = inW
	var readers sync.WaitGroup
	var readErr error
	readers.Go(func() { c.noise.copy(errR) })
	readers.Go(func() {
		readErr = c.read(outR)
		go c.stop()
	})
	go c.feed()
	go func() {
		_ = cmd.Wait()
		c.group.kill()
		close(c.exited)
		// A process that left the group may hold the pipes open.
		timer := time.AfterFunc(patience+grace, func() { closeAll(outR, errR) })
		readers.Wait()
		timer.Stop()
		closeAll(inW, outR, errR)
		children.release(c.user)
		if c.err = readErr; c.err == nil {
			c.err = fmt.Errorf("its process ended (%v)", cmd.ProcessState)
		}
		close(c.done)
	}()
	return nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// feed is the only writer, so that a child that has stopped reading blocks nobody for good.
func (c *child) feed() {
	for {
		select {
		case line := <-c.lines:
			if _, err := c.stdin.Write(line); err != nil {
				c.stop()
				return
			}
		case <-c.exited:
			return
		}
	}
}

func (c *child) write(ctx context.Context, m wire.Message) error {
	select {
	case c.lines <- append(m.Line(nil), '\n'):
		return nil
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *child) failure() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

func (c *child) stop() {
	c.stopping.Do(func() {
		for _, step := range []func(){func() { _ = c.stdin.Close() }, c.group.terminate, c.group.force} {
			step()
			select {
			case <-c.exited:
				return
			case <-time.After(grace):
			}
		}
	})
	<-c.done
}
