package passes

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// sinkTransposes moves transposes of 4-D tensors towards the outputs, through
// element-wise ops and sums, until they cancel. Package graph presents images with
// channels first, so it transposes before and after every convolution and pool.
func sinkTransposes(g *ir.Graph) {
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		switch o := v.Op().(type) {
		case op.Elementwise:
			return sinkThroughElementwise(g, o, v)
		case op.Sum:
			if imagePermutation(v.Operand(0)) != nil {
				return sum(g, v.Operand(0), o.Axes)
			}
		case op.Transpose:
			if imagePermutation(v.Operand(0)) != nil {
				return transpose(g, v.Operand(0), o.Order)
			}
		}
		return nil
	})
}

// sinkThroughElementwise rewrites f(T x, y) as T f(x, T⁻¹y), or returns nil.
func sinkThroughElementwise(g *ir.Graph, f op.Elementwise, v *ir.Value) *ir.Value {
	in := v.Node.Inputs
	i := slices.IndexFunc(in, func(x *ir.Value) bool { return imagePermutation(x) != nil && slices.Equal(x.Shape, v.Shape) })
	if i < 0 {
		return nil
	}
	order := imagePermutation(in[i])
	hasOtherLayout := func(x *ir.Value) bool {
		other := imagePermutation(x)
		return other != nil && !slices.Equal(other, order)
	}
	if slices.ContainsFunc(in, hasOtherLayout) {
		return nil
	}
	operands := slices.Clone(in)
	for j, x := range in {
		if len(x.Shape) > 0 {
			operands[j] = transpose(g, reshape(g, x, shapes.PadRank(x.Shape, len(order))), shapes.Invert(order))
		}
	}
	return transpose(g, g.Apply(f, operands...), order)
}
