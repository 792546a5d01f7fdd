package graph_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/optim"
)

func ExampleGrad() {
	g := graph.New(tensor.Float64)
	x := g.Param("x", tensor.New(tensor.FromScalar(5.0)))
	slope := graph.Grad(x.Pow(3), x)

	fmt.Println(graph.Eval(slope, graph.Grad(slope, x)))
	// Output: [75 30] <nil>
}

func ExampleHessian() {
	g := graph.New(tensor.Float64)
	logits := g.Param("logits", tensor.New(tensor.WithBacking([]float64{7, 7})))
	loss := logits.LogSoftmax(0).At(0).Neg()

	results, err := graph.Eval(graph.Hessian(loss, logits))
	fmt.Println(results[0].Data(), err)
	// Output: [0.25 -0.25 -0.25 0.25] <nil>
}

func ExampleCompile() {
	g := graph.New(tensor.Float32)
	x := g.Input("x", 2, 3)
	plan, err := graph.Compile(x.MatMul(x.T()).Shift(-20).ReLU())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)

	batch := tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float32{1, 2, 3, 4, 5, 6}))
	if err := plan.Set(x, batch); err != nil {
		log.Fatal(err)
	}
	outputs, err := plan.Run()
	fmt.Println(outputs[0].Data(), err)
	// Output:
	// matmul     (2, 2)
	// add, relu  (2, 2)
	// [0 12 12 57] <nil>
}

func ExampleObjective() {
	g := graph.New(tensor.Float64)
	x := g.Const(tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float64{1, 0, 1, 1, 1, 2})))
	y := g.Const(tensor.New(tensor.WithBacking([]float64{1, 3, 5})))
	w := g.Input("w", 2)

	objective, err := graph.NewObjective(y.Sub(x.MatMul(w)).Square().Mean(), w)
	if err != nil {
		log.Fatal(err)
	}
	result, err := optim.Minimize(context.Background(), optim.NewNewton(), objective, objective.Point(), optim.DefaultLimits())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s in %d step at %.3f\n", result.Reason, result.Steps, result.W.Float64s())
	// Output: converged in 1 step at [1.000 2.000]
}

func ExampleHVP() {
	g := graph.New(tensor.Float64)
	w := g.Param("w", tensor.New(tensor.WithBacking([]float64{1, 2})))
	v := g.Const(tensor.New(tensor.WithBacking([]float64{1, 10})))
	// The Hessian of the sum of cubes is diagonal, with 6w on it.
	values, err := graph.Eval(graph.HVP(w.Square().Mul(w).Sum(), w, v))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values[0].Float64s())
	// Output: [6 120]
}
