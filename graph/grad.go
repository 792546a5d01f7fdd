package graph

import (
	"slices"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// Grad returns the gradient of a scalar with respect to any node, as a node of
// that node's shape. It is zero if the scalar does not depend on the node.
//
// A gradient is an expression like any other, and can be differentiated again.
func Grad(loss, wrt Node) Node { return Grads(loss, wrt)[0] }

// Grads is like Grad for several nodes, whose gradients then share their work.
func Grads(loss Node, wrt ...Node) []Node {
	if loss.Size() != 1 {
		loss.Graph().Errorf("gradient of %v: the loss must be a scalar; take its Sum or Mean", loss.Shape())
	}
	return pullback("gradient", []Node{loss}, []Node{{loss.expr.FullLike(1)}}, wrt)
}

// HVP returns the product of a scalar's Hessian with a node v of wrt's shape,
// at the cost of about two gradients.
func HVP(loss, wrt, v Node) Node { return HVPs(loss, []Node{wrt}, []Node{v})[0] }

// HVPs is like HVP for several nodes, whose elements together make the vector.
func HVPs(loss Node, wrt, v []Node) []Node {
	if len(v) != len(wrt) {
		loss.Graph().Errorf("HVP: len(v) is %d, expected len(wrt), which is %d", len(v), len(wrt))
	}
	for i := range min(len(v), len(wrt)) {
		if !slices.Equal(v[i].Shape(), wrt[i].Shape()) {
			loss.Graph().Errorf("HVP: a node of shape %v needs a vector of that shape, not %v", wrt[i].Shape(), v[i].Shape())
		}
	}
	if len(wrt) == 0 {
		return nil
	}
	return pullback("HVP", Grads(loss, wrt...), v, wrt)
}

// Jacobian returns a matrix with a row for each element of y and a column for
// each element of wrt in turn. The graph does not grow with their sizes.
func Jacobian(y Node, wrt ...Node) Node {
	if len(wrt) == 0 {
		return y.Graph().Errorf("Jacobian: expected at least 1 node in wrt, got 0")
	}
	if !checkDifferentiable("Jacobian", append([]Node{y}, wrt...)) {
		return y.newInvalidNode()
	}
	if err := shapes.Check([]int{y.Size(), y.Size()}); err != nil {
		return y.Graph().Errorf("Jacobian of %d elements: %w", y.Size(), err)
	}
	blocks := toNodes(op.Jacobians(y.expr, toExprs(wrt)))
	for i, block := range blocks {
		blocks[i] = block.Reshape(y.Size(), -1)
	}
	return Concat(1, blocks[0], blocks[1:]...)
}

// Hessian returns the square matrix of a scalar's second derivatives, with a
// row and a column for each element of wrt in turn.
func Hessian(loss Node, wrt ...Node) Node {
	if len(wrt) == 0 {
		return loss.Graph().Errorf("Hessian: expected at least 1 node in wrt, got 0")
	}
	return Jacobian(concatFlattened(Grads(loss, wrt...)), wrt...)
}

// concatFlattened concatenates the elements of at least one node in a vector.
func concatFlattened(nodes []Node) Node {
	vectors := make([]Node, len(nodes))
	for i, x := range nodes {
		vectors[i] = x.Reshape(-1)
	}
	return Concat(0, vectors[0], vectors[1:]...)
}

// pullback is op.Pullback for nodes that may be invalid. There is at least one output.
func pullback(name string, outputs, seeds, wrt []Node) []Node {
	if checkDifferentiable(name, slices.Concat(outputs, wrt)) && outputs[0].expr.Builder.CheckOperands(name, toExprs(seeds)...) {
		return toNodes(op.Pullback(toExprs(outputs), toExprs(seeds), toExprs(wrt)))
	}
	failed := make([]Node, len(wrt))
	for i := range failed {
		failed[i] = outputs[0].newInvalidNode()
	}
	return failed
}

// checkDifferentiable reports whether all nodes are valid floating-point nodes of the first one's graph, or records the error.
func checkDifferentiable(name string, nodes []Node) bool {
	b, exprs := nodes[0].expr.Builder, toExprs(nodes)
	if slices.ContainsFunc(exprs, op.Expr.IsInteger) {
		b.Fail("%s: cannot differentiate integers, or with respect to them; convert them with ToFloat", name)
	}
	return b.CheckOperands(name, exprs...)
}
