package preprocess

import (
	"math"
	"slices"
	"strconv"
)

// This file detects features that vary only by rounding error, which standardization would amplify.

// maxRoundingVariants is the maximum number of unique values that rounding error is assumed to produce.
const maxRoundingVariants = 32

// uniqueValues collects a feature's unique values until there are more than maxRoundingVariants.
type uniqueValues []float64

func (u uniqueValues) isFull() bool { return len(u) > maxRoundingVariants }

// addValue ignores NaN.
func (u *uniqueValues) addValue(x float64) {
	if !u.isFull() && !math.IsNaN(x) && !slices.Contains(*u, x) {
		*u = append(*u, x)
	}
}

// isConstant reports whether the values are one number up to float64 or float32 rounding.
func (u uniqueValues) isConstant() bool {
	if len(u) <= 1 || u.isFull() {
		return !u.isFull()
	}
	low, high := slices.Min(u), slices.Max(u)
	magnitude := max(-low, high)
	switch {
	case u.allSatisfy(isCancellationResidue):
		return true
	case u.allSatisfy(isExactInteger):
		return false
	case high-low <= 1e-12*magnitude:
		return true
	}
	// Above about 10⁴, adjacent float32 values are as far apart as real measurements can be.
	isWithinFloat32Rounding := float32(low) == float32(high) || high-low <= min(4*0x1p-23*magnitude, 0.005)
	return isWithinFloat32Rounding && u.allSatisfy(isPrintedFloat32)
}

func (u uniqueValues) allSatisfy(predicate func(float64) bool) bool {
	return !slices.ContainsFunc(u, func(x float64) bool { return !predicate(x) })
}

func isExactInteger(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= 1<<53 }

// isCancellationResidue reports whether x is a tiny multiple of a power of two, as
// 0.1 + 0.2 − 0.3 is, unlike a measurement in small units.
func isCancellationResidue(x float64) bool {
	multiple := x * 0x1p64
	return math.Abs(x) <= 0x1p-40 && math.Abs(multiple-math.Round(multiple)) <= 1e-14*math.Abs(multiple)
}

// isPrintedFloat32 reports whether x is a float32 that was printed with some number of digits.
func isPrintedFloat32(x float64) bool {
	for digits := 1; digits <= 17; digits++ {
		if printed, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(x)), 'g', digits, 64), 64); printed == x {
			return true
		}
	}
	return false
}

// isConstantPhase reports whether the sine or cosine of a date's phase is constant,
// as that of the week is for weekly data. It ignores NaN.
func isConstantPhase(values []float64) bool {
	low, high := findRange(values)
	return high-low <= 1e-9 // The phase has the absolute rounding error of an angle near 10⁵.
}
