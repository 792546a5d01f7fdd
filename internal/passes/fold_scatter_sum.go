package passes

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// foldScatterSum rewrites a sum of MaxPoolScatter(x, keys) over both spatial axes as
// the sum of x, since the scatter only adds zeros. The bias gradient of a convolution
// before a max pool has this form.
func foldScatterSum(g *ir.Graph) {
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		s, ok := v.Op().(op.Sum)
		if !ok || !ir.Is[op.MaxPoolScatter](v.Operand(0)) || v.Shape[1] != 1 || v.Shape[2] != 1 {
			return nil
		}
		x := v.Operand(0)
		for ir.Is[op.MaxPoolScatter](x) {
			x = x.Operand(0)
		}
		return sum(g, x, s.Axes)
	})
}
