// Package optest lists test cases for every primitive. The tests of gradient rules
// and of back ends share it.
package optest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/descent/descent/internal/op"
)

// A Case is a primitive with valid inputs, at which it is smooth.
type Case struct {
	Primitive op.Primitive
	Inputs    []op.Array
}

func (c Case) String() string { return fmt.Sprintf("%T %v", c.Primitive, c.Primitive) }

// IsIntegerInput reports whether the input at an index must have the type op.Int32.
func (c Case) IsIntegerInput(index int) bool {
	f, ok := c.Primitive.(op.IntegerOp)
	return ok && f.AcceptsInteger(index)
}

// Eval runs the reference implementation. It panics if the case is invalid.
func (c Case) Eval() op.Array {
	inputShapes := make([][]int, len(c.Inputs))
	for i, input := range c.Inputs {
		inputShapes[i] = input.Shape
	}
	shape, err := c.Primitive.InferShape(inputShapes)
	if err != nil {
		panic(err)
	}
	out := op.NewArray(shape)
	if err := c.Primitive.Eval(out, c.Inputs); err != nil {
		panic(err)
	}
	return out
}

// Cases returns at least one case for each primitive, with float64 constants.
func Cases() []Case {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(shape ...int) op.Array { return newUniformArray(rng, -1, 1, shape) }
	vector := func(data ...float64) op.Array { return op.Array{Shape: []int{len(data)}, Data: data} }
	cases := elementwiseCases(rng)
	add := func(p op.Primitive, inputs ...op.Array) { cases = append(cases, Case{p, inputs}) }

	add(op.Scalar(1.5))
	add(op.NewConstant(op.Float64, []float64{1, 2, 3, 4}, []int{2, 2}))
	add(op.Random{Stream: 3, To: []int{3, 7}}, vector(1, 2))
	add(op.Reshape{To: []int{3, 2}}, random(2, 3))
	add(op.Broadcast{To: []int{2, 3, 4}}, random(3, 1))
	add(op.Transpose{Order: []int{1, 2, 0}}, random(2, 3, 4))
	span := op.Span{Axis: 1, Start: 1, Count: 3, Step: 2}
	add(op.Slice{Span: span}, random(2, 7))
	add(op.Pad{Span: span, Length: 7}, random(2, 3))
	add(op.Concat{Axis: 1}, random(2, 3), random(2, 1), random(2, 2))
	add(op.Sum{Axes: []int{0, 2}}, random(2, 3, 4))
	add(op.Max{Axes: []int{1}}, random(2, 3, 4))
	for axis := range 3 {
		add(op.Flip{Axis: axis}, random(2, 3, 4))
		add(op.CumSum{Axis: axis}, random(2, 3, 4))
		add(op.CumSum{Axis: axis, Reverse: true}, random(2, 3, 4))
	}
	add(op.MatMul{}, random(2, 1, 3, 4), random(3, 4, 2))
	add(op.Gather{Axis: 1}, random(2, 4, 3), vector(3, 0, 3))
	add(op.Scatter{Axis: 1, Length: 4}, random(2, 3, 3), vector(3, 0, 3))
	add(op.OneHot{Length: 3}, vector(2, 0))
	add(op.Solve{}, op.Array{Shape: []int{2, 2, 2}, Data: []float64{1, 2, 3, -1, 2, 0.5, 1, -2}}, random(2, 2, 3))
	add(&op.CustomGradient{Rule: func(_ []op.Expr, _, grad op.Expr) []op.Expr { return []op.Expr{grad} }}, random(2, 3))
	add(op.ArgMax{Axis: 1}, random(2, 3, 4))
	add(op.ArgMax{Axis: 1}, random(3, 19))
	for f := range op.IntegerOpCount {
		operands := []op.Array{vector(7, -7, 0, 2, -6), {Shape: []int{2, 1}, Data: []float64{2, -3}}, vector(5)}
		if f == op.ToInt {
			operands[0] = vector(1.75, -1.75, 3)
		}
		add(f, operands[:f.Arity()]...)
	}
	for _, reverse := range []bool{false, true} {
		add(newRNNScan(reverse), random(2, 3), random(4, 2, 3), random(3, 3))
	}

	for _, pad := range [][2]int{{0, 0}, {1, 1}} {
		w := op.Window{Image: [2]int{5, 4}, Size: [2]int{3, 2}, Stride: [2]int{2, 1}, Pad: pad}
		cases = append(cases, convCases(random, w)...)
		images, pooled := random(2, 5, 4, 2), random(2, w.OutputLength(0), w.OutputLength(1), 2)
		add(op.MaxPoolGather{Window: w}, images, random(images.Shape...))
		add(op.MaxPoolScatter{Window: w}, pooled, images)
	}
	return cases
}

// newRNNScan returns four steps of h = tanh(h·w + x). Its outputs are the residuals that its gradient needs.
func newRNNScan(reverse bool) op.Scan {
	const h, x, w, product, sum, next = 0, 1, 2, 3, 4, 5
	state := []int{2, 3}
	return op.Scan{LoopSignature: op.LoopSignature{Length: 4, CarryCount: 1, InputCount: 1, Reverse: reverse}, Body: &op.Body{
		Arguments: [][]int{state, state, {3, 3}},
		Nodes: []op.BodyNode{
			{Primitive: op.MatMul{}, Inputs: []int{h, w}, Shape: state},
			{Primitive: op.Add, Inputs: []int{product, x}, Shape: state},
			{Primitive: op.Tanh, Inputs: []int{sum}, Shape: state},
		},
		Results: []int{next, next, h},
	}}
}

// elementwiseCases applies each element-wise primitive to broadcast operands that
// are positive and, if they are in its domain, to operands of both signs.
func elementwiseCases(rng *rand.Rand) (cases []Case) {
	for f := range op.ElementwiseCount {
		for _, low := range []float64{0.1, -0.9} {
			c := Case{Primitive: f}
			for _, shape := range [][]int{{3, 1, 5}, {2, 5}, {2, 1}}[:f.Arity()] {
				c.Inputs = append(c.Inputs, newUniformArray(rng, low, 0.9, shape))
			}
			if f == op.Where {
				clear(c.Inputs[0].Data[:7])
			}
			if low > 0 || !slices.ContainsFunc(c.Eval().Data, math.IsNaN) {
				cases = append(cases, c)
			}
		}
	}
	return cases
}

func newUniformArray(rng *rand.Rand, low, high float64, shape []int) op.Array {
	a := op.NewArray(shape)
	for i := range a.Data {
		a.Data[i] = low + (high-low)*rng.Float64()
	}
	return a
}
