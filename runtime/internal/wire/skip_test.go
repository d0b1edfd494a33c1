package wire

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnEventOverTheLimitIsSkipped(t *testing.T) {
	for _, size := range []int{200, 20_000} { // one fits in the reader's buffer
		long := `"` + strings.Repeat("x", size) + `"`
		for _, event := range []string{
			`data: {"id":7,"result":` + long + "}\n",
			"event: message\ndata:{\"result\":" + long + ",\"id\":7}\nid: 9\n",
			"data: {\ndata: \"result\":" + long + ",\n: \"id\":8,\ndata: \"id\":7\ndata: }\n",
		} {
			for _, ending := range []string{"\n", "\r\n", "\r"} {
				text := strings.ReplaceAll(event+"\ndata: next\n\n", "\n", ending)
				for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
					events := Input{MaxBytes: 100}.Events(t.Context(), r)
					events.Skips = true
					_, err := events.Next()
					skipped, ok := errors.AsType[*SkippedError](err)
					next, _ := events.Next()
					if !ok || skipped.ID.Literal() != "7" || string(next.Data) != "next" {
						t.Errorf("%.60q: got %v, and then %q", text, err, next.Data)
					}
				}
			}
		}
	}
}
