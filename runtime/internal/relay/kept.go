package relay

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A held answer may have secrets that a rule is about to deny or redact, and the
// state holds none. So it is sealed with a key that only the same request gives.
type keeper struct {
	name   string // in the store
	cipher cipher.AEAD
}

// keptVersion is the first byte of a sealed answer.
const keptVersion = 1

func newKeeper(provider, path string, canonicalRequest []byte) keeper {
	secret := sha256.Sum256(fmt.Appendf(canonicalRequest, "\x00%s\x00%s", provider, path))
	block, _ := aes.NewCipher(secret[:]) // neither fails with a key of this size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return keeper{fmt.Sprintf("%x", sha256.Sum256(secret[:])), aead}
}

func (k keeper) seal(answer []byte) []byte {
	return k.cipher.Seal([]byte{keptVersion}, nil, answer, nil)
}

// open returns nil for what this version did not seal, and the model is then asked again.
func (k keeper) open(sealed []byte) []byte {
	if len(sealed) == 0 || sealed[0] != keptVersion {
		return nil
	}
	answer, _ := k.cipher.Open(nil, nil, sealed[1:], nil)
	return answer
}

// An answer is as the provider sent it: an object, or a stream.
type answer struct {
	body []byte
	// sealed is set if it came from the store.
	sealed []byte
}

// gone stands for a kept answer that there is none of, or that another request has taken. It is never sent.
var gone = new(problem)

// deliverKept judges the answer again that was held for this request.
func (x *exchange) deliverKept() *problem {
	sealed, err := x.Enforcer.HeldResponse(x.ctx, x.base.Call.Caller, x.keeper.name)
	switch a := (answer{x.keeper.open(sealed), sealed}); {
	case err != nil:
		return storeDown()
	case len(a.body) == 0:
		return gone
	case bytes.HasPrefix(bytes.TrimSpace(a.body), []byte("{")):
		return x.deliverWhole(a)
	default:
		return x.replayStream(a)
	}
}

// batch judges an answer's calls. If some are held, it waits for as long as the
// gateway lets a request stay open, and judges them again once people have decided.
func (x *exchange) batch(reqs []enforce.Request, a answer) ([]enforce.Result, *problem) {
	kept := enforce.ModelResponse{Key: x.keeper.name, Body: a.sealed, Stored: a.sealed != nil}
	if !kept.Stored && len(reqs) > 0 {
		kept.Body = x.keeper.seal(a.body)
	}
	results, err := x.Enforcer.DecideBatch(x.ctx, x.engine, reqs, kept)
	if err != nil {
		return nil, gone
	}
	return results, pending(results)
}

// sendKeepAlive keeps a stream to the client open while its calls wait for approval.
func (x *exchange) sendKeepAlive(string) error {
	if x.events == nil {
		return nil
	}
	return x.events.Write(wire.Event{Comment: true})
}

// keepAlive is how long a stream's client hears nothing while calls are kept back.
const keepAlive = 10 * time.Second

// pending is the problem for an answer with held calls, or nil.
func pending(results []enforce.Result) *problem {
	var first enforce.Result
	var ids, reasons []string
	for _, r := range results {
		if r.Refusal != enforce.Held {
			continue
		}
		if ids == nil {
			first = r
		}
		ids = append(ids, r.ApprovalID)
		reasons = append(reasons, fmt.Sprintf("%s: %s (%s)", r.ApprovalID, r.Reason, shown(r.Request.Call.Tool)))
	}
	if ids == nil {
		return nil
	}
	p := ruled(codePending, "firewall hold: "+strings.Join(reasons, "; ")+". Nothing has run. Once a person has decided, send the same request again.", first)
	p.Metadata.ApprovalIDs = ids
	return p
}
