package jsonval

import (
	"hash/maphash"
	"math/bits"
)

// duplicateKey returns a key that its object has twice, or nil.
func (d *document) duplicateKey() *Value {
	const maxCompared = 8 // Up to this many keys, comparing each pair is quicker than hashing.
	for i := range d.index {
		object := &d.index[i]
		if object.Kind() != Object {
			continue
		}
		find := duplicateByHashing
		if object.count() <= maxCompared {
			find = duplicateByComparing
		}
		if key := find(d.index[object.first:][:2*object.count()]); key != nil {
			return key
		}
	}
	return nil
}

func duplicateByComparing(pairs []Value) *Value {
	for i := 2; i < len(pairs); i += 2 {
		key := pairs[i].Literal()
		for j := 0; j < i; j += 2 {
			if pairs[j].Literal() == key {
				return &pairs[i]
			}
		}
	}
	return nil
}

var keySeed = maphash.MakeSeed()

// duplicateByHashing uses a table of positions, since a map of the keys would take several times the memory of the index.
func duplicateByHashing(pairs []Value) *Value {
	table := make([]uint32, 1<<bits.Len(uint(len(pairs)))) // each slot is 0, or one more than a key's position
	mask := uint64(len(table) - 1)
	for i := 0; i < len(pairs); i += 2 {
		key := pairs[i].Literal()
		slot := maphash.String(keySeed, key) & mask
		for ; table[slot] != 0; slot = (slot + 1) & mask {
			if pairs[table[slot]-1].Literal() == key {
				return &pairs[i]
			}
		}
		table[slot] = uint32(i + 1)
	}
	return nil
}
