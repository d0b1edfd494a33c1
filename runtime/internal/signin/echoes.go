package signin

import (
	"hash/maphash"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const redacted = "[redacted]"

// Echoes finds the tokens that a server was given in what it sends back, whoever they belong to. A search takes the same
// time for any number of tokens. The zero value is ready, and safe for concurrent use.
type Echoes struct {
	mu           sync.RWMutex
	newer, older *tokenSet
}

const (
	// tailBytes is how much of a token's end is indexed. A shorter token is not hidden, as that would garble other text.
	tailBytes = 8
	// setSize is how many of the tokens that were used last are sure to be found.
	setSize    = 1 << 15
	filterBits = 18
)

// A tokenSet has no token itself, only the last bytes, the length and a hash.
type tokenSet struct {
	seed   maphash.Seed
	filter [1 << filterBits / 64]uint64 // a bit for each tail, which spares most places of a text the map
	tails  map[uint64][]int             // the lengths of the tokens that end so
	hashes map[uint64]bool
}

func filterBit(tail uint64) (word int, bit uint64) {
	i := tail * 0x9e3779b97f4a7c15 >> (64 - filterBits)
	return int(i / 64), 1 << (i % 64)
}

func (s *tokenSet) has(token string) bool { return s != nil && s.hashes[maphash.String(s.seed, token)] }

func (e *Echoes) add(token string) {
	e.mu.RLock()
	known := len(token) < tailBytes || e.newer.has(token)
	e.mu.RUnlock()
	if known {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.newer == nil || len(e.newer.hashes) >= setSize {
		e.older, e.newer = e.newer, &tokenSet{seed: maphash.MakeSeed(), tails: map[uint64][]int{}, hashes: map[uint64]bool{}}
	}
	// A server may also quote the token in an address, or in JSON inside a string.
	for _, spelling := range []string{token, url.QueryEscape(token), strings.ReplaceAll(token, "/", `\/`)} {
		e.newer.add(spelling)
	}
}

func (s *tokenSet) add(token string) {
	var tail uint64
	for _, b := range []byte(token[len(token)-tailBytes:]) {
		tail = tail<<8 | uint64(b)
	}
	word, bit := filterBit(tail)
	s.filter[word] |= bit
	s.hashes[maphash.String(s.seed, token)] = true
	if lengths := s.tails[tail]; !slices.Contains(lengths, len(token)) {
		s.tails[tail] = append(lengths, len(token))
	}
}

// Hide returns the text with each token replaced.
func (e *Echoes) Hide(text string) string {
	if len(text) < tailBytes {
		return text
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.older.hide(e.newer.hide(text))
}

func (s *tokenSet) hide(text string) string {
	if s == nil {
		return text
	}
	var hidden strings.Builder
	var tail uint64
	done := 0 // the text before this is in `hidden`
	for i := range len(text) {
		tail = tail<<8 | uint64(text[i])
		if word, bit := filterBit(tail); s.filter[word]&bit == 0 {
			continue
		}
		end, start := i+1, i+1
		for _, length := range s.tails[tail] {
			if length <= end && end-length < start && s.has(text[end-length:end]) {
				start = end - length
			}
		}
		if start == end {
			continue
		}
		if start >= done { // Otherwise it overlaps the token before, whose mark covers both.
			hidden.WriteString(text[done:start] + redacted)
		}
		done = end
	}
	if done == 0 {
		return text
	}
	return hidden.String() + text[done:]
}
