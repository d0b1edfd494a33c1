//go:build !amd64 || purego

package jsonval

func specialsIn(in *[2 * blockSize]byte) uint64 { return portableSpecialsIn(in) }
