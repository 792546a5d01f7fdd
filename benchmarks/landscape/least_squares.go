package landscape

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/descent/descent/graph"
)

// NewLeastSquares returns an underdetermined problem with two equations in three
// unknowns. Every w = (c−1, 1−2c, c) solves it, and (−0.5, 0, 0.5) is the
// minimum-norm solution.
func NewLeastSquares() Landscape {
	invSqrt3, invSqrt2 := 1/math.Sqrt(3), 1/math.Sqrt2
	return Landscape{
		Name: "least-squares", Formula: "(w₁ + w₂ + w₃)² + (w₁ + 2w₂ + 3w₃ − 1)²",
		Loss: func(w ...graph.Node) graph.Node {
			return w[0].Add(w[1]).Add(w[2]).Square().Add(w[0].Add(w[1].Scale(2)).Add(w[2].Scale(3)).Shift(-1).Square())
		},
		Start: []float64{0, 0, 0}, MaxSteps: 1000, Minima: [][]float64{{-0.5, 0, 0.5}},
		// The loss is constant along the direction orthogonal to these axes.
		ProjectionAxes: [2][]float64{{-invSqrt2, 0, invSqrt2}, {invSqrt3, invSqrt3, invSqrt3}}, PlotBounds: [4]float64{-0.1, 0.9, -0.25, 0.45},
		DefaultSpecs: "gd(0.01) sgd(0.01) adagrad(0.1) rmsprop(0.002) adam(0.01) eve(0.01)",
	}
}

// SampleSolutions runs gradient descent on [NewLeastSquares] from runCount random
// points in [−1, 1]³, and returns the initial and the final point of each run.
func SampleSolutions(ctx context.Context, runCount int, seed uint64) (starts, ends [][]float64, err error) {
	l, rng := NewLeastSquares(), rand.New(rand.NewPCG(seed, 0))
	for range runCount {
		l.Start = []float64{2*rng.Float64() - 1, 2*rng.Float64() - 1, 2*rng.Float64() - 1}
		trajectory, err := l.Minimize(ctx, "gd")
		if err != nil {
			return nil, nil, err
		}
		starts, ends = append(starts, l.Start), append(ends, trajectory.W.Float64s())
	}
	return starts, ends, nil
}

// ComputeSolutionDistance returns the Euclidean distance from w to the line of
// solutions of [NewLeastSquares].
func ComputeSolutionDistance(w []float64) float64 {
	l := NewLeastSquares()
	x, y := l.ProjectPoint(w)
	x0, y0 := l.ProjectPoint(l.Minima[0])
	return math.Hypot(x-x0, y-y0)
}
