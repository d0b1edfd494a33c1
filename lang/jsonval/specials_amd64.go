//go:build !purego

package jsonval

// specialsIn is [portableSpecialsIn] with the SSE2 instructions that every amd64 processor has.
//
//go:noescape
func specialsIn(in *[2 * blockSize]byte) uint64
