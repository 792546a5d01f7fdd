package op

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/descent/descent/internal/shapes"
)

// A Graph stores the nodes of expressions. Package exprgraph implements it with a Gorgonia graph.
type Graph interface {
	// AddNode adds the application of p to inputs, whose output has the given shape.
	// It is safe for concurrent use.
	AddNode(p Primitive, inputs []Node, shape []int) Node
}

// A Node is a comparable handle to a node of a Graph. Callers do not modify the slices it returns.
type Node interface {
	Shape() []int
	Dtype() Dtype
	// Primitive returns nil for a variable.
	Primitive() Primitive
	Inputs() []Node
}

// A Builder checks shapes and adds nodes to a Graph, from any number of goroutines.
// It keeps its first error, after which every new Expr is invalid.
type Builder struct {
	graph Graph
	dtype Dtype

	mu  sync.Mutex
	err error
	// recordings holds a set for each call of recordNodes that is in progress.
	recordings []*nodeSet
}

// NewBuilder returns a builder of nodes of one element type.
func NewBuilder(g Graph, dtype Dtype) *Builder { return &Builder{graph: g, dtype: dtype} }

// Graph returns the graph that is being built.
func (b *Builder) Graph() Graph { return b.graph }

// Dtype returns the element type of the nodes.
func (b *Builder) Dtype() Dtype { return b.dtype }

var errNoGraph = errors.New("a zero Node belongs to no graph")

// Err returns the first error.
func (b *Builder) Err() error {
	if b == nil {
		return errNoGraph
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// Fail records an error, if it is the first, and returns an invalid Expr.
func (b *Builder) Fail(format string, args ...any) Expr {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.err == nil {
			b.err = fmt.Errorf(format, args...)
		}
	}
	return Expr{Builder: b}
}

// Wrap returns the Expr of a node of the graph.
func (b *Builder) Wrap(n Node) Expr { return Expr{b, n} }

// Apply adds a primitive.
func (b *Builder) Apply(p Primitive, in ...Expr) Expr {
	if !b.CheckOperands(p, in...) {
		return Expr{Builder: b}
	}
	inputShapes, inputs := make([][]int, len(in)), make([]Node, len(in))
	for i, x := range in {
		inputShapes[i] = x.Shape()
	}
	shape, err := p.InferShape(inputShapes)
	if err == nil {
		err = shapes.Check(shape)
	}
	if err == nil {
		p, in, err = resolveDtypes(p, in)
	}
	if err != nil {
		return b.Fail("%v of %s: %w", p, formatShapes(inputShapes), err)
	}
	for i, x := range in {
		inputs[i] = x.Node
	}
	return b.Wrap(b.addNode(p, inputs, shape))
}

// CheckOperands reports whether every operand is a valid node of this graph.
// If one is not, it records an error that begins with opName, formatted by %v.
func (b *Builder) CheckOperands(opName any, operands ...Expr) bool {
	if b == nil {
		return false
	}
	for _, x := range operands {
		switch {
		case x.Builder == nil:
			b.Fail("%v: %w", opName, errNoGraph)
		case x.Builder != b:
			b.Fail("%v: the nodes belong to different graphs", opName)
		}
	}
	return b.Err() == nil
}

func formatShapes(list [][]int) string {
	texts := make([]string, len(list))
	for i, shape := range list {
		texts[i] = shapes.Format(shape)
	}
	return strings.Join(texts, " and ")
}
