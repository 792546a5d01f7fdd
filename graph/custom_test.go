package graph_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
)

// applyHypot is an op with a Go forward pass, whose gradient refers to its output.
func applyHypot(x, y node) node {
	return graph.Op{
		Name: "hypot",
		Forward: func(output *tensor.Dense, inputs []*tensor.Dense) error {
			for i, x := range inputs[0].Float64s() {
				output.Float64s()[i] = math.Hypot(x, inputs[1].Float64s()[i])
			}
			return nil
		},
		Gradient: func(inputs []node, output, grad node) []node {
			return []node{grad.Mul(inputs[0]).Div(output), grad.Mul(inputs[1]).Div(output)}
		},
	}.Apply(x, y)
}

// applyRotation is a linear op with a Go forward pass, whose gradient is another such op.
func applyRotation(x node, offset int) node {
	return graph.Op{
		Forward: func(output *tensor.Dense, inputs []*tensor.Dense) error {
			data := inputs[0].Float64s()
			for i, x := range data {
				output.Float64s()[(i+offset+len(data))%len(data)] = x
			}
			return nil
		},
		Gradient: func(_ []node, _, grad node) []node { return []node{applyRotation(grad, -offset)} },
	}.Apply(x)
}

// applyExpWithGradient replaces the gradient of Exp with an equal one.
func applyExpWithGradient(x node) node {
	return x.Exp().WithGradient(func(_ []node, output, grad node) []node { return []node{grad.Mul(output)} }, x)
}

func TestWithGradientReplacesOnlyTheGradient(t *testing.T) {
	g := graph.New(tensor.Float32)
	x, w := g.Param("x", dense.Wrap([]float32{-2, 3}, shape{2})), g.Param("w", dense.Wrap([]float32{5}, nil))
	count := g.Param("count", dense.Wrap([]int{4}, nil))
	newScaled := func(factor float64) node {
		return x.Mul(w).WithGradient(func(inputs []node, _, grad node) []node {
			return []node{grad.Scale(factor).Mul(inputs[1].ToFloat()), {}}
		}, x, count)
	}
	y := newScaled(-1).Add(newScaled(0.25))
	got := compile(t, append(graph.Grads(y.Sum(), x, w), y)...)()
	expectClose(t, "the gradients and the value", slices.Concat(got...), []float64{-3, -3, 0, -20, 30}, 0)
}

// A Jacobian batches the gradient, which for a custom rule need not be linear in grad.
func TestJacobianOfNonlinearGradientRule(t *testing.T) {
	x := graph.New(tensor.Float64).Param("x", dense.Wrap([]float64{3, 5}, shape{2}))
	y := x.WithGradient(func(inputs []node, _, grad node) []node {
		return []node{grad.Scale(7).Div(grad.Norm()).Add(inputs[0].Gather(0, grad.ArgMax(0)))}
	}, x)
	expectClose(t, "the Jacobian", eval(t, graph.Jacobian(y, x)), []float64{10, 3, 5, 12}, 0)
}

func TestCustomOpReadsIntegersAndInfersShape(t *testing.T) {
	sum := graph.Op{
		Shape: func([]tensor.Shape) (tensor.Shape, error) { return nil, nil },
		Forward: func(output *tensor.Dense, inputs []*tensor.Dense) error {
			output.Float64s()[0] = inputs[0].Float64s()[0] + inputs[0].Float64s()[1]
			return nil
		},
	}
	x := graph.New(tensor.Float32).Param("x", dense.Wrap([]int{unrepresentable, 1 - unrepresentable}, shape{2}))
	expectClose(t, "the sum", eval(t, sum.Apply(x)), []float64{1}, 0)
}

func TestCustomOpErrorsNameTheCause(t *testing.T) {
	succeed := func(*tensor.Dense, []*tensor.Dense) error { return nil }
	withGradient := func(f graph.GradientFunc) graph.Op { return graph.Op{Name: "f", Forward: succeed, Gradient: f} }
	identity := func(_ []node, _, grad node) []node { return []node{grad} }
	for expected, definition := range map[string]graph.Op{
		"custom op: Forward is nil": {},
		"f: no value":               {Name: "f", Gradient: identity, Forward: func(*tensor.Dense, []*tensor.Dense) error { return errors.New("no value") }},
		"f: panic: in Forward":      {Name: "f", Gradient: identity, Forward: func(*tensor.Dense, []*tensor.Dense) error { panic("in Forward") }},
		"f of (2): panic: in Shape": {Name: "f", Forward: succeed, Shape: func([]tensor.Shape) (tensor.Shape, error) { panic("in Shape") }},
		"an axis shorter than 1":    {Forward: succeed, Shape: func([]tensor.Shape) (tensor.Shape, error) { return shape{0}, nil }},

		"differentiating f: the op has no gradient": withGradient(nil),
		"differentiating f: panic: in Gradient":     withGradient(func([]node, node, node) []node { panic("in Gradient") }),
		"got 0 gradients, expected one":             withGradient(func([]node, node, node) []node { return nil }),
		"gradient 0 has shape (), expected (2)":     withGradient(func(_ []node, _, grad node) []node { return []node{grad.Sum()} }),
		"its gradient holds integers":               withGradient(func(_ []node, _, grad node) []node { return []node{grad.ToInt()} }),
		"different graphs":                          withGradient(func([]node, node, node) []node { return []node{graph.New(tensor.Float32).Input("y", 2)} }),
	} {
		x := graph.New(tensor.Float32).Param("x", dense.Zeros(tensor.Float32, shape{2}))
		y := definition.Apply(x)
		_, err := graph.Eval(y, graph.Grad(y.Sum(), x))
		expectError(t, err, expected)
	}
}

func TestCustomOpsInScan(t *testing.T) {
	x := graph.New(tensor.Float64).Param("x", dense.Wrap([]float64{0.1, -0.2, 0.3, 0.4, -0.5, 0.6}, shape{3, 2}))
	evalDerivatives := func(combine func(carry, input node) node) []float64 {
		final, _ := graph.Scan([]node{x.At(0)}, []node{x}, func(carries, inputs []node) (_, _ []node) {
			return []node{combine(carries[0], inputs[0])}, nil
		})
		loss := final[0].Sum()
		return slices.Concat(compile(t, loss, graph.Grad(loss, x), graph.Hessian(loss, x))()...)
	}
	got := evalDerivatives(func(carry, input node) node { return applyHypot(carry, applyExpWithGradient(input.Mul(carry))) })
	expected := evalDerivatives(func(carry, input node) node { return graph.Stack(0, carry, input.Mul(carry).Exp()).Norm(0) })
	expectClose(t, "the loss and its derivatives", got, expected, 1e-13)
}
