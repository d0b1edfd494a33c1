package relay

import (
	"bytes"
	"encoding/hex"
	"testing"
)

func TestOnlyTheSameRequestOpensAKeptAnswer(t *testing.T) {
	const said = `{"content":"private"}`
	k := newKeeper("anthropic", "/v1/messages", []byte(`{"a":1}`))
	sealed := k.seal([]byte(said))
	if bytes.Contains(sealed, []byte("private")) || string(k.open(sealed)) != said {
		t.Errorf("sealed as %x", sealed)
	}
	if other := newKeeper("anthropic", "/v1/messages", []byte(`{"a":2}`)); other.open(sealed) != nil || other.name == k.name {
		t.Error("another request opens it")
	}
	version1, _ := hex.DecodeString("013201a07b062c4d803609ad6a015e575ace69e18de088596ef1e26b41bb67478353dc598c0364d90fef9a8312da41e8ab3b")
	if string(k.open(version1)) != said || k.open(append([]byte{2}, version1[1:]...)) != nil {
		t.Errorf("version 1 does not open, or a later one does; now sealed as %x", sealed)
	}
}
