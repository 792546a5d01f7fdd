package landscape

import (
	"fmt"
	"strings"

	"github.com/descent/descent/graph"
)

// ListBuiltins returns the built-in landscapes.
func ListBuiltins() []Landscape {
	const adaptiveSpecs = " adagrad(0.5) rmsprop(0.02) adadelta(eps=1e-4) adam(0.05) eve(0.05)"
	return []Landscape{NewLeastSquares(), {
		Name: "valley", Formula: "(x² + 25y²)/2",
		Loss:  func(w ...graph.Node) graph.Node { return w[0].Square().Add(w[1].Square().Scale(25)).Scale(0.5) },
		Start: []float64{-4, 1}, MaxSteps: 200, Minima: [][]float64{{0, 0}}, PlotBounds: [4]float64{-4.5, 1.5, -1.5, 1.5},
		DefaultSpecs: "gd(0.035) sgd(0.035) momentum(0.035,gamma=0.7) nag(0.035,gamma=0.7) adagrad(1) rmsprop(0.05) adadelta(eps=1e-3) adam(0.2) eve(0.2)",
	}, {
		Name: "saddle", Formula: "x² + (y² − 1)²",
		Loss:  func(w ...graph.Node) graph.Node { return w[0].Square().Add(w[1].Square().Shift(-1).Square()) },
		Start: []float64{-1.5, 0.001}, MaxSteps: 300, Minima: [][]float64{{0, 1}, {0, -1}}, PlotBounds: [4]float64{-1.8, 1.2, -1.4, 1.6},
		ExtraMethods: []string{"newton(plain)"},
		DefaultSpecs: "gd(0.02) sgd(0.02) momentum(0.02,gamma=0.7) nag(0.02,gamma=0.7) adagrad(0.3) rmsprop(0.01) adadelta(eps=1e-4) adam(0.02) eve(0.02)",
	}, {
		Name: "plateau", Formula: "1 − exp(−x² − 2y²)",
		Loss: func(w ...graph.Node) graph.Node {
			return w[0].Square().Add(w[1].Square().Scale(2)).Neg().Expm1().Neg()
		},
		Start: []float64{-2, 1}, MaxSteps: 300, Minima: [][]float64{{0, 0}}, PlotBounds: [4]float64{-2.4, 1.2, -1.4, 1.4},
		DefaultSpecs: "gd(0.1) sgd(0.1) momentum(0.1) nag(0.1) adagrad(0.1) rmsprop(0.01) adadelta(eps=1e-4) adam(0.005) eve(0.005)",
	}, {
		Name: "rosenbrock", Formula: "(1 − x)² + 100(y − x²)²",
		Loss: func(w ...graph.Node) graph.Node {
			return w[0].Shift(-1).Square().Add(w[1].Sub(w[0].Square()).Square().Scale(100))
		},
		Start: []float64{-1.2, 1}, MaxSteps: 5000, Minima: [][]float64{{1, 1}}, PlotBounds: [4]float64{-1.6, 1.6, -0.6, 1.8},
		DefaultSpecs: "gd(0.0005) sgd(0.0005) momentum(0.0005) nag(0.0005) adagrad(0.5) rmsprop(0.002) adadelta adam(0.05) eve(0.05)",
	}, {
		Name: "beale", Formula: "(1.5 − x + xy)² + (2.25 − x + xy²)² + (2.625 − x + xy³)²",
		Loss: func(w ...graph.Node) graph.Node {
			buildTerm := func(c, power float64) graph.Node { return w[0].Mul(w[1].Pow(power).Shift(-1)).Shift(c).Square() }
			return buildTerm(1.5, 1).Add(buildTerm(2.25, 2)).Add(buildTerm(2.625, 3))
		},
		Start: []float64{1, -1.5}, MaxSteps: 2000, Minima: [][]float64{{3, 0.5}}, PlotBounds: [4]float64{-0.5, 4, -1.8, 1.4},
		DefaultSpecs: "gd(0.003) sgd(0.003) momentum(0.003) nag(0.003)" + adaptiveSpecs,
	}, {
		Name: "himmelblau", Formula: "(x² + y − 11)² + (x + y² − 7)²",
		Loss: func(w ...graph.Node) graph.Node {
			return w[0].Square().Add(w[1]).Shift(-11).Square().Add(w[0].Add(w[1].Square()).Shift(-7).Square())
		},
		Start: []float64{0, -0.5}, MaxSteps: 500, PlotBounds: [4]float64{-5, 5, -4.5, 4.5},
		Minima:       [][]float64{{3, 2}, {-2.805118, 3.131313}, {-3.779310, -3.283186}, {3.584428, -1.848127}},
		DefaultSpecs: "gd(0.002) sgd(0.002) momentum(0.002) nag(0.002)" + adaptiveSpecs,
	}}
}

// FindBuiltin returns the built-in landscape with the given name, ignoring case.
func FindBuiltin(name string) (Landscape, error) {
	var names []string
	for _, l := range ListBuiltins() {
		if strings.EqualFold(l.Name, name) {
			return l, nil
		}
		names = append(names, l.Name)
	}
	return Landscape{}, fmt.Errorf("unknown problem %q; choose from %s", name, strings.Join(names, ", "))
}
