// Package numeric holds scalar functions that package math lacks.
package numeric

import "math"

// IsFinite reports whether x is neither NaN nor an infinity.
func IsFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// CeilDiv returns n/divisor rounded up, for n >= 0 and divisor > 0.
func CeilDiv(n, divisor int) int { return (n + divisor - 1) / divisor }

// RoundUp returns the smallest multiple of divisor that is at least n, for n >= 0 and divisor > 0.
func RoundUp(n, divisor int) int { return CeilDiv(n, divisor) * divisor }
