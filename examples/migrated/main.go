// Command migrated is a stock Gorgonia program with two lines changed.
package main

import (
	"cmp"
	"fmt"
	"log"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/migrate"
	"github.com/descent/descent/optim"
)

func main() {
	slope, intercept, err := fitLine([]float64{0, 1, 2, 3}, []float64{1, 3, 5, 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("y = %.3fx + %.3f\n", slope, intercept)
}

func fitLine(xs, ys []float64) (slope, intercept float64, err error) {
	g := G.NewGraph()
	x := G.NewVector(g, G.Float64, G.WithName("x"), G.WithShape(len(xs)))
	y := G.NewVector(g, G.Float64, G.WithName("y"), G.WithShape(len(ys)))
	m := G.NewScalar(g, G.Float64, G.WithName("m"), G.WithValue(0.0))
	c := G.NewScalar(g, G.Float64, G.WithName("c"), G.WithValue(0.0))
	line := G.Must(G.Add(G.Must(G.Mul(x, m)), c))
	cost := G.Must(G.Mean(G.Must(G.Square(G.Must(G.Sub(line, y))))))

	// Was: G.Grad(cost, m, c), and G.NewTapeMachine(g, G.BindDualValues(m, c)).
	machine, err := migrate.Import(cost, m, c)
	if err != nil {
		return 0, 0, err
	}
	defer machine.Close()
	// Was: G.NewAdamSolver(G.WithLearnRate(0.05)).
	solver, err := migrate.NewSolver(optim.NewEve(0.05), cost)
	if err != nil {
		return 0, 0, err
	}

	if err := cmp.Or(G.Let(x, tensor.New(tensor.WithBacking(xs))), G.Let(y, tensor.New(tensor.WithBacking(ys)))); err != nil {
		return 0, 0, err
	}
	for range 1000 {
		if err := machine.RunAll(); err != nil {
			return 0, 0, err
		}
		if err := solver.Step(G.NodesToValueGrads(G.Nodes{m, c})); err != nil {
			return 0, 0, err
		}
		machine.Reset()
	}
	return m.Value().Data().(float64), c.Value().Data().(float64), nil
}
