package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine/internal/echo"
)

// trustKeys derives the keys of one subject, in one run. Stores keep them, so the derivation must never change.
type trustKeys struct{ subject, caller, run string }

func trustKeysOf(call *lang.Call) trustKeys {
	k := trustKeys{subject: call.Subject, run: cmp.Or(call.Run, call.Caller)}
	if k.subject == "" {
		k.caller = call.Caller
	}
	return k
}

func (k trustKeys) key(kind, scope, run string, form uint8, value string) Key {
	text := append(make([]byte, 0, 256), form)
	for _, part := range [...]string{kind, k.subject, k.caller, scope, run, value} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return Key(sum[:len(Key{})])
}

// result is the key that says that a result has vouched for a value.
func (k trustKeys) result(view *trustView, v lang.TrustValue) Key {
	return k.key("result", view.id, "", uint8(v.Form), v.Text)
}

// prompt is the key that says that a prompt has vouched for a value.
func (k trustKeys) prompt(view *trustView, v lang.TrustValue) Key {
	return k.key("prompt", view.id, k.run, uint8(v.Form), v.Text)
}

// vouching returns the keys of which any makes a value trusted.
func (k trustKeys) vouching(view *trustView, v lang.TrustValue) (keys []Key) {
	if len(view.sources) > 0 {
		keys = append(keys, k.result(view, v))
	}
	if view.promptWithin > 0 {
		keys = append(keys, k.prompt(view, v))
	}
	return keys
}

// sent is the key that says that a token was sent, whether it was trusted or not. It is the same for every policy.
func (k trustKeys) sent(t echo.Token) Key { return k.key("sent", "", "", uint8(t.Class), t.Text) }

// sentOverflow stands for every token of a class.
func (k trustKeys) sentOverflow(c echo.Class) Key {
	return k.key("sent overflow", "", "", uint8(c), "")
}

// known is the key that says that a value has been trusted while it was no echo, so that its tokens do not make it one.
func (k trustKeys) known(view *trustView, v lang.TrustValue) Key {
	return k.key("known", view.name, "", uint8(v.Form), v.Text)
}

// sentUntrusted cancels [trustKeys.known]: the value was sent when it was trusted no more.
func (k trustKeys) sentUntrusted(view *trustView, v lang.TrustValue) Key {
	return k.key("sent untrusted", view.name, "", uint8(v.Form), v.Text)
}

// sentUntrustedOverflow stands for every [trustKeys.sentUntrusted].
func (k trustKeys) sentUntrustedOverflow() Key {
	return k.key("sent untrusted overflow", "", "", 0, "")
}

// lookUp returns those of the keys that the store has.
func lookUp(store TrustStore, keys []Key, now time.Time) (map[Key]bool, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	keys = sortedKeys(keys)
	has, err := store.Has(keys, now)
	if err != nil {
		return nil, err
	}
	found := map[Key]bool{}
	for i, ok := range has {
		if ok {
			found[keys[i]] = true
		}
	}
	return found, nil
}

func hasAny(found map[Key]bool, keys []Key) bool {
	return slices.ContainsFunc(keys, func(k Key) bool { return found[k] })
}
