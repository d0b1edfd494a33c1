package lang

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Duration is written as 30s, 10m, 2h, 7d or several of those, as 1h30m.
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

// String uses the largest unit that fits exactly.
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

// Amount is an exact quantity that is not negative: cents, a count, a sum.
// It is a JSON number, and its zero value is 0.
type Amount struct{ value jsonval.Decimal }

// ParseAmount reads a JSON number.
func ParseAmount(s string) (Amount, error) {
	d, ok := jsonval.ParseDecimal(s)
	if ok {
		_, ok = d.Rat()
	}
	if !ok || d.Sign() < 0 {
		return Amount{}, errors.New("an amount is a number that is not negative, with at most 100 digits on each side of the point")
	}
	return Amount{d}, nil
}

// AmountOf rounds r to twelve decimal places.
func AmountOf(r *big.Rat) (Amount, error) { return ParseAmount(r.FloatString(12)) }

// Rat returns the amount for arithmetic.
func (a Amount) Rat() *big.Rat {
	r, _ := a.value.Rat() // ParseAmount checked it
	return r
}

// IsZero reports whether the amount is 0.
func (a Amount) IsZero() bool { return a.value.Sign() == 0 }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Cmp(b Amount) int { return a.value.Cmp(b.value) }

func (a Amount) String() string { return a.value.String() }

// MarshalJSON implements json.Marshaler.
func (a Amount) MarshalJSON() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(data []byte) (err error) {
	*a, err = ParseAmount(string(data))
	return err
}
