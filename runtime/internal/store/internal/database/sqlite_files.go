package database

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"sync"
)

// The files of a SQLite database, as indexes of suffixes.
const (
	mainFile = iota
	walFile
	shmFile
)

var suffixes = [...]string{mainFile: "", walFile: "-wal", shmFile: "-shm"}

// SQLite's file format fixes these sizes.
const minPageSize, walHeaderSize, frameHeaderSize = 512, 32, 24

// stateFiles notices when a SQLite database's files are deleted, replaced or cut, which SQLite does not: it goes on
// writing to a file that has no name any more. The methods that a [DB] calls do nothing on nil, which is PostgreSQL's.
//
// Nothing here may open the main or the -shm file, because closing a file drops all of the process's locks on it.
type stateFiles struct {
	path       string
	markerFile *os.File // nil if there is none; only a gateway creates it, so that it belongs to the gateway's user
	anchor     *Conn    // is held open, because SQLite deletes the -wal and -shm files when the last connection closes
	wal        *os.File

	mu     sync.Mutex
	marker marker                     // the most that the database is known to have held
	seen   [len(suffixes)]fs.FileInfo // nil until watch is called
	// What has happened since the files were last examined. Other processes can cause each of these with no loss.
	mainShrank, mainWritten, walShrank bool
	distrusted                         bool
}

// watch checks the database against its marker, and notes which files it consists of.
func (f *stateFiles) watch(ctx context.Context, p pool) error {
	if f == nil {
		return nil
	}
	c := p.connect(context.WithoutCancel(ctx), probing)
	f.anchor = c
	c.execScript(`PRAGMA journal_mode = WAL`)
	now := readStamp(c)
	f.checkStamp(c, now)
	var seen [len(suffixes)]fs.FileInfo
	for i := 0; i < len(seen) && c.err == nil; i++ {
		seen[i], c.err = os.Stat(f.path + suffixes[i])
	}
	if c.err == nil && seen[mainFile].Size() < f.marker.size {
		f.checkMain(seen[mainFile].Size())
	}
	if c.err == nil {
		f.wal, c.err = os.Open(f.path + suffixes[walFile])
	}
	if c.err == nil {
		f.seen = seen
		f.mark(now)
	}
	return c.err
}

// checkStamp fails c unless the database has at least what it is known to have held.
func (f *stateFiles) checkStamp(c *Conn, now stamp) {
	switch known := f.marker.stamp; {
	case known.id != "" && now.id != known.id:
		c.Fail(lost("%s is not the database that was there before", f.path))
	case now.events < known.events:
		c.Fail(lost("%s ends at event %d, but has had %d: it is an older copy, or its -wal file was cut or deleted",
			f.path, now.events, known.events))
	}
}

// checkMain fails the anchor if the main file, which has shrunk, lacks pages. After a VACUUM, it lacks none.
func (f *stateFiles) checkMain(size int64) {
	var pageSize int64
	var result string
	f.anchor.execScript(`PRAGMA shrink_memory`) // empties the cache of pages
	f.anchor.Query(`PRAGMA page_size`).One(&pageSize)
	if f.anchor.Query(`PRAGMA quick_check(1)`).One(&result) && (result != "ok" || size%pageSize != 0) {
		f.anchor.Fail(lost("%s was cut or overwritten", f.path))
	}
}

// checkWAL fails the anchor if the log, which has shrunk, lacks commits. After a checkpoint, it lacks none.
func (f *stateFiles) checkWAL(size int64) {
	var pageSize, frames, copied int64
	f.anchor.Query(`PRAGMA wal_checkpoint(NOOP)`).One(new(int), &frames, &copied)
	f.anchor.Query(`PRAGMA page_size`).One(&pageSize)
	if frames > 0 && size < walHeaderSize+frames*(frameHeaderSize+pageSize) {
		f.anchor.Fail(lost("%s-wal was cut to %d bytes", f.path, size))
	}
}

