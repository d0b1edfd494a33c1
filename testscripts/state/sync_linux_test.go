package state

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// interceptSyncs makes each process that the test's goroutine starts from now on wait in fsync and fdatasync until
// onSync has returned. The system call then runs or, if onSync returns an error, fails with it. See seccomp_unotify(2).
func interceptSyncs(t *testing.T, onSync func(path string) unix.Errno) {
	runtime.LockOSThread() // the filter belongs to this thread, which ends with the test, and to its children
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FSYNC, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	must.Succeed(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		t.Skipf("this system cannot intercept a child's system calls: %v", errno)
	}
	var stop atomic.Bool
	var answering sync.WaitGroup
	answering.Go(func() {
		for !stop.Load() {
			if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}, 10); n > 0 {
				answerSync(listener, onSync)
			}
		}
	})
	t.Cleanup(func() {
		stop.Store(true)
		answering.Wait()
		unix.Close(int(listener))
	})
}

func answerSync(listener uintptr, onSync func(path string) unix.Errno) {
	var request struct { // struct seccomp_notif
		id     uint64
		thread uint32
		_      [20]byte
		args   [6]uint64
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return // a signal has interrupted the system call, which will be made again
	}
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", request.thread, request.args[0]))
	response := struct { // struct seccomp_notif_resp
		id, _ uint64
		errno int32
		flags uint32
	}{id: request.id, errno: -int32(onSync(path))}
	if response.errno == 0 {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
}

// A slowDisk has each file as it was at its last sync, which is all that a power cut is sure to leave.
type slowDisk struct {
	syncs atomic.Int64
	files sync.Map // contents by name
}

func (d *slowDisk) sync(path string) unix.Errno {
	if data, err := os.ReadFile(path); err == nil {
		time.Sleep(20 * time.Millisecond) // a call that does not wait arrives meanwhile
		d.files.Store(filepath.Base(path), data)
		d.syncs.Add(1)
	}
	return 0
}

// cutPower writes the database into a directory, as it would be found after a power cut.
func (d *slowDisk) cutPower(t *testing.T, dir string) {
	for _, name := range []string{"state.db", "state.db-wal"} {
		data, _ := d.files.LoadOrStore(name, []byte{})
		if err := os.WriteFile(filepath.Join(dir, name), data.([]byte), 0o600); err != nil {
			t.Error(err)
		}
	}
}

func TestNoCallIsSentBeforeItsSync(t *testing.T) {
	r, disk := newRig(t, t.TempDir()), new(slowDisk)
	// These are a call with no history, one that is counted, and one that uses an approval.
	afterCut := map[string]string{"echo": t.TempDir(), "five": t.TempDir(), "pay": t.TempDir()}
	for tool, dir := range afterCut {
		r.up.Tool(tool, func(*peer.Call) string {
			disk.cutPower(t, dir)
			return peer.Text("done")
		})
	}
	interceptSyncs(t, disk.sync)
	g := r.serve()
	g.Operator("POST", "/v1/approvals/"+call(g, "pay", `{}`).wantText(t, held).approvalID()+"/approve", "")
	for tool, dir := range afterCut {
		call(g, tool, `{}`, "Mcp-Firewall-Run", "run-"+tool).wantText(t, done)
		if !strings.Contains(harness.Run(t, "events", "--verdict", "allow", "--state", dir), "run-"+tool) {
			t.Errorf("%s reached its server before its event was on disk", tool)
		}
	}

	before := disk.syncs.Load()
	passed := inParallel(40, func(int) response { return call(g, "read", `{}`) })
	if syncs := disk.syncs.Load() - before; passed != 40 || syncs >= 40 {
		t.Errorf("%d of 40 calls passed, with %d syncs", passed, syncs)
	}
}

func TestWhileSyncsFailCallsAreDenied(t *testing.T) {
	r := newRig(t, t.TempDir())
	var failing atomic.Bool
	interceptSyncs(t, func(string) unix.Errno {
		if failing.Load() {
			return unix.EIO
		}
		return 0
	})
	checkOutage(t, r, r.serve(), func() { failing.Store(true) }, func() { failing.Store(false) })
}
