package op

import (
	"errors"
	"fmt"
	"math"

	"github.com/descent/descent/internal/shapes"
)

// An IntegerOp is an element-wise primitive that reads or produces integers. Its
// operands broadcast together, and a result outside the range of Int32 is an error.
type IntegerOp uint8

// The element-wise primitives on integers. Conditions are floating-point numbers, as for [Elementwise].
const (
	ToInt IntegerOp = iota // rounds towards zero
	ToFloat
	IntNeg
	IntAbs
	IntAdd
	IntSub
	IntMul
	FloorDiv
	Mod // has the sign of the divisor
	IntMaximum
	IntMinimum
	IntLess
	IntLessEqual
	IntEqual
	IntNotEqual
	IntWhere

	// IntegerOpCount is the number of element-wise primitives on integers.
	IntegerOpCount
)

// integerVersions maps an Elementwise to the primitive that computes it on integers.
var integerVersions = map[Elementwise]IntegerOp{
	Neg: IntNeg, Abs: IntAbs, Add: IntAdd, Sub: IntSub, Mul: IntMul, Maximum: IntMaximum, Minimum: IntMinimum,
	Less: IntLess, LessEqual: IntLessEqual, Equal: IntEqual, NotEqual: IntNotEqual, Where: IntWhere,
}

// getRule returns the definition of f. A float64 holds every Int32 exactly, so most are those of an Elementwise.
func (f IntegerOp) getRule() elementwiseRule {
	switch f {
	case ToInt:
		return unaryRule("to-int", math.Trunc, nil)
	case ToFloat:
		return unaryRule("to-float", func(x float64) float64 { return x }, nil)
	case FloorDiv:
		return binaryRule("floor-div", func(a, b float64) float64 { return math.Floor(a / b) })
	case Mod:
		return binaryRule("mod", func(a, b float64) float64 { return a - b*math.Floor(a/b) })
	}
	var rule elementwiseRule
	for floatVersion, integerVersion := range integerVersions {
		if integerVersion == f {
			rule = elementwiseRules[floatVersion]
		}
	}
	rule.name = "int-" + rule.name
	return rule
}

// Arity returns the number of operands.
func (f IntegerOp) Arity() int { return f.getRule().arity }

func (f IntegerOp) String() string                     { return f.getRule().name }
func (IntegerOp) InferShape(in [][]int) ([]int, error) { return shapes.Broadcast(in...) }

// AcceptsInteger implements [IntegerConsumer]. An operand that accepts integers also requires them.
func (f IntegerOp) AcceptsInteger(input int) bool { return f != ToInt && (f != IntWhere || input > 0) }

func (f IntegerOp) producesInteger() bool { return f != ToFloat && (f < IntLess || f > IntNotEqual) }

// ErrDivisionByZero is the error of FloorDiv and Mod for a divisor of zero.
var ErrDivisionByZero = errors.New("integer division by zero")

func (f IntegerOp) Eval(out Array, in []Array) error {
	x, eval := make([]float64, len(in)), f.getRule().eval
	for index, y := range out.all() {
		for i, operand := range in {
			x[i] = *operand.at(index...)
		}
		if (f == FloorDiv || f == Mod) && x[1] == 0 {
			return ErrDivisionByZero
		}
		*y = eval(x)
		if err := CheckInt32(*y); err != nil {
			return err
		}
	}
	return nil
}

// CheckInt32 returns an error if x is NaN or outside the range of Int32.
func CheckInt32[N int64 | float64](x N) error {
	if x >= math.MinInt32 && x <= math.MaxInt32 {
		return nil
	}
	return newRangeError(x)
}

func newRangeError[N int64 | float64](x N) error {
	return fmt.Errorf("%v is outside the range of 32-bit integers", x)
}

// ArgMax gives the index of the first maximum along Axis, which it keeps with
// length one. NaN counts as larger than any number.
type ArgMax struct{ Axis int }

func (a ArgMax) String() string { return fmt.Sprintf("argmax[%d]", a.Axis) }
func (a ArgMax) InferShape(in [][]int) ([]int, error) {
	return shapes.WithAxis(in[0], a.Axis, 1), nil
}

func (a ArgMax) Eval(out Array, in []Array) error {
	for index, y := range out.all() {
		maximum := math.Inf(-1)
		for i := range in[0].Shape[a.Axis] {
			index[a.Axis] = i
			if x := *in[0].at(index...); x > maximum || math.IsNaN(x) && !math.IsNaN(maximum) {
				maximum, *y = x, float64(i)
			}
		}
	}
	return nil
}
