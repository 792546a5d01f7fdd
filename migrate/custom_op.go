package migrate

import (
	"errors"
	"fmt"
	"sync"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
)

// A customOp is a primitive that wraps a user-defined gorgonia.Op.
type customOp struct {
	op         gorgonia.Op
	dtype      tensor.Dtype
	inputCount int
	shape      []int
}

func applyCustomOp(g *graph.Graph, n *gorgonia.Node, in []graph.Node) graph.Node {
	if len(in) == 0 {
		return g.Errorf("the op %v has no inputs, so it cannot be distinguished from a constant", n.Op())
	}
	primitive := exprgraph.PrimitiveOf(n)
	if primitive == nil {
		primitive = &customOp{n.Op(), g.Dtype(), len(in), n.Shape()}
	}
	b, operands := (*op.Builder)(g), make([]op.Expr, len(in))
	for i, x := range in {
		operands[i] = exprgraph.Wrap(b, x.Unwrap())
	}
	return g.Wrap(exprgraph.Unwrap(b.Apply(primitive, operands...)))
}

func (c *customOp) String() string                    { return c.op.String() }
func (c *customOp) InferShape([][]int) ([]int, error) { return c.shape, nil }

// IsForeign implements op.Foreign.
func (*customOp) IsForeign() {}

// recoverAsError converts a panic in Gorgonia or in a custom op into an error.
func recoverAsError(err *error) {
	if recovered := recover(); recovered != nil {
		*err = fmt.Errorf("panic: %v", recovered)
	}
}

func (c *customOp) Eval(out op.Array, in []op.Array) (err error) {
	defer recoverAsError(&err)
	values := make([]gorgonia.Value, len(in))
	for i, x := range in {
		values[i] = exprgraph.Value(dense.FromFloat64s(c.dtype, x.Data, x.Shape))
	}
	result, err := c.op.Do(values...)
	if err != nil {
		return err
	}
	data, err := dense.Copy[float64](exprgraph.Tensor(result))
	if err == nil && len(data) != len(out.Data) {
		err = fmt.Errorf("the op returned %d elements, expected the shape %v", len(data), tensor.Shape(c.shape))
	}
	copy(out.Data, data)
	return err
}

// IsDifferentiable returns true for an op without SymDiff, so that requesting its gradient is
// an error rather than a zero.
func (c *customOp) IsDifferentiable(input int) bool {
	d, ok := c.op.(gorgonia.SDOp)
	if !ok {
		return true
	}
	wrt := d.DiffWRT(c.inputCount)
	return input < len(wrt) && wrt[input]
}

// constructorMutex serializes calls of Gorgonia's node constructors, which race even on separate graphs.
var constructorMutex sync.Mutex

// Gradient runs SymDiff on placeholder nodes in a temporary graph, and translates the result.
func (c *customOp) Gradient(i int, in []op.Expr, out, grad op.Expr) op.Expr {
	b := out.Builder
	if b.Err() != nil {
		return op.Expr{Builder: b}
	}
	constructorMutex.Lock()
	defer constructorMutex.Unlock()
	g, temporaryGraph := (*graph.Graph)(b), gorgonia.NewGraph()
	t := &translator{graph: g, nodes: map[*gorgonia.Node]graph.Node{}}
	t.translateVariable = func(n *gorgonia.Node) graph.Node {
		return g.Errorf("the SymDiff of %v creates the variable %s", c, n.Name())
	}
	t.applyDropout = func(graph.Node, float64) graph.Node { return g.Errorf("the SymDiff of %v uses dropout", c) }
	var placeholders gorgonia.Nodes
	for j, x := range append(in[:len(in):len(in)], out, grad) {
		n := gorgonia.NewTensor(temporaryGraph, c.dtype, len(x.Shape()), gorgonia.WithShape(x.Shape()...), gorgonia.WithName(fmt.Sprint("x", j)))
		placeholders, t.nodes[n] = append(placeholders, n), g.Wrap(exprgraph.Unwrap(x))
	}
	result, err := c.symDiff(i, placeholders)
	if err != nil {
		return b.Fail("the gradient of %v: %w", c, err)
	}
	return exprgraph.Wrap(b, t.translate(result).Reshape(in[i].Shape()...).Unwrap())
}

func (c *customOp) symDiff(i int, placeholders gorgonia.Nodes) (_ *gorgonia.Node, err error) {
	defer recoverAsError(&err)
	d, ok := c.op.(gorgonia.SDOp)
	if !ok {
		return nil, errors.New("the op has no SymDiff")
	}
	grads, err := d.SymDiff(placeholders[:c.inputCount], placeholders[c.inputCount], placeholders[c.inputCount+1])
	if err != nil {
		return nil, err
	}
	return grads[i], nil
}
