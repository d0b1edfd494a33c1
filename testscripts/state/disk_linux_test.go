package state

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A file size limit makes each of the gateway's writes fail, as a full disk does. Setting one needs no privilege.
func TestWhileNothingCanBeWrittenCallsAreDenied(t *testing.T) {
	r := newRig(t, t.TempDir())
	g := r.serve()
	limit := func(bytes uint64) func() {
		return func() {
			err := unix.Prlimit(g.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	checkOutage(t, r, g, limit(0), limit(unix.RLIM_INFINITY))
}
