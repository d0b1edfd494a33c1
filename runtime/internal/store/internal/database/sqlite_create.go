package database

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// openFiles creates an empty database if there never was one, and fails if there are signs that there was.
func openFiles(path string, mustExist bool) (*stateFiles, error) {
	f := &stateFiles{path: path}
	if file, err := os.Open(path + markerSuffix); err == nil {
		f.marker = readMarker(file)
		file.Close()
	}
	// Another process may be creating the state. It makes the marker's file, the database, the log, and then the marker.
	hadData := f.marker.id != "" || exists(path+suffixes[walFile])
	info, err := os.Stat(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && hadData:
		return nil, lost("%s is missing", path)
	case missing && mustExist:
		return nil, fmt.Errorf("%s holds none: give the --state of `mcpfw serve`, which makes it", filepath.Dir(path))
	case missing:
		err = errors.Join(createPrivate(path+markerSuffix), createPrivate(path))
	case err != nil:
	case info.Size()%minPageSize != 0:
		return nil, lost("%s was cut to %d bytes, or is not a database", path, info.Size())
	case info.Size() == 0 && (hadData || !exists(path+markerSuffix)):
		return nil, lost("%s was cut to 0 bytes", path)
	default:
		err = os.Chmod(path, 0o600) // a restored backup may be readable by others
	}
	if err == nil && !mustExist {
		err = createPrivate(path + markerSuffix)
	}
	if err == nil && exists(path+markerSuffix) {
		f.markerFile, err = os.OpenFile(path+markerSuffix, os.O_WRONLY, 0)
	}
	return f, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// createPrivate creates a file that only its owner can read. SQLite gives its -wal and -shm files the same mode.
func createPrivate(path string) error {
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}
