// Package exprgraph adapts the primitives to Gorgonia. It stores expressions as nodes
// of a gorgonia.ExprGraph, makes each primitive a gorgonia.SDOp, and converts the
// nodes to the compiler's IR.
package exprgraph

import (
	"fmt"
	"sync"

	"gonum.org/v1/gonum/graph/simple"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/op"
)

// A Graph is a gorgonia.ExprGraph as an [op.Graph]. It is safe for concurrent use.
type Graph struct {
	ExprGraph *gorgonia.ExprGraph
	Dtype     tensor.Dtype

	mu sync.Mutex
	// emptySubgraph shares ExprGraph's edge table and hash table. SetEdge searches a
	// graph's node list linearly and then falls back to the hash table, so it takes
	// constant time on this subgraph and linear time on ExprGraph.
	emptySubgraph   *gorgonia.ExprGraph
	variableNames   map[string]bool
	finite          map[op.Node]bool
	maxRandomStream uint64
	stateUpdates    []StateUpdate
}

// NewBuilder returns a builder that adds nodes of one element type to g.
func NewBuilder(g *gorgonia.ExprGraph, dtype tensor.Dtype) *op.Builder {
	b := op.NewBuilder(&Graph{
		ExprGraph: g, Dtype: dtype, emptySubgraph: g.Subgraph(),
		variableNames: map[string]bool{}, finite: map[op.Node]bool{},
	}, convertDtype(dtype))
	if err := dense.CheckDtype(dtype); err != nil {
		b.Fail("%w", err)
	}
	return b
}

// convertDtype returns the type that the compiler uses for tensors of a supported type.
func convertDtype(dtype tensor.Dtype) op.Dtype {
	switch {
	case dtype == tensor.Float32:
		return op.Float32
	case dense.IsIntegerDtype(dtype):
		return op.Int32
	}
	return op.Float64
}

// GraphOf returns the graph of a builder from [NewBuilder].
func GraphOf(b *op.Builder) *Graph { return b.Graph().(*Graph) }

// AddVariable adds a variable of a valid shape, and of the graph's type or an integer type. Its value may be nil.
func (g *Graph) AddVariable(name string, dtype tensor.Dtype, shape []int, value *tensor.Dense) op.Node {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name == "" || g.variableNames[name] { // Gorgonia merges variables that have the same name.
		name += fmt.Sprint("#", len(g.variableNames))
	}
	g.variableNames[name] = true
	n := g.newNode(dtype, shape, gorgonia.WithName(name))
	if value != nil {
		gorgonia.WithValue(Value(value))(n)
	}
	return (*node)(n)
}

// AddNode implements [op.Graph] in constant time. It does not call gorgonia.ApplyOp,
// whose type inference races on global pools, and it attaches the children after
// creating the node, because Gorgonia would add their edges in linear time.
func (g *Graph) AddNode(p op.Primitive, inputs []op.Node, shape []int) op.Node {
	g.mu.Lock()
	defer g.mu.Unlock()
	children := make(gorgonia.Nodes, len(inputs))
	for i, input := range inputs {
		// gorgonia.Grad removes unused constants from the graph, and AddNode restores them.
		children[i] = g.ExprGraph.AddNode((*gorgonia.Node)(input.(*node)))
	}
	if random, ok := p.(op.Random); ok {
		g.maxRandomStream = max(g.maxRandomStream, random.Stream)
	}
	o := &primitiveOp{primitive: p, floatDtype: g.Dtype, dtype: op.InferDtype(p, convertDtype(g.Dtype), inputs, op.Node.Dtype), inputs: inputs, shape: shape}
	if all := g.ExprGraph.AllNodes(); len(all) > 0 {
		o.serial = uint32(all[len(all)-1].ID() + 1)
	}
	n := g.newNode(o.getTensorDtype(), shape, gorgonia.WithOp(o))
	gorgonia.WithChildren(children)(n)
	for _, child := range children {
		g.emptySubgraph.SetEdge(simple.Edge{F: n, T: child})
	}
	return (*node)(n)
}

func (g *Graph) newNode(dtype tensor.Dtype, shape []int, option gorgonia.NodeConsOpt) *gorgonia.Node {
	return gorgonia.NewUniqueNode(gorgonia.In(g.ExprGraph), gorgonia.WithShape(shape...), gorgonia.WithType(nodeType(dtype, shape)), option)
}

// MaxRandomStream returns the largest stream of any op.Random in the graph, or 0.
// A larger stream gives independent numbers for the same key.
func (g *Graph) MaxRandomStream() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.maxRandomStream
}

// AssumeFinite declares that a variable holds no NaN or infinity whenever a plan that
// is compiled later runs. Matmuls with it then skip the zeros of the other operand
// without checking it first.
func (g *Graph) AssumeFinite(variable *gorgonia.Node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.finite[(*node)(variable)] = true
}

func (g *Graph) isFinite(variable op.Node) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.finite[variable]
}
