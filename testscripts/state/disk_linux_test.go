package state

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of its files makes each of the gateway's writes fail, as a full disk does, and needs no privilege.
func TestWhileNothingCanBeWrittenCallsAreDenied(t *testing.T) {
	r := newRig(t, t.TempDir())
	g := r.serve()
	limit := func(bytes uint64) func() {
		return func() {
			if err := unix.Prlimit(g.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	outage(t, r, g, limit(0), limit(unix.RLIM_INFINITY))
}
