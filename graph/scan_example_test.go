package graph_test

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

func ExampleScan() {
	g := graph.New(tensor.Float64)
	x := g.Const(tensor.New(tensor.WithBacking([]float64{4, 8, 2})))
	decay := g.Scalar(0.5)

	final, sums := graph.Scan([]graph.Node{g.Scalar(0)}, []graph.Node{x},
		func(carries, inputs []graph.Node) (next, outputs []graph.Node) {
			sum := carries[0].Mul(decay).Add(inputs[0])
			return []graph.Node{sum}, []graph.Node{sum}
		})

	fmt.Println(graph.Eval(sums[0], graph.Grad(final[0], decay)))
	// Output: [[ 4  10   7] 12] <nil>
}
