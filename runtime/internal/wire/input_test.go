package wire

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/budget"
)

func TestAMessageIsChargedForAsLongAsItIsKept(t *testing.T) {
	text := `{"jsonrpc":"2.0","id":1,"result":[` + strings.Repeat("0,", 150_000) + `0]}`
	for name, read := range map[string]func(Input) ([]byte, error){
		"with a length": func(in Input) ([]byte, error) {
			return in.ReadAll(t.Context(), strings.NewReader(text), int64(len(text)))
		},
		"without a length": func(in Input) ([]byte, error) { return in.ReadAll(t.Context(), strings.NewReader(text), -1) },
		"as a line": func(in Input) ([]byte, error) {
			return in.Lines(t.Context(), strings.NewReader(text+"\n")).Next()
		},
		"as an event": func(in Input) ([]byte, error) {
			e, err := in.Events(t.Context(), strings.NewReader("data: "+text+"\n\n")).Next()
			return e.Data, err
		},
	} {
		// The limit is more than the budget, which must not keep a smaller message out.
		in := Input{MaxBytes: 1 << 30, Account: budget.New(300<<20, 2).Account("a"), FromServer: true}
		data, err := read(in)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		m, err := in.Parse(t.Context(), data)
		runtime.GC()
		share := in.Account.Requests()
		if want := len(text) + m.Footprint(); err != nil || share.Used() < want || share.Used() > want+1 {
			t.Errorf("%s: %d bytes are charged, want %d: %v", name, share.Used(), want, err)
		}
		runtime.KeepAlive(m)
		for end := time.Now().Add(time.Minute); share.Used() > 0; runtime.GC() {
			if time.Now().After(end) {
				t.Fatalf("%s: %d bytes stay charged", name, share.Used())
			}
		}
	}
}
