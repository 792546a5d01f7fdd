package op

import (
	"errors"
	"slices"
)

// A Body is the function that a [Scan] applies at each step. It refers to no graph.
// Its values are numbered: first the arguments, and then the output of each node.
type Body struct {
	// Arguments holds the shape of each argument.
	Arguments [][]int
	// IntegerArguments lists the arguments of type Int32. No carry or result has that type.
	IntegerArguments []int
	// Nodes is in topological order.
	Nodes []BodyNode
	// Results lists the values that the function returns.
	Results []int
}

// A BodyNode applies a primitive to earlier values of a [Body].
type BodyNode struct {
	Primitive Primitive
	Inputs    []int
	Shape     []int
}

// getShape returns the shape of the value with the given number.
func (b *Body) getShape(value int) []int {
	if value < len(b.Arguments) {
		return b.Arguments[value]
	}
	return b.Nodes[value-len(b.Arguments)].Shape
}

// InterpretBody returns every value of b, in order. It calls apply for each node, with the values of its inputs.
func InterpretBody[V any](b *Body, arguments []V, apply func(n BodyNode, inputs []V) V) []V {
	values := slices.Clone(arguments)
	for _, n := range b.Nodes {
		values = append(values, apply(n, SelectValues(values, n.Inputs)))
	}
	return values
}

// SelectValues returns values[indices[0]], values[indices[1]], ….
func SelectValues[V any](values []V, indices []int) []V {
	selected := make([]V, len(indices))
	for i, index := range indices {
		selected[i] = values[index]
	}
	return selected
}

// A tracedNode is a placeholder for an argument of a body that is being traced, or
// depends on one. It has no value outside the loop, so it is not stored in the Graph.
type tracedNode struct {
	primitive Primitive // nil for a placeholder
	inputs    []Node
	shape     []int
	dtype     Dtype
}

func (n *tracedNode) Shape() []int         { return n.shape }
func (n *tracedNode) Dtype() Dtype         { return n.dtype }
func (n *tracedNode) Primitive() Primitive { return n.primitive }
func (n *tracedNode) Inputs() []Node       { return n.inputs }

func isTraced(n Node) bool {
	_, ok := n.(*tracedNode)
	return ok
}

// newPlaceholder returns a floating-point variable that stands for an argument of a body.
func (b *Builder) newPlaceholder(shape []int) Expr { return b.newTypedPlaceholder(shape, false) }

func (b *Builder) newTypedPlaceholder(shape []int, isInteger bool) Expr {
	n := &tracedNode{shape: shape, dtype: b.dtype}
	if isInteger {
		n.dtype = Int32
	}
	return b.Wrap(n)
}

// CheckOutsideBody returns an error if x depends on an argument of the body of a scan.
func CheckOutsideBody(x Expr) error {
	if isTraced(x.Node) {
		return errors.New("a node from the body of a scan is used outside it; return it as a carry or an output")
	}
	return nil
}

// addNode adds the application of p to the Graph, or to the body that one of its inputs belongs to.
func (b *Builder) addNode(p Primitive, inputs []Node, shape []int) Node {
	var n Node
	if slices.ContainsFunc(inputs, isTraced) {
		n = &tracedNode{p, inputs, shape, InferDtype(p, b.dtype, inputs, Node.Dtype)}
	} else {
		n = b.graph.AddNode(p, inputs, shape)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, added := range b.recordings {
		(*added)[n] = true
	}
	return n
}

// A nodeSet is a set of nodes.
type nodeSet map[Node]bool

// recordNodes calls build, and returns the nodes that were added meanwhile.
func (b *Builder) recordNodes(build func()) nodeSet {
	added := nodeSet{}
	b.mu.Lock()
	b.recordings = append(b.recordings, &added)
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.recordings = slices.DeleteFunc(b.recordings, func(set *nodeSet) bool { return set == &added })
	}()
	build()
	return added
}
