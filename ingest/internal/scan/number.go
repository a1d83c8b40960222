package scan

import (
	"math"
	"math/big"
	"strconv"
)

// ParseInteger also takes spellings such as 1.5e3.
func ParseInteger(text []byte) (int64, bool) {
	if n, ok := ParseDigits(text); ok || len(text) == 0 {
		return n, ok
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, true
	}
	// The checks on size keep big.Rat away from huge exponents.
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || len(text) > 64 || !(math.Abs(f) < 1e19) || f != math.Trunc(f) {
		return 0, false
	}
	if f == 0 {
		return 0, true
	}
	exact, ok := new(big.Rat).SetString(string(text))
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// ParseDigits is the quick case of ParseInteger.
func ParseDigits(text []byte) (int64, bool) {
	var n uint64
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if len(text) == 0 || len(text) > 19 || n > math.MaxInt64 {
		return 0, false
	}
	return int64(n), true
}

// IsPlainNumber reports whether text is a number in the only way to write it.
func IsPlainNumber(text []byte) bool {
	_, ok := ParseDigits(text)
	return ok && (text[0] != '0' || len(text) == 1)
}

func AppendFloat(text []byte, f float64) []byte { return strconv.AppendFloat(text, f, 'g', -1, 64) }
