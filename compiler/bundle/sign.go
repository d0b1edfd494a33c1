package bundle

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
)

const maxSignatures = 64

// Signature is an Ed25519 signature of a bundle's format and digest.
type Signature struct {
	Key   []byte `json:"key"` // the public key
	Value []byte `json:"value"`
}

// Sign adds a signature, in place of an earlier one by the same key.
func (b *Bundle) Sign(key ed25519.PrivateKey) {
	public := key.Public().(ed25519.PublicKey)
	b.Signatures = slices.DeleteFunc(b.Signatures, func(s Signature) bool { return slices.Equal(s.Key, public) })
	b.Signatures = append(b.Signatures, Signature{Key: public, Value: ed25519.Sign(key, b.signedMessage())})
}

// signedMessage returns the bytes to sign. The prefix stops a signature from being valid for any other purpose.
func (b *Bundle) signedMessage() []byte {
	return fmt.Appendf(nil, "mcpfw bundle %d\n%s", b.Format, b.Digest)
}

// SignedBy reports whether the bundle carries a good signature by key.
func (b *Bundle) SignedBy(key ed25519.PublicKey) bool {
	return len(key) == ed25519.PublicKeySize && slices.ContainsFunc(b.Signatures, func(s Signature) bool {
		return slices.Equal(s.Key, key) && ed25519.Verify(key, b.signedMessage(), s.Value)
	})
}

// Trust says which bundles may be loaded. The zero Trust accepts any bundle.
type Trust struct {
	Keys   []ed25519.PublicKey // if there are any, one of these keys must have signed the bundle
	Digest string              // if set, the digest that the bundle must have; "sha256:" is optional
}

// Check returns an error that wraps [ErrUntrusted] unless b is trusted.
func (t Trust) Check(b *Bundle) error {
	want := "sha256:" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(t.Digest)), "sha256:")
	switch {
	case t.Digest != "" && want != b.Digest:
		return fmt.Errorf("%w: its digest is %s, and --digest asks for %s", ErrUntrusted, b.Digest, want)
	case len(t.Keys) == 0 || slices.ContainsFunc(t.Keys, b.SignedBy):
		return nil
	case len(b.Signatures) == 0:
		return fmt.Errorf("%w: it is not signed, and --trust asks for a signature; compile it with --sign", ErrUntrusted)
	}
	return fmt.Errorf("%w: it has no good signature by a key given to --trust", ErrUntrusted)
}
