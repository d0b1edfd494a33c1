package gateway

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

const pollInterval = 250 * time.Millisecond

// watch reloads the policy when its files change. It polls, because file notifications miss network drives and the
// symlinks that Kubernetes swaps. Files must be the same at two polls in a row, so that none is read half written.
func (g *Gateway) watch() {
	var previous snapshot
	ticks := time.Tick(pollInterval)
	for {
		select {
		case <-g.ctx.Done():
			return
		case <-ticks:
		}
		g.keyPair.poll()
		g.loading.Lock()
		now := snapshotOf(g.cfg.Source.Files())
		switch {
		case !now.equal(previous):
		case !now.equal(g.loadedFiles):
			g.failedLoad = retry{}
			_ = g.reload(onChange) // it logs the outcome
		case g.failedLoad.isDue():
			_ = g.reload(g.lastCause)
		}
		g.loading.Unlock()
		previous = now
	}
}

// A retry says when to repeat a load that has failed. Any load is repeated, since its error does not tell whether the
// cause will pass, as a lack of file descriptors or memory does.
type retry struct {
	failures int
	due      time.Time
	message  string
}

// note takes a load's result and duration, and reports whether its error differs from the one before.
func (r *retry) note(err error, took time.Duration) (isNews bool) {
	if err == nil {
		*r = retry{}
		return false
	}
	isNews = err.Error() != r.message
	// A policy that stays broken takes at most a tenth of a processor.
	*r = retry{r.failures + 1, time.Now().Add(max(wait.Backoff(r.failures+2), 9*took)), err.Error()}
	return isNews
}

func (r *retry) isDue() bool { return r.failures > 0 && !time.Now().Before(r.due) }

// A snapshot has the metadata of some files, by name. It leaves out files that do not exist.
type snapshot map[string]os.FileInfo

func snapshotOf(files []string) snapshot {
	s := snapshot{}
	for _, name := range files {
		if info, err := os.Stat(name); err == nil {
			s[name] = info
		}
	}
	return s
}

func (s snapshot) equal(other snapshot) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
	})
}

// isCurrent reports whether the snapshot's files are still as it has them.
func (s snapshot) isCurrent() bool { return s.equal(snapshotOf(slices.Collect(maps.Keys(s)))) }
