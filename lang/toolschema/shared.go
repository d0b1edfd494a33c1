package toolschema

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// inUse maps the hash of a schema's text to a weak.Pointer[Schema].
var inUse sync.Map

// Shared is like [Compile], but returns the same Schema for the same text, as long as anything refers to it. A compiled
// schema is many times larger than its text, and one command may have several engines and provers for the same pins.
func Shared(schema *jsonval.Value) (*Schema, error) {
	key := sha256.Sum256(schema.Bytes())
	if entry, ok := inUse.Load(key); ok {
		if s := entry.(weak.Pointer[Schema]).Value(); s != nil {
			return s, nil
		}
	}
	s, err := Compile(schema)
	if err != nil {
		return nil, err
	}
	entry := weak.Make(s)
	inUse.Store(key, entry)
	runtime.AddCleanup(s, func(key [sha256.Size]byte) { inUse.CompareAndDelete(key, entry) }, key)
	return s, nil
}
