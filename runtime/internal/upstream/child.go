package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
	"golang.org/x/time/rate"
)

// stopGrace is how long a child has to exit after its input is closed, and again after SIGTERM.
const stopGrace = time.Second

// inheritedEnv is all that a child sees of the gateway's environment.
var inheritedEnv = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// A child is a server process that uses the stdio transport.
type child struct {
	server *Server
	owner  string // the caller whose quota it uses
	router
	log      childLog
	stdin    *os.File
	lines    chan []byte
	group    *processGroup
	stopping sync.Once
	exited   chan struct{} // closed when the process has ended
	done     chan struct{} // closed when all its output has been read too
	err      error         // why it ended; set before done is closed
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
	env := []string{} // with nil, the child would inherit the whole environment
	for _, name := range inheritedEnv {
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

// findProgram searches the PATH in the server's `env`, which is how people tell an MCP client where their npx is.
func findProgram(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		found, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) && filepath.Base(name) == name {
			return found
		}
	}
	return name
}

func (s *Server) startChild(owner string, onUnsolicited func(wire.Message)) (*child, error) {
	cmd, err := s.command()
	if err != nil {
		return nil, err
	}
	if ok := quota.acquire(owner); !ok {
		return nil, ErrBusy
	}
	c := &child{
		server: s, owner: owner, router: router{onUnsolicited: onUnsolicited},
		log:   childLog{server: s, limiter: rate.NewLimiter(20, 200)},
		lines: make(chan []byte), exited: make(chan struct{}), done: make(chan struct{}),
	}
	if err := c.start(cmd); err != nil {
		quota.release(owner)
		return nil, fmt.Errorf("it cannot be started: %s; check its `command` and `dir`", s.mask(err.Error()))
	}
	return c, nil
}

// start makes its own pipes, because those of os/exec close when the child exits, perhaps with a response unread.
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
	readers.Go(func() { c.log.copy(errR) })
	readers.Go(func() {
		readErr = c.read(outR)
		go c.stop()
	})
	go c.writeLines()
	go func() {
		_ = cmd.Wait()
		c.group.release()
		close(c.exited)
		// A process that left the group may hold the pipes open.
		timer := time.AfterFunc(slowClientTimeout+stopGrace, func() { closeAll(outR, errR) })
		readers.Wait()
		timer.Stop()
		closeAll(inW, outR, errR)
		quota.release(c.owner)
		c.err = cmp.Or(readErr, fmt.Errorf("its process ended (%v)", cmd.ProcessState))
		close(c.done)
	}()
	return nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// writeLines is the only goroutine that writes to the child. Senders can therefore give up if the child stops reading.
func (c *child) writeLines() {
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

// stop closes the child's input, then terminates it, then kills it, until it exits.
func (c *child) stop() {
	c.stopping.Do(func() {
		for _, step := range []func(){func() { _ = c.stdin.Close() }, c.group.terminate, c.group.kill} {
			step()
			select {
			case <-c.exited:
				return
			case <-time.After(stopGrace):
			}
		}
	})
	<-c.done
}
