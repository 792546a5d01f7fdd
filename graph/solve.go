package graph

import "github.com/descent/descent/internal/op"

// Solve returns the x for which a.MatMul(x) is b. The last two axes of a hold square
// matrices, and the others broadcast with those of b. b is a vector if it has one
// axis; otherwise its last two axes hold matrices.
//
// A matrix that is singular to float64 precision is an error when the graph runs.
func Solve(a, b Node) Node {
	aShape, bShape := a.Shape(), b.Shape()
	rank := len(aShape)
	switch {
	case !a.expr.Builder.CheckOperands("solve", a.expr, b.expr):
		return a.newInvalidNode()
	case rank < 2 || aShape[rank-1] != aShape[rank-2]:
		return a.Graph().Errorf("solve of %v and %v: the matrix is not square", aShape, bShape)
	case len(bShape) == 0 || bShape[max(0, len(bShape)-2)] != aShape[rank-1]:
		return a.Graph().Errorf("solve of %v and %v: expected a right-hand side with %d rows", aShape, bShape, aShape[rank-1])
	case len(bShape) == 1:
		return Solve(a, b.Unsqueeze(1)).Squeeze(-1)
	}
	return Node{op.SolveBroadcast(a.expr, b.expr)}
}
