package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is a flag value for a number of bytes, such as 10GB, 512MiB or 4096.
type byteSize int64

// String returns a short form if that reads back as the same size, and else the number of bytes.
func (s *byteSize) String() string {
	for _, text := range []string{humanize.IBytes(uint64(*s)), humanize.Bytes(uint64(*s))} {
		if n, err := humanize.ParseBytes(text); err == nil && n == uint64(*s) && n > 0 {
			return text
		}
	}
	return fmt.Sprint(int64(*s))
}

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return errors.New("write a size, such as 10GB or 512MiB")
	}
	*s = byteSize(n)
	return nil
}
