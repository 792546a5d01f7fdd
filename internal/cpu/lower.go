package cpu

import (
	"fmt"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// A lowering converts IR values to views, and nodes to the steps that fill their buffers.
type lowering[T kernel.Float] struct {
	kernels *kernel.DispatchTable[T]
	// values has no entry for the values inside a fusion, which are never stored.
	values map[*ir.Value]*storedValue[T]
	steps  []*step[T]
}

// A storedValue is the view of an IR value, and its contiguous copy once a step needs one.
type storedValue[T kernel.Float] struct{ view, contiguous view[T] }

func (l *lowering[T]) store(v *ir.Value, result view[T]) { l.values[v] = &storedValue[T]{view: result} }
func (l *lowering[T]) viewOf(v *ir.Value) view[T]        { return l.values[v].view }

// contiguousViewOf returns v in row-major order, copying it at most once.
func (l *lowering[T]) contiguousViewOf(v *ir.Value) view[T] {
	stored := l.values[v]
	if stored.view.isContiguous() {
		return stored.view
	}
	if stored.contiguous.buffer == nil {
		stored.contiguous = l.emitCopy(stored.view)
	}
	return stored.contiguous
}

// lowerInput returns the buffer of an input of the graph.
func (l *lowering[T]) lowerInput(v *ir.Value) *buffer[T] {
	b := &buffer[T]{size: v.Size(), stage: v.Stage, external: true, finite: v.Finite}
	l.store(v, newView(b, v.Shape))
	return b
}

// lowerOutput gives v a buffer of its own, which the plan's caller supplies. It is written
// in the plan's last stage, because the caller may modify or rebind it between runs.
func (l *lowering[T]) lowerOutput(v *ir.Value, lastStage ir.Stage) *buffer[T] {
	out := l.viewOf(v)
	if out.buffer.external || out.buffer.stage < lastStage || !out.coversBuffer() {
		out = l.emitCopy(out)
	}
	out.buffer.external, out.buffer.stage = true, lastStage
	return out.buffer
}

// lowerNode stores the view of each output of n.
func (l *lowering[T]) lowerNode(n *ir.Node) error {
	switch o := n.Op.(type) {
	case op.Elementwise:
		return l.lowerElementwise([]*ir.Node{n}, n.Outputs[0])
	case elementwiseFusion:
		l.bindArguments(o.body, n.Inputs)
		return l.lowerElementwise(o.body.Nodes, n.Outputs[0])
	case convPoolFusion:
		l.bindArguments(o.body, n.Inputs)
		err := l.lowerNode(o.body.Outputs[0].Node)
		for i, v := range n.Outputs {
			l.values[v] = l.values[o.body.Outputs[i]]
		}
		return err
	case ir.Loop:
		return l.lowerLoop(n, blockedLoop{LoopSignature: o.LoopSignature, blocks: o.ListBodies()})
	case blockedLoop:
		return l.lowerLoop(n, o)
	case maxPool:
		l.lowerMaxPool(n, o.Window)
		return nil
	}
	result, err := l.lowerValue(n.Outputs[0])
	l.store(n.Outputs[0], result)
	return err
}

// bindArguments makes the inputs of a subgraph aliases of the arguments.
func (l *lowering[T]) bindArguments(body *ir.Graph, arguments []*ir.Value) {
	for i, v := range body.Inputs {
		l.values[v] = l.values[arguments[i]]
	}
}

// lowerValue returns the view of the only output of a node.
func (l *lowering[T]) lowerValue(v *ir.Value) (result view[T], err error) {
	switch o := v.Op().(type) {
	case op.Scalar:
		result = newView(&buffer[T]{data: []T{T(o)}, size: 1, external: true}, nil)
	case *op.Constant:
		result = newView(&buffer[T]{size: v.Size(), external: true}, v.Shape)
		result.buffer.data, err = getConstantData[T](o)
	case op.Reshape:
		result = l.lowerReshape(v)
	case op.Broadcast:
		result = l.viewOf(v.Operand(0)).broadcast(v.Shape)
	case op.Transpose:
		result = l.viewOf(v.Operand(0)).transpose(o.Order)
	case op.Slice:
		result = l.viewOf(v.Operand(0)).slice(o.Span)
	case op.MatMul, splitKMatMul:
		result = l.lowerMatMul(v)
	case packPanels:
		result = l.lowerPackPanels(v)
	case packedMatMul:
		result = l.lowerPackedMatMul(v)
	case op.Sum:
		result = l.emitSum(l.contiguousViewOf(v.Operand(0)), o.Axes)
	case op.Max:
		result = l.emitReduction("max", l.contiguousViewOf(v.Operand(0)), o.Axes, l.kernels.MaxRows, l.kernels.MaxColumns)
	case op.Pad:
		result = l.lowerPad(v, o)
	case op.Concat:
		result = l.lowerConcat(v, o)
	case op.IntegerOp:
		result = l.lowerIntegerOp(v, o)
	case op.ArgMax:
		result = l.lowerArgMax(v, o)
	case op.Solve:
		result = l.lowerSolve(v)
	case op.Flip:
		result = l.lowerFlip(v, o)
	case op.CumSum:
		result = l.lowerCumSum(v, o)
	case op.Gather:
		result = l.lowerIndexing(v, o.Axis, false)
	case op.Scatter:
		result = l.lowerIndexing(v, o.Axis, true)
	case op.OneHot:
		result = l.lowerOneHot(v, o)
	case op.Conv, convWithBias:
		result = l.lowerConv(v)
	case gatherAtArgmax:
		result = l.lowerPoolGather(v, o.Window)
	case scatterAtArgmax:
		result = l.emit(l.newPoolScatterStep(v, o.Window), v.Shape)
	case op.Random:
		result = l.lowerRandom(v, o)
	case op.Foreign:
		result = l.lowerForeign(v, o)
	default:
		err = newNoLoweringError(o)
	}
	return result, err
}

func newNoLoweringError(o ir.Op) error { return fmt.Errorf("the op %v has no CPU lowering", o) }

func (l *lowering[T]) lowerReshape(v *ir.Value) view[T] {
	result, ok := l.viewOf(v.Operand(0)).reshape(v.Shape)
	if !ok {
		result, _ = l.contiguousViewOf(v.Operand(0)).reshape(v.Shape)
	}
	return result
}

// emit appends a step, and returns the view of its new output buffer.
func (l *lowering[T]) emit(s *step[T], shape []int) view[T] {
	b := &buffer[T]{size: shapes.Size(shape)}
	for _, input := range s.inputs {
		b.stage = max(b.stage, input.buffer.stage)
	}
	s.output = newView(b, shape)
	l.steps = append(l.steps, s)
	return s.output
}
