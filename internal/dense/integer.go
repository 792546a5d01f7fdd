package dense

import "gorgonia.org/tensor"

// Integer lists the integer types that a graph accepts: those for which Gorgonia has scalars.
type Integer interface{ int | int32 | int64 | uint8 }

// IsInteger reports whether t's element type is in [Integer].
func IsInteger(t *tensor.Dense) bool { return t != nil && IsIntegerDtype(t.Dtype()) }

// IsIntegerDtype reports whether dtype is in [Integer].
func IsIntegerDtype(dtype tensor.Dtype) bool {
	return dtype == tensor.Int || dtype == tensor.Int32 || dtype == tensor.Int64 || dtype == tensor.Uint8
}
