package graph_test

import (
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

func ExampleNode_ArgMax() {
	g := graph.New(tensor.Float32)
	logits := g.Const(tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float32{1, 5, 2, 7, 0, 7})))

	labels := g.Param("labels", tensor.New(tensor.WithBacking([]int{1, 2})))
	predicted := logits.ArgMax(-1)
	accuracy := predicted.Equal(labels).Mean()
	values, err := graph.Eval(predicted, accuracy)
	if err != nil {
		panic(err)
	}
	fmt.Println(values[0].Ints(), values[1])
	// Output: [1 0] 0.5
}

func ExampleSolve() {
	g := graph.New(tensor.Float64)
	a := g.Const(tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{2, 0, 1, 4})))
	b := g.Const(tensor.New(tensor.WithBacking([]float64{2, 9})))
	x := graph.Solve(a, b)
	fmt.Println(graph.Eval(x, graph.Grad(x.Sum(), b)))
	// Output: [[1  2] [0.375   0.25]] <nil>
}

// A straight-through estimator has the gradient of the identity. Returning grad.Neg() would reverse the gradient instead.
func ExampleNode_WithGradient() {
	g := graph.New(tensor.Float64)
	x := g.Const(tensor.New(tensor.WithBacking([]float64{-0.3, 0.8})))

	binary := x.Sign().WithGradient(func(_ []graph.Node, _, grad graph.Node) []graph.Node {
		return []graph.Node{grad}
	}, x)

	fmt.Println(graph.Eval(binary, graph.Grad(binary.Sum(), x)))
	// Output: [[-1   1] [1  1]] <nil>
}

func ExampleOp() {
	cubeRoot := graph.Op{
		Name: "cbrt",
		Forward: func(output *tensor.Dense, inputs []*tensor.Dense) error {
			for i, x := range inputs[0].Float64s() {
				output.Float64s()[i] = math.Cbrt(x)
			}
			return nil
		},
		Gradient: func(_ []graph.Node, output, grad graph.Node) []graph.Node {
			return []graph.Node{grad.Div(output.Square().Scale(3))}
		},
	}
	x := graph.New(tensor.Float32).Scalar(8)
	y := cubeRoot.Apply(x)

	values, err := graph.Eval(y, graph.Grad(y, x), graph.Hessian(y, x))
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.4f %.4f %.4f\n", values[0].Float32s(), values[1].Float32s(), values[2].Float32s())
	// Output: [2.0000] [0.0833] [-0.0069]
}
