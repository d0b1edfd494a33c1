package jsonval

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
)

// Decimal is an exact JSON number. Equal numbers are equal Decimals. No operation expands an exponent, so 1e999999999
// costs as little as 1.
type Decimal struct {
	negative bool
	digits   string // no leading or trailing zero; empty for zero
	point    int64  // the value is 0.digits times ten to this power
}

// ParseDecimal reads a number in JSON's grammar, with an exponent in the range of int32.
func ParseDecimal(s string) (Decimal, bool) {
	s, negative := strings.CutPrefix(s, "-")
	whole, s := cutDigits(s)
	if whole == "" || len(whole) > 1 && whole[0] == '0' {
		return Decimal{}, false
	}
	var fraction string
	if rest, ok := strings.CutPrefix(s, "."); ok {
		fraction, s = cutDigits(rest)
		if fraction == "" {
			return Decimal{}, false
		}
	}
	var exponent int64
	if s != "" {
		var err error
		exponent, err = strconv.ParseInt(s[1:], 10, 32)
		if err != nil || s[0] != 'e' && s[0] != 'E' {
			return Decimal{}, false
		}
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return Decimal{}, true
	}
	return Decimal{negative, strings.TrimRight(digits, "0"), exponent + int64(len(digits)-len(fraction))}, true
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	return s[:i], s[i:]
}

// Decimal reads a number, or a string that is a JSON number.
func (v *Value) Decimal() (Decimal, bool) {
	if k := v.Kind(); k != Number && k != String {
		return Decimal{}, false
	}
	return ParseDecimal(v.Literal())
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	switch {
	case d.digits == "":
		return 0
	case d.negative:
		return -1
	}
	return 1
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int {
	if c := cmp.Compare(d.Sign(), e.Sign()); c != 0 {
		return c
	}
	return d.Sign() * cmp.Or(cmp.Compare(d.point, e.point), strings.Compare(d.digits, e.digits))
}

// String writes the number out in full unless that takes more than 40 added zeros.
func (d Decimal) String() string {
	const maxZeros = 40
	sign, n := "", int64(len(d.digits))
	if d.negative {
		sign = "-"
	}
	switch {
	case n == 0:
		return "0"
	case d.point > n+maxZeros || d.point < -maxZeros:
		return sign + d.digits + "e" + strconv.FormatInt(d.point-n, 10)
	case d.point >= n:
		return sign + d.digits + strings.Repeat("0", int(d.point-n))
	case d.point > 0:
		return sign + d.digits[:d.point] + "." + d.digits[d.point:]
	}
	return sign + "0." + strings.Repeat("0", int(-d.point)) + d.digits
}

// Rat returns the number for arithmetic, if it has at most 100 digits on each side of the point.
func (d Decimal) Rat() (*big.Rat, bool) {
	const maxDigits = 100
	if d.point > maxDigits || int64(len(d.digits))-d.point > maxDigits {
		return nil, false
	}
	if n := int64(len(d.digits)); n <= d.point && d.point <= 18 || n == 0 { // a whole number that fits in an int64
		whole, _ := strconv.ParseInt("0"+d.digits, 10, 64)
		for range d.point - n {
			whole *= 10
		}
		if d.negative {
			whole = -whole
		}
		return new(big.Rat).SetInt64(whole), true
	}
	return new(big.Rat).SetString(d.String())
}

// SurvivesFloat64 reports whether a program that keeps numbers as float64, as JavaScript does, would write each number in
// v again with the same value.
func (v *Value) SurvivesFloat64() bool {
	if v.Kind() != Number {
		return !v.HasChild(func(m Member) bool { return !m.Value.SurvivesFloat64() })
	}
	f, _ := strconv.ParseFloat(v.Literal(), 64) // one that is too large becomes an infinity, which is no decimal
	written, ok := ParseDecimal(strconv.FormatFloat(f, 'e', -1, 64))
	d, _ := v.Decimal()
	return ok && d.Cmp(written) == 0
}
