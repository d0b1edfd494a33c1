package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Answers says which of a call's recorded values were trusted. A replay needs it, since the log has no results or prompts.
type Answers struct {
	Sources string   `json:"sources"` // a digest of the policy's `trust`
	Asked   []string `json:"asked"`   // a digest of each value that was looked up
	// Trusted has those that were trusted, under the same names as [lang.Trusted.By].
	Trusted map[string][]string `json:"trusted,omitempty"`
}

// NewAnswers returns the answers on some values, under a policy with these sources of trust.
func NewAnswers(sources []lang.TrustSource, asked []lang.TrustValue, trusted *lang.Trusted) *Answers {
	a := &Answers{Sources: digestOf(sources), Trusted: map[string][]string{}}
	if trusted != nil {
		for base := range trusted.By {
			a.Trusted[base] = []string{}
		}
	}
	for _, v := range asked {
		digest := digestOf(v)
		a.Asked = append(a.Asked, digest)
		for base, list := range a.Trusted {
			if trusted.Has(base, v) {
				a.Trusted[base] = append(list, digest)
			}
		}
	}
	return a
}

// AreFor reports whether the answers were given under these sources of trust. A nil Answers is for none.
func (a *Answers) AreFor(sources []lang.TrustSource) bool {
	return a != nil && a.Sources == digestOf(sources)
}

// Has is like [lang.Trusted.Has], and also reports whether the answer was recorded.
func (a *Answers) Has(base string, v lang.TrustValue) (isTrusted, isKnown bool) {
	digest := digestOf(v)
	list, wasAsked := a.Trusted[base]
	// A base's sources are among the policy's, so it trusts nothing that the policy does not.
	wasAsked = wasAsked || !slices.Contains(a.Trusted[""], digest)
	return slices.Contains(list, digest), wasAsked && slices.Contains(a.Asked, digest)
}

func digestOf[T any](v T) string {
	sum := sha256.Sum256([]byte(database.Encode(v)))
	return hex.EncodeToString(sum[:8])
}
