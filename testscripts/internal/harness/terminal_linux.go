package harness

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpfw/mcpfw/internal/must"
)

// Terminal opens a pseudo-terminal, which is closed when the test ends. The test types into `keyboard`, and reads the
// screen from it. A process gets `terminal`.
func Terminal(t testing.TB) (keyboard, terminal *os.File) {
	keyboard = must.Get(os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0))
	fd := int(keyboard.Fd())
	must.Succeed(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must.Succeed(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200}))
	path := fmt.Sprint("/dev/pts/", must.Get(unix.IoctlGetUint32(fd, unix.TIOCGPTN)))
	terminal = must.Get(os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0))
	t.Cleanup(func() {
		terminal.Close()
		keyboard.Close()
	})
	return keyboard, terminal
}
