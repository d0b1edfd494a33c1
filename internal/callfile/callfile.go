// Package callfile reads and writes calls as lines of JSON, the format of `--calls` in `mcpfw eval` and `mcpfw
// simulate`. Each line is a [lang.Step]: a call, a wait, or both. Start at [Read].
package callfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// maxLine leaves room for the largest call and result that the gateway accepts by default.
const maxLine = 32 << 20

// Read yields the steps in a file of calls, which has one JSON object on each line. It skips blank lines and those
// that start with # or //. It stops at the first error, which gives the name, line and column.
func Read(r io.Reader, name string) iter.Seq2[lang.Step, error] {
	return func(yield func(lang.Step, error) bool) {
		// bufio.Scanner is too slow here: it would rescan a long line from its start after each short read.
		source := &io.LimitedReader{R: textfile.NewReader(r)}
		lines := bufio.NewReader(source)
		for place := (lang.Place{File: name, Line: 1, Column: 1}); ; place.Line++ {
			source.N = maxLine + 1
			line, readErr := lines.ReadBytes('\n')
			if readErr != nil && readErr != io.EOF {
				yield(lang.Step{}, fmt.Errorf("%s: %w", place, readErr))
				return
			}
			if len(line) > maxLine || !isComment(bytes.TrimSpace(line)) {
				step, err := parseLine(line, place)
				more := yield(step, err)
				if !more || err != nil {
					return
				}
			}
			if readErr != nil {
				return
			}
		}
	}
}

func isComment(text []byte) bool {
	return len(text) == 0 || text[0] == '#' || bytes.HasPrefix(text, []byte("//"))
}

func parseLine(text []byte, place lang.Place) (step lang.Step, err error) {
	if len(text) > maxLine {
		return step, fmt.Errorf("%s: the line is longer than the limit of %d bytes", place, maxLine)
	}
	line, err := jsonval.Parse(text, jsonval.Limits{Depth: jsonval.DefaultDepth + 1})
	if syntax, ok := errors.AsType[*jsonval.SyntaxError](err); ok {
		place.Column = syntax.Offset + 1
		return step, fmt.Errorf("%s: %s; write each call as one JSON object on one line", place, syntax.Cause)
	}
	if err == nil {
		step, err = ParseStep(line)
	}
	step.Place = place
	if err != nil {
		return step, fmt.Errorf("%s: %w", place, err)
	}
	return step, nil
}
