package passes

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// expandScans replaces each op.Scan, whose results are concatenated in a vector, with an
// ir.Loop, and each slice that selects one operand of a concatenation of results with that operand.
func expandScans(g *ir.Graph) {
	hasScans := false
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		switch o := v.Op().(type) {
		case op.Scan:
			hasScans = true
			results := g.AddLoop(ir.Loop{LoopSignature: o.LoopSignature, Body: convertBody(o.Body, g.Dtype)}, v.Node.Inputs)
			vectors := make([]*ir.Value, len(results))
			for i, result := range results {
				vectors[i] = reshape(g, result, []int{result.Size()})
			}
			return g.Apply(op.Concat{}, vectors...)
		case op.Slice:
			if hasScans {
				return findConcatOperand(v.Operand(0), o.Span)
			}
		}
		return nil
	})
}

func convertBody(body *op.Body, dtype op.Dtype) *ir.Graph {
	g := &ir.Graph{Dtype: dtype}
	for _, shape := range body.Arguments {
		g.AddInput(shape...)
	}
	for _, i := range body.IntegerArguments {
		g.Inputs[i].Dtype = op.Int32
	}
	values := op.InterpretBody(body, g.Inputs, func(n op.BodyNode, inputs []*ir.Value) *ir.Value { return g.Apply(n.Primitive, inputs...) })
	g.Outputs = op.SelectValues(values, body.Results)
	return g
}

// findConcatOperand returns the operand that occupies span if x is a concatenation, or nil.
func findConcatOperand(x *ir.Value, span op.Span) *ir.Value {
	concat, ok := x.Op().(op.Concat)
	if !ok {
		return nil
	}
	operandSpan := op.Span{Axis: concat.Axis, Step: 1}
	for _, operand := range x.Node.Inputs {
		operandSpan.Start, operandSpan.Count = operandSpan.Start+operandSpan.Count, operand.Shape[concat.Axis]
		if operandSpan == span {
			return operand
		}
	}
	return nil
}