// checkPresent returns an error if a file is gone or has been replaced. It also notes what beforeWrite must examine.
func (f *stateFiles) checkPresent() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stat()
}

func (f *stateFiles) stat() error {
	for i, before := range f.seen {
		if before == nil {
			break
		}
		path := f.path + suffixes[i]
		now, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return lost("%s was deleted or moved", path)
		case err != nil:
			return err
		case !os.SameFile(before, now):
			return lost("%s was replaced by another file", path)
		}
		switch shrank := now.Size() < before.Size(); {
		case shrank && (i == shmFile || i == mainFile && now.Size() < minPageSize):
			return lost("%s was cut to %d bytes", path, now.Size())
		case i == mainFile:
			f.mainShrank, f.mainWritten = f.mainShrank || shrank, f.mainWritten || !now.ModTime().Equal(before.ModTime())
		case i == walFile:
			f.walShrank = f.walShrank || shrank
		}
		f.seen[i] = now
	}
	return nil
}

// changed reports whether the next write has something to examine.
func (f *stateFiles) changed() bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.mainShrank || f.mainWritten || f.walShrank
}

// beforeWrite fails c, which holds the write lock, if data is gone. A write would extend a cut file, and hide the cut.
func (f *stateFiles) beforeWrite(c *Conn) {
	if f == nil || f.wal == nil || c.err != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	c.Fail(f.stat())
	if c.err != nil {
		return
	}
	f.anchor.err = nil
	if f.walShrank {
		f.checkWAL(f.seen[walFile].Size())
	}
	if f.mainShrank {
		f.checkMain(f.seen[mainFile].Size())
	}
	if f.mainWritten {
		f.anchor.execScript(`PRAGMA shrink_memory`) // the writer's cache would hide a copy over the file
		f.checkStamp(f.anchor, readStamp(f.anchor))
	}
	c.Fail(f.anchor.err)
	if c.err == nil {
		f.mainShrank, f.mainWritten, f.walShrank = false, false, false
	}
}

// commit commits c's transaction, and fails c unless the files that it went into are still the state's.
func (f *stateFiles) commit(c *Conn) {
	if f == nil || f.wal == nil {
		c.Exec(`COMMIT`)
		return
	}
	now := readStamp(c)
	f.mu.Lock()
	f.checkStamp(c, now) // SQLite's own .restore changes the contents, and leaves the files in place
	f.mu.Unlock()
	c.Exec(`COMMIT`)
	f.mu.Lock()
	defer f.mu.Unlock()
	c.Fail(f.stat())
	// If the log was emptied during the transaction, the commit has grown it again, with zeros in place of its header.
	var first [1]byte
	if n, _ := f.wal.ReadAt(first[:], 0); n == 1 && first[0] == 0 {
		c.Fail(lost("%s-wal was cut", f.path))
	}
	if c.err == nil && !f.distrusted {
		f.mark(now)
	}
}

func (f *stateFiles) mark(now stamp) {
	m := marker{now, f.seen[mainFile].Size()}
	if f.mainShrank {
		m.size = f.marker.size // until beforeWrite has found the file whole
	}
	if m != f.marker {
		f.marker = m
		f.saveMarker()
	}
}

// distrust makes the next start check every page, since closing the database can grow a cut file back to its size.
func (f *stateFiles) distrust() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.wal != nil {
		f.distrusted, f.marker.size = true, math.MaxInt64
		f.saveMarker()
	}
}

func (f *stateFiles) saveMarker() {
	if f.markerFile != nil {
		_, _ = f.markerFile.WriteAt(f.marker.line(), 0) // a marker that lags does no harm
	}
}

func (f *stateFiles) close() {
	if f == nil {
		return
	}
	f.markerFile.Close() // these accept nil
	f.wal.Close()
	if f.anchor != nil {
		f.anchor.release()
	}
}
