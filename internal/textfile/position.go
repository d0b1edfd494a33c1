package textfile

import (
	"bytes"
	"unicode/utf8"
)

// Position returns the line and the column, in characters, of a byte of text. Both count from 1.
func Position(text []byte, offset int) (line, column int) {
	before := text[:max(0, min(offset, len(text)))]
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
}
