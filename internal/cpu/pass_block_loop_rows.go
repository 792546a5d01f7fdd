package cpu

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// A blockedLoop is an ir.Loop that runs separately on blocks of rows. A row is an
// index of the first axis of the body's results, and of the inputs that hasRows marks.
type blockedLoop struct {
	op.LoopSignature
	hasRows []bool
	// blocks holds the body for each block. Blocks with the same row count share one.
	blocks []*ir.Graph
}

func (l blockedLoop) String() string {
	return fmt.Sprintf("%v in %d blocks", ir.Loop{LoopSignature: l.LoopSignature}, len(l.blocks))
}

// ListBodies implements ir.ControlFlow.
func (l blockedLoop) ListBodies() []*ir.Graph { return slices.Compact(slices.Clone(l.blocks)) }

// blockLoopRows divides each loop whose body treats rows independently, as a recurrent layer treats
// examples. A thread then runs all steps of a block without a barrier, on values that stay in cache.
func blockLoopRows(g *ir.Graph) {
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		loop, ok := n.Op.(ir.Loop)
		if !ok {
			return nil
		}
		hasRows := findRowValues(loop)
		if hasRows == nil {
			return nil
		}
		rowCount, maxSize := loop.Body.Outputs[0].Shape[0], 0
		for _, v := range loop.Body.Outputs {
			maxSize = max(maxSize, v.Size())
		}
		blockRows := chooseBlockRows(rowCount, maxSize/rowCount)
		if blockRows >= rowCount {
			return nil
		}
		blocked := blockedLoop{LoopSignature: loop.LoopSignature}
		for _, v := range loop.Body.Inputs {
			blocked.hasRows = append(blocked.hasRows, hasRows[v])
		}
		blocked.blocks = slices.Repeat([]*ir.Graph{resizeRows(loop.Body, hasRows, blockRows)}, rowCount/blockRows)
		if remainder := rowCount % blockRows; remainder > 0 {
			blocked.blocks = append(blocked.blocks, resizeRows(loop.Body, hasRows, remainder))
		}
		return g.AddNode(blocked, n.Inputs, n.OutputShapes()...)
	})
}

// chooseBlockRows returns the row count of a block, for rows of rowLen elements. Small blocks
// reload the weights and call the kernels more often, so only the first split accepts them.
func chooseBlockRows(rowCount, rowLen int) int {
	const maxBlockCount = 16
	blockCount := 1
	for minRows, minSize := 4, 128; blockCount < maxBlockCount; minRows, minSize = 16, 1024 {
		if rows := rowCount / (2 * blockCount); rows < minRows || rows*rowLen < minSize {
			break
		}
		blockCount *= 2
	}
	return numeric.CeilDiv(numeric.CeilDiv(rowCount, blockCount), 2) * 2 // The microkernels have even row counts.
}

// findRowValues returns the values of the body whose first axis runs over independent
// rows. It returns nil unless these include every carry and result.
func findRowValues(loop ir.Loop) map[*ir.Value]bool {
	body, hasRows := loop.Body, map[*ir.Value]bool{}
	if len(body.Outputs[0].Shape) == 0 {
		return nil
	}
	rowCount := body.Outputs[0].Shape[0]
	for _, v := range slices.Concat(body.Outputs, body.Inputs[:loop.CarryCount]) {
		hasRows[v] = true
	}
	// isReadWhole holds the values of which every row of some result needs all elements.
	isReadWhole := map[*ir.Value]bool{}
	for _, n := range slices.Backward(body.Nodes) {
		isRowNode := hasRows[n.Outputs[0]]
		if _, isNested := n.Op.(ir.ControlFlow); isNested || len(n.Outputs) > 1 || isRowNode && len(n.Inputs) == 0 {
			return nil
		}
		for i, v := range n.Inputs {
			isRowwise, ok := classifyOperand(n, i)
			if isRowNode && !ok {
				return nil
			}
			isRowwise = isRowwise && isRowNode
			hasRows[v], isReadWhole[v] = hasRows[v] || isRowwise, isReadWhole[v] || !isRowwise
		}
	}
	for v, isRowValue := range hasRows {
		if isRowValue && (isReadWhole[v] || len(v.Shape) == 0 || v.Shape[0] != rowCount) {
			return nil
		}
	}
	return hasRows
}

// classifyOperand reports whether a row of n's output needs only the same row of input i,
// or else all of it. ok is false if n cannot compute a block of rows by itself.
func classifyOperand(n *ir.Node, i int) (isRowwise, ok bool) {
	in, out := n.Inputs[i].Shape, n.Outputs[0].Shape
	isAligned := len(in) > 0 && len(in) == len(out) && in[0] == out[0]
	switch o := n.Op.(type) {
	case op.Elementwise, op.Broadcast:
		return isAligned, true
	case op.MatMul:
		return isAligned && (len(out) > 2 || i == 0), true
	case packedMatMul:
		return isAligned && i%2 == 0, true
	case op.Reshape:
		return true, true
	case op.Transpose:
		return true, o.Order[0] == 0
	case op.Slice:
		return true, o.Axis > 0
	case op.Pad:
		return true, o.Axis > 0
	case op.Concat:
		return true, o.Axis > 0
	case op.Sum:
		return true, !slices.Contains(o.Axes, 0)
	case op.Max:
		return true, !slices.Contains(o.Axes, 0)
	case op.Gather:
		return (o.Axis == 0) == (i == 1), true
	}
	return false, false
}

// resizeRows returns a copy of body in which the values that have rows have rowCount of them.
func resizeRows(body *ir.Graph, hasRows map[*ir.Value]bool, rowCount int) *ir.Graph {
	resized, copies := &ir.Graph{Dtype: body.Dtype}, map[*ir.Value]*ir.Value{}
	getShape := func(v *ir.Value) []int {
		if hasRows[v] {
			return shapes.WithAxis(v.Shape, 0, rowCount)
		}
		return v.Shape
	}
	getCopies := func(values []*ir.Value) (list []*ir.Value) {
		for _, v := range values {
			list = append(list, copies[v])
		}
		return list
	}
	for _, v := range body.Inputs {
		copies[v] = resized.AddInput(getShape(v)...)
		copies[v].Dtype = v.Dtype
	}
	for _, n := range body.Nodes {
		o, v := n.Op, n.Outputs[0]
		switch o.(type) {
		case op.Reshape:
			o = op.Reshape{To: getShape(v)}
		case op.Broadcast:
			o = op.Broadcast{To: getShape(v)}
		}
		copies[v] = resized.AddNode(o, getCopies(n.Inputs), getShape(v))[0]
	}
	resized.Outputs = getCopies(body.Outputs)
	return resized
}
