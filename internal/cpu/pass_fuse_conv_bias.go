package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// convWithBias is a forward convolution plus a third input, one number per output channel.
type convWithBias struct{ conv op.Conv }

func (c convWithBias) String() string { return c.conv.String() + "+bias" }

// asConv returns the convolution of an op.Conv or a convWithBias.
func asConv(o ir.Op) (op.Conv, bool) {
	if fused, ok := o.(convWithBias); ok {
		return fused.conv, true
	}
	c, ok := o.(op.Conv)
	return c, ok
}

// fuseConvBias rewrites conv + bias as a convolution whose accumulators start at the bias.
func fuseConvBias(g *ir.Graph) {
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		if f, ok := v.Op().(op.Elementwise); !ok || f != op.Add {
			return nil
		}
		x, bias := v.Operand(0), v.Operand(1)
		conv, ok := x.Op().(op.Conv)
		// A bias of a later stage would make the convolution run in that stage.
		if !ok || conv.Mode != op.ConvForward || !isChannelVector(bias, x.Shape[3]) || bias.Stage > x.Stage {
			return nil
		}
		return g.AddNode(convWithBias{conv}, []*ir.Value{x.Operand(0), x.Operand(1), bias}, v.Shape)[0]
	})
}

// isChannelVector reports whether v broadcasts to channels-last images with one element per channel.
func isChannelVector(v *ir.Value, channels int) bool {
	rank := len(v.Shape)
	return rank <= 4 && v.Size() == channels && (rank == 0 || v.Shape[rank-1] == channels)
}
