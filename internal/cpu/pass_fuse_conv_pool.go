package cpu

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// A convPoolFusion has a body of two nodes, a producer and its consumer. The consumer
// computes a few of the producer's images at a time in scratch memory.
type convPoolFusion struct{ body *ir.Graph }

func (f convPoolFusion) String() string { return formatFusion(f.body) }

// formatFusion lists the ops of a fusion's body.
func formatFusion(body *ir.Graph) string {
	ops := make([]ir.Op, len(body.Nodes))
	for i, n := range body.Nodes {
		ops[i] = n.Op
	}
	return fmt.Sprint("fusion", ops)
}

const (
	// maxFusedImageSize is the number of elements in the largest image that stays in cache.
	maxFusedImageSize = 1 << 17
	// minFusedBatch is the smallest batch that threads divide well by images instead of by rows.
	minFusedBatch = 8
)

// fuseConvPool avoids storing the unpooled images, the largest values of a CNN. It fuses
// a convolution into the max pool that is its only user, and a max-pool scatter into
// each of its users if all are backward convolutions. The scatter is cheap to recompute.
func fuseConvPool(g *ir.Graph) {
	users := g.FindUsers()
	producers := map[*ir.Node]*ir.Node{} // by consumer
	for _, n := range g.Nodes {
		if v := n.Outputs[0]; canFuseIntoUsers(v, users[v.ID]) {
			for _, user := range users[v.ID] {
				producers[user] = n
			}
		}
	}
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		if producers[n] == nil {
			return nil
		}
		body, arguments := g.Outline([]*ir.Node{producers[n], n})
		return g.AddNode(convPoolFusion{body}, arguments, n.OutputShapes()...)
	})
}

func canFuseIntoUsers(v *ir.Value, users []*ir.Node) bool {
	if len(v.Shape) != 4 || v.Size()/v.Shape[0] > maxFusedImageSize || slices.Contains(users, nil) {
		return false
	}
	if c, ok := asConv(v.Op()); ok && c.Mode == op.ConvForward {
		return v.Shape[0] >= minFusedBatch && len(users) == 1 && ir.Is[maxPool](users[0].Outputs[0])
	}
	return ir.Is[scatterAtArgmax](v) && !slices.ContainsFunc(users, func(user *ir.Node) bool {
		c, ok := asConv(user.Op)
		return !ok || c.Mode == op.ConvForward || !supportsIm2col(c) || user.Inputs[0] == v
	})
}
