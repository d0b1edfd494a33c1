package lang

import (
	"errors"
	"math/big"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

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
		return Amount{}, errors.New("an amount is a number that is not negative, " +
			"with at most 100 digits on each side of the point")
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
