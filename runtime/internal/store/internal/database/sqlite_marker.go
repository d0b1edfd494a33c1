package database

import (
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

// markerSuffix names a file beside the database that says how much the database has held. SQLite cannot tell that: to
// it, an empty file is a new database, and a write-ahead log that was cut is one with fewer commits.
const markerSuffix = "-marker"

// A marker is written after each commit, and never synced. So it can lag behind the database, but never be ahead of it.
type marker struct {
	stamp
	size int64 // of the database's file
}

const markerFormat = "1 %26s %019d %019d"

// line has a fixed length, so that one write replaces it.
func (m marker) line() []byte {
	text := fmt.Appendf(make([]byte, 0, 80), markerFormat, m.id, m.events, m.size)
	return fmt.Appendf(text, " %08x\n", crc32.ChecksumIEEE(text))
}

// readMarker returns the zero marker if the file is empty, or was torn by a power cut or a concurrent write.
func readMarker(file io.ReaderAt) (m marker) {
	data := make([]byte, len(m.line()))
	n, _ := file.ReadAt(data, 0)
	_, err := fmt.Fscanf(strings.NewReader(string(data[:n])), markerFormat, &m.id, &m.events, &m.size)
	if err != nil || string(m.line()) != string(data) {
		return marker{}
	}
	return m
}
