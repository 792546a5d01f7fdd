// Package op defines the primitive operations, and differentiates expressions
// built from them.
//
// Each primitive has one definition: its shape rule, gradient rule, batching rule
// and reference implementation. The set is closed under differentiation, so every
// order of derivative follows from the first. The reference implementations share
// no code with any back end, and back ends are tested against them.
package op

import (
	"fmt"
	"math"
)

// A Primitive is an operation with its attributes. Two primitives compute the same
// function if their types and fields are equal; pointers are compared by address.
type Primitive interface {
	fmt.Stringer
	// InferShape checks the shapes of the inputs and returns the output's.
	InferShape(in [][]int) ([]int, error)
	// Eval is the reference implementation. It fills out, which starts as zeros.
	Eval(out Array, in []Array) error
}

// Differentiable is a Primitive with a gradient rule.
type Differentiable interface {
	Primitive
	// IsDifferentiable reports whether a gradient flows to the input at an index.
	IsDifferentiable(input int) bool
	// Gradient returns the gradient of input i, given grad, that of the output.
	// The result may have the shape that the input was broadcast to.
	Gradient(i int, in []Expr, out, grad Expr) Expr
}

// JointlyDifferentiable is a Primitive whose gradient rule covers all inputs in one
// call, because they share work. All its inputs are differentiable.
type JointlyDifferentiable interface {
	Primitive
	// Gradients returns the gradient of each input, in the shape of that input.
	Gradients(in []Expr, out, grad Expr) []Expr
}

// Foreign is a Primitive that wraps a user's code. It has no lowering, so back
// ends run its Eval.
type Foreign interface {
	Primitive
	// IsForeign marks the type.
	IsForeign()
}

// These are embedded to declare which inputs have gradients.
type (
	allInputsDifferentiable  struct{}
	firstInputDifferentiable struct{}
)

func (allInputsDifferentiable) IsDifferentiable(int) bool        { return true }
func (firstInputDifferentiable) IsDifferentiable(input int) bool { return input == 0 }

// A Dtype is an element type.
type Dtype uint8

// The element types.
const (
	Float32 Dtype = iota
	Float64
	// Int32 is the type of the integer values of a graph of either floating-point type.
	Int32
)

// Round returns the number of type d that is nearest to x.
func (d Dtype) Round(x float64) float64 {
	if d == Float32 {
		return float64(float32(x))
	}
	return x
}

// MaxValue returns the largest finite number of type d.
func (d Dtype) MaxValue() float64 {
	if d == Float32 {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}
