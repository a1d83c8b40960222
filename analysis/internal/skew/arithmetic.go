package skew

import "math"

// add saturates, and keeps an unbounded operand unbounded.
func add(a, b int64) int64 {
	switch sum := a + b; {
	case a == NoMax || b == NoMax:
		return NoMax
	case a == NoMin || b == NoMin:
		return NoMin
	case (a^sum)&(b^sum) >= 0: // an overflow gives the sum another sign than both
		return sum
	case b > 0:
		return NoMax
	default:
		return NoMin
	}
}

func negate(a int64) int64 {
	switch a {
	case NoMin:
		return NoMax
	case NoMax:
		return NoMin
	}
	return -a
}

func sub(a, b int64) int64 { return add(a, negate(b)) }

func distance(a, b int64) int64 { return sub(max(a, b), min(a, b)) }

// rate is the most that a clock's error changes in one of its own nanoseconds.
type rate float64

func newRate(ppm float64) rate { return rate(ppm / (1e6 - ppm)) }

// over is the drift in a time that is not negative, rounded up.
func (r rate) over(elapsed int64) int64 { return int64(math.Ceil(float64(r) * float64(elapsed))) }

func (r rate) between(a, b int64) int64 { return r.over(distance(a, b)) }

// stretch turns a time measured on one clock into real time. Drift never changes its sign.
func (r rate) stretch(i Interval) Interval {
	longest := func(elapsed int64) int64 {
		if elapsed < 0 {
			return min(-1, add(elapsed, r.between(0, elapsed)))
		}
		return add(elapsed, r.over(elapsed))
	}
	return Interval{Min: negate(longest(negate(i.Min))), Max: longest(i.Max)}
}

func (i Interval) bounded() bool { return i.Min != NoMin && i.Max != NoMax }

// beyond reports whether all of the interval is further from zero than limit.
func (i Interval) beyond(limit int64) bool { return i.Min > limit || i.Max < -limit }

func (i Interval) widen(by int64) Interval {
	i.Min, i.Max = sub(i.Min, by), add(i.Max, by)
	return i
}

func (i Interval) minus(j Interval) Interval {
	result := Interval{sub(i.Min, j.Max), sub(i.Max, j.Min), j.MaxAssumed, j.MinAssumed}
	if j.Max == NoMax {
		result.Min, result.MinAssumed = NoMin, false
	}
	if j.Min == NoMin {
		result.Max, result.MaxAssumed = NoMax, false
	}
	return result
}

func (i Interval) hull(j Interval) Interval {
	i.Min, i.Max = min(i.Min, j.Min), max(i.Max, j.Max)
	return i
}
