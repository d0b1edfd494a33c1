package database

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

const (
	maxGroupJobs  = 128
	maxGroupLocks = 512                  // PostgreSQL has only a few thousand locks for all its clients
	maxAsyncJobs  = 4096                 // UpdateAsync blocks once a queue is this long
	asyncDelay    = 5 * time.Millisecond // how long an async job waits for others to share its commit
	idleTimeout   = 10 * time.Second     // how long an empty queue keeps its goroutine
)

// A job is one update. The jobs that share a transaction are a group.
type job struct {
	scope Scope
	work  func(*Tx) error // nil for [DB.Flush], which only waits for the jobs ahead of it
	err   error
	done  chan struct{} // nil if nobody waits
}

// A queue has a goroutine that commits its jobs in order. Jobs that arrive during a commit share the next transaction.
type queue struct {
	jobs   []*job
	dueNow bool // commit without waiting for asyncDelay
	wake   chan struct{}
	conn   *Conn // belongs to the goroutine; SQLite's is kept between commits
}

type queues struct {
	mu      sync.Mutex // also guards each queue's jobs and dueNow
	byName  map[string]*queue
	closed  bool
	running sync.WaitGroup
}

// enqueue adds a job to its queue, and starts the queue's goroutine if necessary.
func (db *DB) enqueue(j *job, blocking bool) error {
	name := j.scope.Queue
	if db.Dialect.singleWriter || len(j.scope.Locks) == 0 {
		name = ""
	}
	qs := &db.queues
	qs.mu.Lock()
	if qs.closed {
		qs.mu.Unlock()
		return fmt.Errorf("%w: it is closed", ErrUnavailable)
	}
	q := qs.byName[name]
	if q == nil {
		q = &queue{wake: make(chan struct{}, 1)}
		qs.byName[name] = q
		qs.running.Go(func() { db.runQueue(name, q) })
	}
	blocking = blocking || len(q.jobs) >= maxAsyncJobs
	if blocking {
		j.done = make(chan struct{})
	}
	if len(q.jobs) == 0 || blocking && !q.dueNow {
		wait.Signal(q.wake)
	}
	q.jobs, q.dueNow = append(q.jobs, j), q.dueNow || blocking
	qs.mu.Unlock()
	if !blocking {
		return nil
	}
	<-j.done
	return j.err
}

// runQueue commits a queue's jobs until it is idle or writes are stopped.
func (db *DB) runQueue(name string, q *queue) {
	qs := &db.queues
	timer := time.NewTimer(idleTimeout)
	for timedOut := false; ; {
		qs.mu.Lock()
		empty, due := len(q.jobs) == 0, q.dueNow || timedOut || qs.closed
		if empty && (timedOut || qs.closed) {
			delete(qs.byName, name)
			qs.mu.Unlock()
			q.releaseConn()
			return
		}
		qs.mu.Unlock()
		timedOut = false
		switch {
		case empty:
			timer.Reset(idleTimeout)
		case !due:
			timer.Reset(asyncDelay)
		default:
			runtime.Gosched() // on a busy machine, this lets calls that are ready to run join the group
			db.commitNextGroup(q)
			continue
		}
		select {
		case <-q.wake:
		case <-timer.C:
			timedOut = true
		}
	}
}

func (db *DB) commitNextGroup(q *queue) {
	group := db.queues.take(q, false)
	var err error
	if slices.ContainsFunc(group, func(j *job) bool { return j.work != nil }) {
		err = db.commit(q, group)
		db.recordWrite(err)
	}
	if err != nil {
		// Fail the queue's other jobs too. Otherwise the last job would wait through a time-out for each group ahead of it.
		group = append(group, db.queues.take(q, true)...)
	}
	for _, j := range group {
		j.err = cmp.Or(err, j.err)
		if j.done != nil {
			close(j.done)
		}
	}
}

// take removes and returns as many of a queue's jobs as fit in one transaction or, if `all` is true, every job.
func (qs *queues) take(q *queue, all bool) []*job {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	group, locks := q.jobs, 0
	q.jobs = nil
	for i, j := range group {
		locks += len(j.scope.Locks)
		if !all && i > 0 && (i == maxGroupJobs || locks > maxGroupLocks) {
			group, q.jobs = slices.Clip(group[:i]), group[i:]
			break
		}
	}
	q.dueNow = len(q.jobs) > 0
	return group
}

func (q *queue) releaseConn() {
	if q.conn != nil {
		q.conn.release()
		q.conn = nil
	}
}

// StopWrites commits what is queued and refuses further updates. Reads still work.
func (db *DB) StopWrites() {
	db.queues.mu.Lock()
	db.queues.closed = true
	for _, q := range db.queues.byName {
		wait.Signal(q.wake)
	}
	db.queues.mu.Unlock()
	db.queues.running.Wait()
}

// Flush waits for this process's async updates, so that a query sees them.
func (db *DB) Flush() {
	_ = db.enqueue(&job{}, true) // a failure is logged, and the query may still work
}
