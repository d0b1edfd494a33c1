package proxy

import "sync"

const recentSize = 1024

// recent is a map that forgets its oldest keys. It holds only hints, whose loss makes the proxy
// refuse or look again, and never lets more through.
type recent[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
	order  []K
}

func (r *recent[K, V]) put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil {
		r.values = map[K]V{}
	}
	if _, known := r.values[key]; !known {
		if r.order = append(r.order, key); len(r.order) > recentSize {
			delete(r.values, r.order[0])
			r.order = r.order[1:]
		}
	}
	r.values[key] = value
}

func (r *recent[K, V]) get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, ok := r.values[key]
	return value, ok
}
