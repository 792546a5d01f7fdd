package cpu

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// splitKMatMul multiplies two matrices. Its output has a first axis of length 2,
// for the partial sums over each half of the reduction axis K.
type splitKMatMul struct{}

func (splitKMatMul) String() string { return "split-k-matmul" }

// splitK rewrites MatMul(a, b) in a training graph as a split-K matmul, so that each
// thread reads only the rows of b that it updates. Trainable weights change at every
// step, and fetching them from another core's cache can cost more than multiplying
// them. A weight gradient over a large batch is split by examples for the same reason.
func splitK(g *ir.Graph) {
	if !slices.ContainsFunc(g.Inputs, func(v *ir.Value) bool { return v.Trainable }) {
		return
	}
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		if !ir.Is[op.MatMul](v) || len(v.Shape) != 2 || !benefitsFromSplitK(v.Operand(0), v.Operand(1)) {
			return nil
		}
		partialSums := g.AddNode(splitKMatMul{}, v.Node.Inputs, []int{2, v.Shape[0], v.Shape[1]})[0]
		selectHalf := func(i int) *ir.Value {
			return g.Apply(op.Reshape{To: v.Shape}, g.Apply(op.Slice{Span: op.Span{Start: i, Count: 1, Step: 1}}, partialSums))
		}
		return g.Apply(op.Add, selectHalf(0), selectHalf(1))
	})
}

// benefitsFromSplitK reports whether the partial sums of a·b are small relative to the operands.
func benefitsFromSplitK(a, b *ir.Value) bool {
	m, k, n := a.Shape[0], a.Shape[1], b.Shape[1]
	isWeightGradient := ir.Is[op.Transpose](a) && 3*n <= k
	return k >= 256 && n > 1 && 3*m <= k && (b.Trainable || isWeightGradient)
}
