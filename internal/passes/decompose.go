package passes

import (
	"math"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// decompose expands the primitives that exist only for their gradient rules, so
// that back ends need not lower them: stop-gradient, custom gradients,
// softplus and max pools with padding.
func decompose(g *ir.Graph) {
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		switch o := v.Op().(type) {
		case op.Elementwise:
			return decomposeElementwise(g, o, v.Operand(0))
		case *op.CustomGradient:
			return v.Operand(0)
		case op.MaxPoolGather:
			if o.Pad != [2]int{} {
				return decomposePaddedGather(g, o.Window, v.Operand(0), v.Operand(1))
			}
		case op.MaxPoolScatter:
			if o.Pad != [2]int{} {
				return decomposePaddedScatter(g, o.Window, v.Operand(0), v.Operand(1))
			}
		}
		return nil
	})
}

func decomposeElementwise(g *ir.Graph, f op.Elementwise, x *ir.Value) *ir.Value {
	switch f {
	case op.StopGradient:
		return x
	case op.Softplus:
		decay := g.Apply(op.Exp, g.Apply(op.Neg, g.Apply(op.Abs, x)))
		return g.Apply(op.Add, g.Apply(op.ReLU, x), g.Apply(op.Log1p, decay))
	}
	return nil
}

func decomposePaddedGather(g *ir.Graph, w op.Window, source, keys *ir.Value) *ir.Value {
	paddedKeys := padKeys(g, w, keys)
	if source == keys {
		source = paddedKeys
	} else {
		for _, span := range interiorSpans(w) {
			source = g.Apply(op.Pad{Span: span, Length: paddedKeys.Shape[span.Axis]}, source)
		}
	}
	return g.Apply(op.MaxPoolGather{Window: absorbPadding(w), Border: w.Pad}, source, paddedKeys)
}

func decomposePaddedScatter(g *ir.Graph, w op.Window, source, keys *ir.Value) *ir.Value {
	result := g.Apply(op.MaxPoolScatter{Window: absorbPadding(w), Border: w.Pad}, source, padKeys(g, w, keys))
	for _, span := range interiorSpans(w) {
		result = g.Apply(op.Slice{Span: span}, result)
	}
	return result
}

// padKeys surrounds each image with −∞.
func padKeys(g *ir.Graph, w op.Window, keys *ir.Value) *ir.Value {
	for _, span := range interiorSpans(w) {
		border := g.Apply(op.Broadcast{To: shapes.WithAxis(keys.Shape, span.Axis, span.Start)}, g.Apply(op.Scalar(math.Inf(-1))))
		keys = g.Apply(op.Concat{Axis: span.Axis}, border, keys, border)
	}
	return keys
}

// interiorSpans returns the span of the image within the padded image, for each padded axis.
func interiorSpans(w op.Window) (spans []op.Span) {
	for axis, pad := range w.Pad {
		if pad > 0 {
			spans = append(spans, op.Span{Axis: 1 + axis, Start: pad, Count: w.Image[axis], Step: 1})
		}
	}
	return spans
}

// absorbPadding returns the equivalent window over the padded image.
func absorbPadding(w op.Window) op.Window {
	return op.Window{Image: [2]int{w.Image[0] + 2*w.Pad[0], w.Image[1] + 2*w.Pad[1]}, Size: w.Size, Stride: w.Stride}
}
