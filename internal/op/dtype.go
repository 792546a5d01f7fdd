package op

import (
	"fmt"
	"math"
	"slices"
)

// A graph has one floating-point type, and may also hold values of type Int32. This file
// has the type rules. A primitive reads and produces only floating-point numbers, unless
// it rearranges elements, is an [IntegerConsumer], or is an ArgMax.

// An IntegerConsumer is a Primitive that accepts integers for some inputs.
type IntegerConsumer interface {
	Primitive
	// AcceptsInteger reports whether the input at an index may hold integers.
	AcceptsInteger(input int) bool
}

// AcceptsInteger implements [IntegerConsumer].
func (Gather) AcceptsInteger(int) bool { return true }

// AcceptsInteger implements [IntegerConsumer].
func (Scatter) AcceptsInteger(input int) bool { return input == 1 }

// AcceptsInteger implements [IntegerConsumer].
func (OneHot) AcceptsInteger(int) bool { return true }

// preservesDtype reports whether p only rearranges the elements of its first input, or of all inputs of a Concat.
func preservesDtype(p any) bool {
	switch p.(type) {
	case Reshape, Broadcast, Transpose, Slice, Pad, Flip, Concat, Gather:
		return true
	}
	return false
}

// InferDtype returns the element type of the output of p, in a graph whose floating-point type is float.
func InferDtype[V any](p any, float Dtype, inputs []V, getDtype func(V) Dtype) Dtype {
	var isInteger bool
	switch p := p.(type) {
	case *Constant:
		_, isInteger = p.Data.([]int32)
	case IntegerOp:
		isInteger = p.producesInteger()
	case ArgMax:
		isInteger = true
	default:
		isInteger = preservesDtype(p) && getDtype(inputs[0]) == Int32
	}
	if isInteger {
		return Int32
	}
	return float
}

// IsInteger reports whether x is valid and holds integers.
func (x Expr) IsInteger() bool { return x.Node != nil && x.Node.Dtype() == Int32 }

// ToFloat applies ToFloat, or returns x if it holds no integers.
func (x Expr) ToFloat() Expr {
	if !x.IsInteger() {
		return x
	}
	return x.Apply(ToFloat)
}

// ToInt applies ToInt, or returns x if it holds integers. A Scalar is converted without
// being rounded to the graph's floating-point type first.
func (x Expr) ToInt() Expr {
	if x.IsInteger() {
		return x
	}
	if value, ok := matchIntegerScalar(x); ok {
		return x.Builder.Apply(&Constant{Data: []int32{value}}).BroadcastTo(x.Shape())
	}
	return x.Apply(ToInt)
}

// matchIntegerScalar returns the value of x if it is a Scalar, possibly broadcast, that Int32 represents.
func matchIntegerScalar(x Expr) (value int32, ok bool) {
	if x.Node == nil {
		return 0, false
	}
	switch p := x.Primitive().(type) {
	case Broadcast:
		return matchIntegerScalar(x.Inputs()[0])
	case Scalar:
		return int32(p), float64(p) == math.Trunc(float64(p)) && CheckInt32(float64(p)) == nil
	}
	return 0, false
}

func canActAsInteger(x Expr) bool {
	_, ok := matchIntegerScalar(x)
	return ok || x.IsInteger()
}

func dependsOnVariable(x Expr) bool {
	return slices.ContainsFunc(TopologicalSort(x), func(y Expr) bool { return y.Primitive() == nil })
}

// resolveDtypes checks the element types of the valid operands of p. It returns the primitive
// for those types, and the operands after the implicit conversions: of an integer-valued Scalar
// to Int32, and of integers that depend on no variable to floating point.
func resolveDtypes(p Primitive, in []Expr) (Primitive, []Expr, error) {
	if _, isIntegerOp := p.(IntegerOp); !isIntegerOp && !slices.ContainsFunc(in, Expr.IsInteger) {
		return p, in, nil
	}
	in = slices.Clone(in)
	data := in
	if p == Where {
		in[0], data = in[0].ToFloat(), in[1:]
	}
	isIntegerData := slices.ContainsFunc(data, Expr.IsInteger) && !slices.ContainsFunc(data, func(x Expr) bool { return !canActAsInteger(x) })
	if f, ok := p.(Elementwise); ok && isIntegerData {
		if integerVersion, ok := integerVersions[f]; ok {
			p = integerVersion
		}
	}
	_, isIntegerOp := p.(IntegerOp)
	_, isConcat := p.(Concat)
	for i, x := range in {
		acceptsInteger := preservesDtype(p) && (isIntegerData || !isConcat)
		if consumer, ok := p.(IntegerConsumer); ok {
			acceptsInteger = consumer.AcceptsInteger(i)
		}
		switch {
		case acceptsInteger && (isIntegerOp || isConcat):
			if !canActAsInteger(x) {
				return p, in, fmt.Errorf("operand %d holds floating-point numbers, expected integers; convert it with ToInt", i)
			}
			in[i] = x.ToInt()
		case !acceptsInteger && x.IsInteger():
			if dependsOnVariable(x) {
				return p, in, fmt.Errorf("operand %d holds integers, expected floating-point numbers; convert it with ToFloat", i)
			}
			in[i] = x.ToFloat()
		}
	}
	return p, in, in[0].Builder.Err()
}
