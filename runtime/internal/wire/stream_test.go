package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func readEvents(r io.Reader, limit int) (events []Event, err error) {
	for reader := (Input{MaxBytes: limit}).Events(context.Background(), r); ; {
		e, err := reader.Next()
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
}

func formatEvents(events []Event) (text string) {
	for _, e := range events {
		text += fmt.Sprintf("[%s|%s|%s|%s]", e.Name, e.ID, e.Retry, e.Data)
	}
	return text
}

var streams = map[string]string{
	"event:\n\ndata: a\n\n":                   "[|||a]",
	"event: a\nevent:\n\n":                    "",
	"data: a\n\ndata:b\n\n":                   "[|||a][|||b]",
	"\ufeffdata: a\r\ndata:  b\r\n\r\n":       "[|||a\n b]",
	"event: e\rid: 1\rretry: 50\rdata\r\r":    "[e|1|50|]",
	": hello\n\nretry: soon\nodd: x\n\n":      "[|||]",
	"id: a\x00b\ndata: x\n\ndata: unfinished": "[|||x]",
}

func TestEventReader(t *testing.T) {
	for stream, want := range streams {
		events, err := readEvents(strings.NewReader(stream), 100)
		if formatEvents(events) != want || !errors.Is(err, io.EOF) {
			t.Errorf("%q gives %q and %v, want %q", stream, formatEvents(events), err, want)
		}
	}
	for _, stream := range []string{
		"data: " + strings.Repeat("x", 101) + "\n", strings.Repeat("data: x\n", 60), ":" + strings.Repeat("x", 5000),
	} {
		if _, err := readEvents(strings.NewReader(stream), 100); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%.20q… gives %v, want ErrTooLarge", stream, err)
		}
	}
}

// FuzzEventStream checks that the events are the same however the bytes arrive, and after they are written again.
func FuzzEventStream(f *testing.F) {
	for stream := range streams {
		f.Add([]byte(stream))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		events, _ := readEvents(bytes.NewReader(stream), 1<<20)
		slowly, _ := readEvents(iotest.OneByteReader(bytes.NewReader(stream)), 1<<20)
		if formatEvents(slowly) != formatEvents(events) {
			t.Fatalf("at once %q, a byte at a time %q", formatEvents(events), formatEvents(slowly))
		}
		var written bytes.Buffer
		for _, e := range events {
			_, _ = e.WriteTo(&written)
		}
		if again, _ := readEvents(&written, 1<<21); formatEvents(again) != formatEvents(events) {
			t.Fatalf("read %q, and after writing %q", formatEvents(events), formatEvents(again))
		}
		text := string(stream[:min(len(stream), maxField)])
		_, _ = Event{Name: text, ID: text, HasID: true, Data: stream, HasData: true}.WriteTo(&written)
		if one, _ := readEvents(&written, 1<<23); len(one) != 1 {
			t.Fatalf("one event was read as %d", len(one))
		}
	})
}

func readLines(r io.Reader, limit int) (lines []string) {
	for reader := (Input{MaxBytes: limit}).Lines(context.Background(), r); ; {
		line, err := reader.Next()
		if long, ok := errors.AsType[*SkippedError](err); ok {
			line = []byte("long " + long.ID.String())
		} else if err != nil {
			return lines
		}
		lines = append(lines, string(line))
	}
}

func TestLineReader(t *testing.T) {
	long := `{"result":"` + strings.Repeat("x", 100_000) + `","id":5}`
	got := readLines(strings.NewReader("\ufeffa\r\n\n  \n"+long+"\nb"), 10)
	if want := "[a long 5 b]"; fmt.Sprint(got) != want {
		t.Errorf("got %q, want %s", got, want)
	}
	if _, err := (Input{MaxBytes: 10}).Lines(t.Context(), endless{}).Next(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a line that never ends gives %v", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("{}\r\n\n{\"id\":1,\"result\":\"a long enough line\"}\nlast"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 32
		lines := readLines(bytes.NewReader(data), limit)
		if slowly := readLines(iotest.OneByteReader(bytes.NewReader(data)), limit); fmt.Sprint(slowly) != fmt.Sprint(lines) {
			t.Fatalf("at once %q, a byte at a time %q", lines, slowly)
		}
		for _, line := range lines {
			if !strings.HasPrefix(line, "long ") && (line == "" || len(line) > limit || strings.Contains(line, "\n")) {
				t.Fatalf("read the line %q", line)
			}
		}
	})
}
