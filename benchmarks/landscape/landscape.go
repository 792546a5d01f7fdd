// Package landscape provides low-dimensional test functions for optimizers.
// Its subpackage figure plots them.
package landscape

import (
	"context"
	"errors"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/optim"
)

// A Landscape is a loss function of a few coordinates, with an initial point.
type Landscape struct {
	Name, Formula string
	// Loss must be element-wise in its coordinates, so that one graph can evaluate a grid.
	Loss     func(w ...graph.Node) graph.Node
	Start    []float64
	MaxSteps int
	// Minima are marked in plots.
	Minima [][]float64
	// PlotBounds is the region to plot, as xMin, xMax, yMin and yMax.
	PlotBounds [4]float64
	// ProjectionAxes are the two orthonormal directions to plot. They are required
	// if there are more than two coordinates.
	ProjectionAxes [2][]float64
	// DefaultSpecs is a space-separated list of method specs. They replace the methods'
	// own defaults, which are chosen for neural networks. In the built-in landscapes,
	// gd, sgd, momentum and nag have equal settings, as do adam and eve.
	DefaultSpecs string
	// ExtraMethods lists method specs to run by default in addition to the classic ones.
	ExtraMethods []string
}

// NewObjective returns the landscape as a float64 optimization problem.
func (l Landscape) NewObjective() (*graph.Objective, error) {
	w := graph.New(tensor.Float64).Input("w", len(l.Start))
	coordinates := make([]graph.Node, len(l.Start))
	for i := range coordinates {
		coordinates[i] = w.At(i)
	}
	return graph.NewObjective(l.Loss(coordinates...), w)
}

// A Trajectory is the result of one method on a landscape, with all its iterates.
type Trajectory struct {
	Spec   string // the argument of Minimize
	Method optim.Method
	optim.Result
}

// ParseMethod is like [optim.Parse], but settings that spec omits come from DefaultSpecs.
func (l Landscape) ParseMethod(spec string) (optim.Method, error) {
	var defaults []optim.Method
	for defaultSpec := range strings.FieldsSeq(l.DefaultSpecs) {
		method, err := optim.Parse(defaultSpec)
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, method)
	}
	return optim.Parse(spec, defaults...)
}

// maxLossRatio is the largest ratio of the final loss to the initial loss that
// does not count as divergence.
const maxLossRatio = 100

// Minimize runs the method that [Landscape.ParseMethod] returns for spec, from Start.
// Divergence is reported in the trajectory's Reason and is not an error. It includes
// reaching MaxSteps with over 100 times the initial loss.
func (l Landscape) Minimize(ctx context.Context, spec string) (Trajectory, error) {
	method, err := l.ParseMethod(spec)
	if err != nil {
		return Trajectory{}, err
	}
	objective, err := l.NewObjective()
	if err != nil {
		return Trajectory{}, err
	}
	limits := optim.DefaultLimits()
	limits.MaxSteps, limits.RecordPath = l.MaxSteps, true
	result, err := optim.Minimize(ctx, method, objective, optim.VectorOf(l.Start), limits)
	if errors.Is(err, optim.ErrNotFinite) && result.Path != nil {
		err = nil
	}
	if result.Reason == optim.StepLimit && result.Loss > maxLossRatio*math.Abs(result.Path[0].Loss) {
		result.Reason = optim.Diverged
	}
	return Trajectory{spec, method, result}, err
}

// ProjectPoint returns the plot coordinates of w.
func (l Landscape) ProjectPoint(w []float64) (x, y float64) {
	if l.ProjectionAxes[0] == nil {
		return w[0], w[1]
	}
	return floats.Dot(w, l.ProjectionAxes[0]), floats.Dot(w, l.ProjectionAxes[1])
}

// EvaluateLosses returns the loss at each pair of plot coordinates x[i], y[i].
func (l Landscape) EvaluateLosses(x, y []float64) ([]float64, error) {
	g := graph.New(tensor.Float64)
	u, v := g.Const(tensor.New(tensor.WithBacking(x))), g.Const(tensor.New(tensor.WithBacking(y)))
	coordinates := []graph.Node{u, v}
	if l.ProjectionAxes[0] != nil {
		coordinates = nil
		for i := range l.Start {
			coordinates = append(coordinates, u.Scale(l.ProjectionAxes[0][i]).Add(v.Scale(l.ProjectionAxes[1][i])))
		}
	}
	losses, err := graph.Eval(l.Loss(coordinates...))
	if err != nil {
		return nil, err
	}
	return losses[0].Float64s(), nil
}
