package lang

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is written as 30s, 10m, 2h or 7d, or as a combination such as 1h30m.
type Duration time.Duration

var durationUnits = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}}

const maxDuration = 3650 * 24 * time.Hour

// ParseDuration reads a duration of up to ten years.
func ParseDuration(s string) (Duration, error) {
	var total time.Duration
	rest := s
	for _, unit := range durationUnits {
		digits, after, found := strings.Cut(rest, unit.name)
		n, err := strconv.ParseUint(digits, 10, 63)
		if !found || err != nil || unit.name == "m" && strings.HasPrefix(after, "s") {
			continue
		}
		if n > uint64((maxDuration-total)/unit.size) {
			return 0, fmt.Errorf("%q is longer than ten years", s)
		}
		total, rest = total+time.Duration(n)*unit.size, after
	}
	if s == "" || rest != "" {
		return 0, fmt.Errorf("%q is not a duration: write a whole number and a unit, as 30s, 10m, 2h or 7d", s)
	}
	return Duration(total), nil
}

// String uses the largest unit that divides d exactly.
func (d Duration) String() string {
	for _, unit := range durationUnits {
		if d != 0 && time.Duration(d)%unit.size == 0 {
			return strconv.FormatInt(int64(time.Duration(d)/unit.size), 10) + unit.name
		}
	}
	return time.Duration(d).String()
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
