package cpu

import (
	"fmt"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

type (
	// maxPool outputs the maximum of each window and, if the node has a
	// second output, the argmax as an index into the window.
	maxPool struct{ op.Window }
	// gatherAtArgmax and scatterAtArgmax are op.MaxPoolGather and op.MaxPoolScatter,
	// with the argmax indices as the second input instead of the keys.
	gatherAtArgmax  struct{ op.Window }
	scatterAtArgmax struct{ op.Window }
)

func (p maxPool) String() string         { return fmt.Sprint("max-pool", p.Window) }
func (g gatherAtArgmax) String() string  { return fmt.Sprint("gather-at-argmax", g.Window) }
func (s scatterAtArgmax) String() string { return fmt.Sprint("scatter-at-argmax", s.Window) }

// An argmaxSearch is the maxPool node that all ops with the same keys and window share.
type argmaxSearch struct {
	window       op.Window
	border       [2]int
	needsIndices bool
	outputs      []*ir.Value
}

// materializeArgmaxIndices makes max pooling compute argmax indices once, in the forward
// pass. Gradient ops read the indices instead of the keys. The windows have no padding.
func materializeArgmaxIndices(g *ir.Graph) {
	searches := findArgmaxSearches(g)
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		search := searches[n]
		if search == nil {
			return nil
		}
		if search.outputs == nil {
			search.addNode(g, n.Inputs[1])
		}
		if isForwardPool(n) {
			return search.outputs[:1]
		}
		var o ir.Op = gatherAtArgmax{search.window}
		if ir.Is[op.MaxPoolScatter](n.Outputs[0]) {
			o = scatterAtArgmax{search.window}
		}
		return g.AddNode(o, []*ir.Value{n.Inputs[0], search.outputs[1]}, n.Outputs[0].Shape)
	})
}

func isForwardPool(n *ir.Node) bool {
	return ir.Is[op.MaxPoolGather](n.Outputs[0]) && n.Inputs[0] == n.Inputs[1]
}

// findArgmaxSearches maps each max-pool gather and scatter to its search.
func findArgmaxSearches(g *ir.Graph) map[*ir.Node]*argmaxSearch {
	type searchKey struct {
		keys   *ir.Value
		window op.Window
		border [2]int
	}
	byKey, byNode := map[searchKey]*argmaxSearch{}, map[*ir.Node]*argmaxSearch{}
	for _, n := range g.Nodes {
		var key searchKey
		switch o := n.Op.(type) {
		case op.MaxPoolGather:
			key = searchKey{n.Inputs[1], o.Window, o.Border}
		case op.MaxPoolScatter:
			key = searchKey{n.Inputs[1], o.Window, o.Border}
		default:
			continue
		}
		if byKey[key] == nil {
			byKey[key] = &argmaxSearch{window: key.window, border: key.border}
		}
		byNode[n] = byKey[key]
		if !isForwardPool(n) {
			byNode[n].needsIndices = true
		}
	}
	return byNode
}

func (s *argmaxSearch) addNode(g *ir.Graph, keys *ir.Value) {
	outputShapes := [][]int{{keys.Shape[0], s.window.OutputLength(0), s.window.OutputLength(1), keys.Shape[3]}}
	if s.needsIndices {
		outputShapes = append(outputShapes, outputShapes[0])
	}
	s.outputs = g.AddNode(maxPool{s.window}, []*ir.Value{keys}, outputShapes...)
	if s.needsIndices && s.border != [2]int{} {
		// The search selects the border only in a window of −∞, whose first pixel is the correct argmax.
		s.outputs = []*ir.Value{s.outputs[0], g.Apply(op.Maximum, s.outputs[1], g.Apply(s.listFirstPixels(g.Dtype)))}
	}
}

// listFirstPixels returns the index in each window of its first pixel outside the border.
func (s *argmaxSearch) listFirstPixels(dtype op.Dtype) *op.Constant {
	w := s.window
	rows, cols := w.OutputLength(0), w.OutputLength(1)
	indices := make([]float64, 0, rows*cols)
	for row := range rows {
		for col := range cols {
			indices = append(indices, float64(max(0, s.border[0]-row*w.Stride[0])*w.Size[1]+max(0, s.border[1]-col*w.Stride[1])))
		}
	}
	return op.NewConstant(dtype, indices, []int{rows, cols, 1})
}
