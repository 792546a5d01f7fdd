package main

import (
	"testing"

	"github.com/descent/descent/optim"
	"github.com/descent/descent/optim/optimtest"
)

func TestMinimizeSnippet(t *testing.T) {
	ctx, start := t.Context(), []float64{0, 0}

	f := optim.Func(func(w, grad []float64) float64 {
		grad[0], grad[1] = 2*(w[0]-1), 6*(w[1]+2)
		return (w[0]-1)*(w[0]-1) + 3*(w[1]+2)*(w[1]+2)
	}) // or a graph.Objective
	result, err := optim.Minimize(ctx, optim.NewLBFGS(), f, optim.VectorOf(start), optim.DefaultLimits())
	check(t, err)
	checkClose(t, "L-BFGS minimum", result.W.Float64s(), []float64{1, -2}, 1e-8)

	withHessian := f.WithHessian(func(_, h []float64) { copy(h, []float64{2, 0, 0, 6}) })
	method, err := optim.Parse("newton(solver=dense)")
	check(t, err)
	result, err = optim.Minimize(ctx, method, withHessian, optim.VectorOf(start), optim.DefaultLimits())
	check(t, err)
	checkClose(t, "Newton minimum", result.W.Float64s(), []float64{1, -2}, 1e-12)

	spectrum, err := optim.Eigenvalues(ctx, withHessian, result.W)
	check(t, err)
	checkClose(t, "eigenvalues", []float64{spectrum.Smallest, spectrum.Largest}, []float64{2, 6}, 1e-9)
}

func TestMethodConformanceCheck(t *testing.T) {
	check(t, optimtest.Check(func() optim.Method { return optim.NewSGD(0.1) }))
}
