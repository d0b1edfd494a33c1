package main

import "testing"

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{
		"0": 0, "4097": 4097, "10GB": 10e9, "512MiB": 512 << 20, "1.5 gib": 3 << 29,
		"": -1, "-1": -1, "ten": -1, "1XB": -1, "9EiB": -1,
	} {
		var size, again byteSize
		err := size.Set(text)
		if (err != nil) != (want < 0) || err == nil && size != want {
			t.Errorf("%q is %d, with error %v; want %d", text, size, err, want)
		}
		err = again.Set(size.String())
		if err != nil || again != size {
			t.Errorf("%d is written as %q, which reads as %d, with error %v", size, size.String(), again, err)
		}
	}
}
