package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/op"
)

// A GradientFunc returns the gradient of each input of an op, in the shape of that
// input, given the op's output and grad, the gradient of that output. A zero Node
// stands for a gradient of zero, which an integer input must have.
//
// It is called whenever the op is differentiated. Its results are nodes like any
// other, so higher derivatives follow from them.
type GradientFunc func(inputs []Node, output, grad Node) []Node

// WithGradient returns x as a function of inputs whose gradients are given by
// gradient. No gradient flows through the ops that compute x.
func (x Node) WithGradient(gradient GradientFunc, inputs ...Node) Node {
	if len(inputs) == 0 {
		return x.Graph().Errorf("custom gradient: expected at least 1 input, got 0")
	}
	rule := func(in []op.Expr, out, grad op.Expr) []op.Expr {
		return append([]op.Expr{in[0].FullLike(0)}, gradient.buildGradients("custom gradient", in[1:], out, grad)...)
	}
	return x.StopGradient().apply(&op.CustomGradient{Rule: rule}, inputs...)
}

// buildGradients calls f and checks its results. After an error they are invalid.
func (f GradientFunc) buildGradients(name string, in []op.Expr, out, grad op.Expr) []op.Expr {
	var grads []op.Expr
	err := errors.New("the op has no gradient function")
	if f != nil {
		err = callWithRecovery(func() error {
			grads = toExprs(f(toNodes(in), Node{out}, Node{grad}))
			return completeGradients(grads, in)
		})
	}
	if err != nil {
		out.Builder.Fail("differentiating %s: %w", name, err)
	}
	if !out.Builder.CheckOperands(name, grads...) {
		return slices.Repeat([]op.Expr{{Builder: out.Builder}}, len(in))
	}
	return grads
}

// completeGradients checks the gradients of in, and replaces each zero Expr with zeros.
func completeGradients(grads, in []op.Expr) error {
	if len(grads) != len(in) {
		return fmt.Errorf("got %d gradients, expected one for each of %d inputs", len(grads), len(in))
	}
	for i, grad := range grads {
		switch {
		case grad == op.Expr{}:
			grads[i] = in[i].FullLike(0)
		case grad.IsInteger() || in[i].IsInteger():
			return fmt.Errorf("input %d or its gradient holds integers; return a zero Node for an integer input", i)
		case !slices.Equal(grad.Shape(), in[i].Shape()):
			return fmt.Errorf("gradient %d has shape %v, expected %v", i, Node{grad}.Shape(), Node{in[i]}.Shape())
		}
	}
	return nil
}

// callWithRecovery converts a panic in f to an error.
func callWithRecovery(f func() error) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("panic: %v", recovered)
		}
	}()
	return f()
}

// An Op is an operation whose forward pass is a Go function. Prefer a composition of
// built-in ops where one exists, since those are fused, vectorized and multithreaded.
type Op struct {
	// Name appears in error messages and in the listing of a plan.
	Name string
	// Shape checks the shapes of the inputs and returns that of the output.
	// If it is nil, the output has the shape of the first input.
	Shape func(inputs []tensor.Shape) (tensor.Shape, error)
	// Forward fills output, which starts as zeros. All the tensors hold float64 in
	// row-major order, whatever the types of the nodes. The output must depend only on
	// the inputs, and several plans may call Forward concurrently. Its error or
	// panic becomes the error of the run.
	Forward func(output *tensor.Dense, inputs []*tensor.Dense) error
	// Gradient may apply any ops, including this one. If it is nil,
	// differentiating the op is an error.
	Gradient GradientFunc
}

// Apply adds the op to the graph of its inputs.
func (o Op) Apply(first Node, rest ...Node) Node {
	o.Name = cmp.Or(o.Name, "custom op")
	if o.Forward == nil {
		return first.Graph().Errorf("%s: Forward is nil", o.Name)
	}
	return first.apply(&customPrimitive{o}, rest...)
}

// A customPrimitive is an Op as an [op.Foreign].
type customPrimitive struct{ definition Op }

func (c *customPrimitive) String() string        { return c.definition.Name }
func (*customPrimitive) IsForeign()              {}
func (*customPrimitive) AcceptsInteger(int) bool { return true }

func (c *customPrimitive) InferShape(in [][]int) (shape []int, err error) {
	if c.definition.Shape == nil {
		return in[0], nil
	}
	inputShapes := make([]tensor.Shape, len(in))
	for i, inputShape := range in {
		inputShapes[i] = slices.Clone(inputShape)
	}
	err = callWithRecovery(func() (err error) {
		shape, err = c.definition.Shape(inputShapes)
		return err
	})
	return slices.Clone(shape), err
}

func (c *customPrimitive) Eval(out op.Array, in []op.Array) error {
	inputs := make([]*tensor.Dense, len(in))
	for i, x := range in {
		inputs[i] = dense.Wrap(slices.Clone(x.Data), x.Shape) // Forward may modify its inputs.
	}
	return callWithRecovery(func() error { return c.definition.Forward(dense.Wrap(out.Data, out.Shape), inputs) })
}

func (c *customPrimitive) Gradients(in []op.Expr, out, grad op.Expr) []op.Expr {
	return c.definition.Gradient.buildGradients(c.definition.Name, in, out, grad)
}
