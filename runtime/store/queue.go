package store

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	maxGroup = 128                  // jobs in a transaction
	maxLocks = 512                  // in a transaction of several jobs: all of a PostgreSQL server shares one table of some thousands
	maxLazy  = 4096                 // queued jobs, beyond which every writer waits
	linger   = 5 * time.Millisecond // how long work that nobody waits for looks for company
	laneIdle = 10 * time.Second
)

// A job is one caller's part of a transaction.
type job struct {
	scope Scope
	work  func(*Tx) error // nil only waits for those ahead
	err   error
	done  chan struct{} // nil if nobody waits
}

// A lane commits its jobs in order, as many at a time as have gathered.
type lane struct {
	jobs   []*job
	urgent bool // somebody waits
	wake   chan struct{}
	writer *session // kept between groups, for SQLite
}

// queue holds the lanes that are running.
type queue struct {
	mu      sync.Mutex
	lanes   map[string]*lane
	closed  bool
	running sync.WaitGroup
}

// submit queues a job, and waits for its commit unless it is lazy.
func (s *Store) submit(j *job, lazy bool) error {
	name := j.scope.Lane
	if s.dialect.oneWriter || len(j.scope.Locks) == 0 {
		name = ""
	}
	q := &s.queue
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return errClosed
	}
	l := q.lanes[name]
	if l == nil {
		if q.lanes == nil {
			q.lanes = map[string]*lane{}
		}
		l = &lane{wake: make(chan struct{}, 1)}
		q.lanes[name] = l
		q.running.Go(func() { s.drive(name, l) })
	}
	lazy = lazy && len(l.jobs) < maxLazy
	if !lazy {
		j.done = make(chan struct{})
	}
	if len(l.jobs) == 0 || !lazy && !l.urgent {
		signal(l.wake)
	}
	l.jobs, l.urgent = append(l.jobs, j), l.urgent || !lazy
	q.mu.Unlock()
	if lazy {
		return nil
	}
	<-j.done
	return j.err
}

// drive runs a lane until it has been idle for a while.
func (s *Store) drive(name string, l *lane) {
	q := &s.queue
	timer := time.NewTimer(laneIdle)
	for timedOut := false; ; {
		q.mu.Lock()
		empty, due := len(l.jobs) == 0, l.urgent || timedOut || q.closed
		if empty && (timedOut || q.closed) {
			delete(q.lanes, name)
			q.mu.Unlock()
			l.hangUp()
			return
		}
		q.mu.Unlock()
		timedOut = false
		if due && !empty {
			runtime.Gosched() // on a busy machine, calls that are ready to run join this group
			s.commitNext(l)
			continue
		}
		if timer.Reset(laneIdle); !empty {
			timer.Reset(linger)
		}
		select {
		case <-l.wake:
		case <-timer.C:
			timedOut = true
		}
	}
}

func (s *Store) commitNext(l *lane) {
	group := s.queue.take(l, maxGroup)
	var err error
	if slices.ContainsFunc(group, func(j *job) bool { return j.work != nil }) {
		err = s.commit(l, group)
		s.wrote(err)
	}
	if err != nil {
		// Those behind have waited as long, and would fare no better.
		group = append(group, s.queue.take(l, 0)...)
	}
	for _, j := range group {
		if err != nil {
			j.err = err
		}
		if j.done != nil {
			close(j.done)
		}
	}
}

// take removes up to most jobs, as far as their locks fit, or all if most is 0.
func (q *queue) take(l *lane, most int) (group []*job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, locks := 0, 0; i < min(most, len(l.jobs)); i++ {
		if locks += len(l.jobs[i].scope.Locks); locks > maxLocks && i > 0 {
			most = i
		}
	}
	if group, l.jobs = l.jobs, nil; most > 0 && len(group) > most {
		group, l.jobs = slices.Clip(group[:most]), group[most:]
	}
	l.urgent = len(l.jobs) > 0
	return group
}

func (l *lane) hangUp() {
	if l.writer != nil {
		l.writer.release()
		l.writer = nil
	}
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	for _, l := range q.lanes {
		signal(l.wake)
	}
	q.mu.Unlock()
	q.running.Wait()
}

// flush lets a query see the work that this process has queued lazily.
func (s *Store) flush() {
	s.queue.mu.Lock()
	_, running := s.queue.lanes[""]
	s.queue.mu.Unlock()
	if running {
		_ = s.submit(&job{}, false) // a failure is logged, and the query may still work
	}
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
