package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

var messages = []struct {
	text string
	code int    // 0 if it parses
	id   string // in the envelope
}{
	{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, 0, "1"},
	{` {"params":{"a":{"id":2,"s":"\"},"}}, "method":"x", "id" : "a,b" ,"jsonrpc":"2.0"} `, 0, `"a,b"`},
	{`{"jsonrpc":"2.0","method":"notifications/initialized","params":null}`, 0, "null"},
	{`{"jsonrpc":"2.0","id":9007199254740993,"result":{}}`, 0, "9007199254740993"},
	{`{"jsonrpc":"2.0","id":null,"error":{"code":1}}`, 0, "null"},
	{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"a":1,"A":2}}}`, 0, "1"},
	{``, CodeParse, "null"},
	{`{"jsonrpc":"2.0","id":1,"method":"ping"} {}`, CodeParse, "1"},
	{`{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}`, CodeParse, "null"},
	{`{"jsonrpc":"2.0","id":1,"method":"\ud800"}`, CodeParse, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"pi`, CodeParse, "1"},
	{`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`, CodeInvalidRequest, "null"},
	{`"ping"`, CodeInvalidRequest, "null"},
	{`{"id":1,"method":"ping"}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, CodeInvalidRequest, "null"},
	{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, CodeInvalidRequest, "null"},
	{`{"jsonrpc":"2.0","id":1,"method":7}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"ping","result":{}}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":1,"result":{},"error":{}}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":1,"result":{},"Method":"tools/call"}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","ID":1,"method":"tools/call"}`, CodeInvalidRequest, "null"},
	{`{"jsonrpc":"2.0","id":1,"method":"x","paramſ":{}}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"x","params":{"urı":"a"}}`, CodeInvalidRequest, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"x","params":{"own":1,"Own":2}}`, CodeInvalidRequest, "1"},
}

func parse(data []byte) (Message, *Error) {
	m, err := Input{}.Parse(context.Background(), data)
	if err != nil {
		return m, ErrorFor(err)
	}
	return m, nil
}

func TestParse(t *testing.T) {
	for _, test := range messages {
		m, err := parse([]byte(test.text))
		switch {
		case err == nil && (test.code != 0 || m.String() != strings.TrimSpace(test.text)):
			t.Errorf("%s parses as %s, want code %d", test.text, m, test.code)
		case err != nil && err.Code != test.code:
			t.Errorf("%s gives %d (%v), want %d", test.text, err.Code, err, test.code)
		}
		if id := ScanEnvelope([]byte(test.text)).ID.String(); id != test.id {
			t.Errorf("%s has the ID %s in its envelope, want %s", test.text, id, test.id)
		}
	}
}

// FuzzParse checks that a lax decoder, which ignores letter case, finds the same call as the policy does.
func FuzzParse(f *testing.F) {
	for _, test := range messages {
		f.Add([]byte(test.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		envelope := ScanEnvelope(data)
		m, bad := parse(data)
		if bad != nil {
			if _, again := parse(bad.Response(envelope.ID).Bytes()); again != nil {
				t.Fatalf("the refusal is no message: %v", again)
			}
			return
		}
		if envelope.ID != nil && !envelope.ID.Equal(m.ID()) {
			t.Fatalf("scanned the ID %s, parsed %s", envelope.ID, m.ID())
		}
		var written bytes.Buffer
		_ = m.WriteLine(&written)
		line := written.Bytes()
		if again, err := parse(line); err != nil || !again.Equal(m.Value) || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("as one line it is %q", line)
		}
		var lax struct {
			Method string
			Params struct{ Name, Arguments, URI json.RawMessage }
		}
		if json.Unmarshal(line, &lax) != nil || m.IsResponse() && lax.Method == "" {
			return
		}
		p := lax.Params
		for key, got := range map[string]json.RawMessage{"name": p.Name, "arguments": p.Arguments, "uri": p.URI} {
			if v, _ := jsonval.Parse(got, jsonval.Limits{}); !v.Equal(m.Params().Get(key)) || lax.Method != m.Method() {
				t.Fatalf("encoding/json reads %s with %s %s", lax.Method, key, got)
			}
		}
	})
}
