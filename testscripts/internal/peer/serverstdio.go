package peer

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The test binary also serves as the child process. With forwardArg, it forwards lines between its
// standard streams and the test. With lingerArg, it only stays alive until the test ends.
const (
	forwardArg = "-peer.carry"
	lingerArg  = "-peer.linger"
)

func init() {
	if len(os.Args) < 3 || os.Args[1] != forwardArg && os.Args[1] != lingerArg {
		return
	}
	socket, err := net.Dial("tcp", os.Args[2])
	if err != nil {
		os.Exit(1)
	}
	helper := os.Args[1] == lingerArg
	_ = json.NewEncoder(socket).Encode(Child{Env: os.Environ(), Helper: helper})
	if helper {
		_, _ = io.Copy(io.Discard, socket)
		os.Exit(0)
	}
	if os.Getenv(WithHelper) != "" {
		_ = exec.Command(os.Args[0], lingerArg, os.Args[2]).Start()
	}
	go func() {
		_, _ = io.Copy(socket, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, socket)
	os.Exit(1)
}

// WithHelper, in a server's env, makes each child start another process that never ends by itself.
const WithHelper = "PEER_WITH_HELPER"

// A Child is a process of a stdio server.
type Child struct {
	Env    []string
	Helper bool
	socket net.Conn
}

// Children returns the server's processes that are alive.
func (s *Server) Children() []Child {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.children)
}

// Crash makes each of the server's processes exit with status 1.
func (s *Server) Crash() {
	for _, child := range s.Children() {
		_ = child.socket.Close()
	}
}

func (s *Server) listenStdio(t testing.TB) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	s.config = fmt.Sprintf("command: [%q, %q, %q]", self, forwardArg, listener.Addr())
	t.Cleanup(func() {
		_ = listener.Close()
		s.Crash()
	})
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serveChild(socket)
		}
	}()
}

func (s *Server) serveChild(socket net.Conn) {
	lines := bufio.NewReader(socket)
	child := Child{socket: socket}
	if first, err := lines.ReadBytes('\n'); err != nil || json.Unmarshal(first, &child) != nil {
		return
	}
	s.mu.Lock()
	s.children = append(s.children, child)
	s.mu.Unlock()
	serverCtx, cancel := context.WithCancel(context.Background())
	defer func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.children = slices.DeleteFunc(s.children, func(c Child) bool { return c.socket == socket })
	}()
	var writing sync.Mutex
	write := func(line string, _ bool) {
		writing.Lock()
		defer writing.Unlock()
		_, _ = io.WriteString(socket, line+"\n")
	}
	conn := s.newConn()
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		m, _ := jsonval.Parse(line, jsonval.Limits{})
		if work := s.receive(&Call{Value: m, Context: serverCtx, conn: conn, write: write}); work != nil {
			go work()
		} else if m.Get("method").Text() == "notifications/initialized" {
			s.addStream(&Call{Context: serverCtx, conn: conn, write: write})
		}
	}
}
