// Package graph builds expressions as Gorgonia graphs, differentiates them
// symbolically, and compiles them into fast plans.
//
// Every [Node] is a node of a [gorgonia.ExprGraph], and so is every derivative.
// A graph therefore runs on Gorgonia's tape machine as well as through [Compile].
//
// Building a graph returns no errors. The graph keeps its first error, which
// names the op and the shapes, and [Compile] and [Graph.Err] return it.
//
// Operands broadcast as in NumPy, and negative axes count from the last. A node holds
// numbers of the graph's floating-point type or, for indices, labels and tokens,
// 32-bit integers. Conditions are the floating-point numbers 0 and 1. A node has
// at most 16 axes and 2³¹−1 elements.
//
// Graphs, separate or shared, may be built from several goroutines.
package graph

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// A Graph holds nodes of one floating-point element type, and integer nodes.
type Graph op.Builder

// New returns an empty graph of tensor.Float32 or tensor.Float64.
func New(dtype tensor.Dtype) *Graph {
	return (*Graph)(exprgraph.NewBuilder(gorgonia.NewGraph(), dtype))
}

func (g *Graph) getBuilder() *op.Builder { return (*op.Builder)(g) }

func (g *Graph) getStorage() *exprgraph.Graph { return exprgraph.GraphOf(g.getBuilder()) }

// Dtype returns the floating-point element type.
func (g *Graph) Dtype() tensor.Dtype { return g.getStorage().Dtype }

// ExprGraph returns the underlying Gorgonia graph.
func (g *Graph) ExprGraph() *gorgonia.ExprGraph { return g.getStorage().ExprGraph }

// Err returns the first error in building the graph.
func (g *Graph) Err() error { return g.getBuilder().Err() }

// Errorf records an error, as a function built from ops does when its
// arguments are invalid. It returns an invalid node, which every op accepts.
func (g *Graph) Errorf(format string, args ...any) Node {
	return Node{g.getBuilder().Fail(format, args...)}
}

// Input adds a variable whose value is given later, by [Plan.Set].
// The name appears in error messages and in the output of [WriteDot].
func (g *Graph) Input(name string, shape ...int) Node {
	return g.addVariable(name, g.Dtype(), shape, nil)
}

// Param adds a variable that shares the memory of a tensor of the graph's
// element type. Each run reads what the tensor then holds. A tensor of int, int32,
// int64 or uint8 gives an integer node, as [Graph.IntInput] does.
func (g *Graph) Param(name string, value *tensor.Dense) Node {
	dtype := g.Dtype()
	if dense.IsInteger(value) {
		dtype = value.Dtype()
	}
	if err := dense.CheckShared(value, dtype); err != nil {
		return g.Errorf("parameter %q: %w", name, err)
	}
	return g.addVariable(name, dtype, value.Shape(), value)
}

func (g *Graph) addVariable(name string, dtype tensor.Dtype, shape []int, value *tensor.Dense) Node {
	if err := shapes.Check(shape); err != nil {
		return g.Errorf("%q: %w", name, err)
	}
	if g.Err() != nil {
		return Node{op.Expr{Builder: g.getBuilder()}}
	}
	return Node{g.getBuilder().Wrap(g.getStorage().AddVariable(name, dtype, shape, value))}
}

// Const adds a copy of a tensor or view of floating-point numbers or integers.
// Integers must fit in 32 bits. They give an integer node, which ops that require
// floating-point numbers convert implicitly.
func (g *Graph) Const(value *tensor.Dense) Node {
	data, err := dense.Copy[float64](value)
	if err != nil {
		return g.Errorf("constant: %w", err)
	}
	if dense.CheckDtype(value.Dtype()) != nil {
		return g.addIntegerConstant(data, value.Shape())
	}
	return Node{g.getBuilder().Apply(op.NewConstant(g.getBuilder().Dtype(), data, value.Shape()))}
}

// Scalar adds a constant number. If it is an integer, it can also be combined with integer nodes.
func (g *Graph) Scalar(value float64) Node { return Node{g.getBuilder().Apply(op.Scalar(value))} }

// Wrap returns the Node for a node of the underlying graph. It is the inverse of [Node.Unwrap].
//
// The node may be a stock Gorgonia variable. Compiling a stock op, or
// differentiating through one, is an error: package migrate imports those.
func (g *Graph) Wrap(n *gorgonia.Node) Node {
	if n == nil || n.Graph() != g.ExprGraph() {
		return g.Errorf("wrap: the node is not in this graph")
	}
	if n.Dtype() != g.Dtype() && !dense.IsIntegerDtype(n.Dtype()) {
		return g.Errorf("wrap: %s holds %v, not %v", n.Name(), n.Dtype(), g.Dtype())
	}
	return Node{exprgraph.Wrap(g.getBuilder(), n)}
}

// A Node is a tensor-valued expression. Nodes are small and comparable, and
// their methods add new nodes to their graph.
type Node struct{ expr op.Expr }

// Graph returns the graph that holds the node.
func (x Node) Graph() *Graph { return (*Graph)(x.expr.Builder) }

// Unwrap returns the underlying Gorgonia node, or nil after an error.
func (x Node) Unwrap() *gorgonia.Node { return exprgraph.Unwrap(x.expr) }

// Shape returns the length of each axis. A scalar has none.
func (x Node) Shape() tensor.Shape { return slices.Clone(x.expr.Shape()) }

// Size returns the number of elements.
func (x Node) Size() int { return x.expr.Size() }

func (x Node) apply(p op.Primitive, operands ...Node) Node {
	return Node{x.expr.Apply(p, toExprs(operands)...)}
}

func (x Node) scalar(value float64) Node { return x.Graph().Scalar(value) }

func toExprs(nodes []Node) []op.Expr {
	out := make([]op.Expr, len(nodes))
	for i, x := range nodes {
		out[i] = x.expr
	}
	return out
}

func toNodes(exprs []op.Expr) []Node {
	out := make([]Node, len(exprs))
	for i, x := range exprs {
		out[i] = Node{x}
	}
	return out
}
