package textfile

import (
	"bytes"
	"unicode/utf8"
)

// Position converts a byte offset in text to a line and a column. Both count from 1, and the column counts characters.
func Position(text []byte, offset int) (line, column int) {
	before := text[:max(0, min(offset, len(text)))]
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
}
