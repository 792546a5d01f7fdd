package cpu

import (
	"slices"
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
)

// A loopRoutine runs the blocks of a loop. Each block has a plan for the body, whose arena is
// in the thread's scratch space, and whose inputs and outputs are rebound at each iteration.
type loopRoutine[T kernel.Float] struct {
	op.LoopSignature
	blocks []loopBlock[T]
}

// A loopBlock is the plan of the body for one block of rows.
type loopBlock[T kernel.Float] struct {
	plan *Plan[T]
	// initialCarries and firstSlots are the sources and the destinations of the copies that precede the first iteration.
	initialCarries, firstSlots []slotArray[T]
	bindings                   []loopBinding[T]
}

// A slotArray locates a tensor in a buffer, for each index of a loop.
type slotArray[T kernel.Float] struct {
	buffer               *buffer[T]
	offset, size, stride int
	// The tensor for an index is in slot (index + shift) & mask.
	shift, mask int
}

const (
	allSlots         = -1
	alternatingSlots = 1
)

func (s *slotArray[T]) getOffset(index int) int { return s.offset + (index+s.shift)&s.mask*s.stride }
func (s *slotArray[T]) getData(index int) []T   { return s.buffer.data[s.getOffset(index):][:s.size] }

// selectRows returns the rows of each tensor from firstRow on, which have the given shape.
func (s slotArray[T]) selectRows(firstRow int, shape []int) slotArray[T] {
	s.size = shapes.Size(shape)
	if firstRow > 0 {
		s.offset += firstRow * s.size / shape[0]
	}
	return s
}

// A loopBinding connects an input or an output of the body's plan to the memory of the enclosing plan.
type loopBinding[T kernel.Float] struct {
	bodyBuffer *buffer[T]
	slots      slotArray[T]
}

// A loopLayout assigns the results of a loop to one buffer.
//
// A carry has two slots, which the iterations read and write in turn. If its values are also
// stacked, it has a slot for every value instead, and the stacked results are views of those.
type loopLayout[T kernel.Float] struct {
	buffer *buffer[T]
	// carries holds the slots that the body reads, and results those that it writes.
	carries, results []slotArray[T]
	// written lists the results that are not views of a carry's slots.
	written []int
}

// newLoopLayout returns the layout of outputs, which are the results of a loop with the given body.
func newLoopLayout[T kernel.Float](signature op.LoopSignature, body *ir.Graph, outputs []*ir.Value) loopLayout[T] {
	layout, carryCount := loopLayout[T]{buffer: new(buffer[T])}, signature.CarryCount
	allocateSlots := func(size, slotCount, mask int) slotArray[T] {
		slots := slotArray[T]{buffer: layout.buffer, offset: layout.buffer.size, size: size, stride: size, mask: mask}
		// The padding keeps arrays whose sizes are powers of two out of the same cache sets.
		layout.buffer.size += roundUpToCacheLine[T](size*slotCount) + 5*cacheLineLen[T]()
		return slots
	}
	for i, v := range body.Outputs {
		currentOf, nextOf := slices.Index(body.Inputs[:carryCount], v), slices.Index(body.Outputs[:carryCount], v)
		var slots slotArray[T]
		switch {
		case i < carryCount:
			if stacked := body.Outputs[carryCount:]; slices.Contains(stacked, v) || slices.Contains(stacked, body.Inputs[i]) {
				slots = allocateSlots(outputs[i].Size(), signature.Length+1, allSlots)
			} else {
				slots = allocateSlots(outputs[i].Size(), 2, alternatingSlots)
			}
			if signature.Reverse {
				slots.shift = 1
			}
			layout.carries = append(layout.carries, slots)
			slots.shift, layout.written = 1-slots.shift, append(layout.written, i)
		case currentOf >= 0:
			slots = layout.carries[currentOf]
		case nextOf >= 0:
			slots = layout.results[nextOf]
		default:
			slots, layout.written = allocateSlots(outputs[i].Size()/signature.Length, signature.Length, allSlots), append(layout.written, i)
		}
		layout.results = append(layout.results, slots)
	}
	return layout
}

// lowerLoop stores the results of n, which is an ir.Loop or the given blockedLoop.
func (l *lowering[T]) lowerLoop(n *ir.Node, loop blockedLoop) error {
	r, layout := &loopRoutine[T]{LoopSignature: loop.LoopSignature}, newLoopLayout[T](loop.LoopSignature, loop.blocks[0], n.Outputs)
	s := &step[T]{routine: r, name: n.Op.String()}
	operands := make([]slotArray[T], len(n.Inputs))
	for i, v := range n.Inputs {
		readsOperand := func(body *ir.Graph) bool { return len(body.FindUsers()[body.Inputs[i].ID]) > 0 }
		if i >= loop.CarryCount && !slices.ContainsFunc(loop.ListBodies(), readsOperand) {
			continue
		}
		operand := l.contiguousViewOf(v)
		s.inputs, operands[i] = append(s.inputs, operand), slotArray[T]{buffer: operand.buffer, offset: operand.offset}
		if loop.IsPerStep(i) {
			operands[i].stride, operands[i].mask = v.Size()/loop.Length, allSlots
		}
	}
	firstRow := 0
	for _, body := range loop.blocks {
		block, err := newLoopBlock(loop, body, firstRow, operands, layout)
		if err != nil {
			return err
		}
		r.blocks = append(r.blocks, block)
		s.scratchLen = max(s.scratchLen, block.plan.arenaSize+block.plan.scratchLen)
		for _, bodyStep := range block.plan.steps {
			const callTime = 20 * time.Nanosecond
			s.estimate += time.Duration(loop.Length) * (bodyStep.estimate + callTime)
		}
		if loop.hasRows != nil {
			firstRow += body.Outputs[0].Shape[0]
		}
	}
	// The bindings already refer to the buffer of the layout.
	*layout.buffer = *l.emit(s, []int{layout.buffer.size}).buffer
	s.output.buffer = layout.buffer
	for i, v := range n.Outputs {
		result, index := newView(layout.buffer, v.Shape), 0
		if i < loop.CarryCount {
			index = loop.GetIndex(loop.Length - 1)
		}
		result.offset = layout.results[i].getOffset(index)
		l.store(v, result)
	}
	return nil
}

// newLoopBlock compiles body, and binds it to the rows of the operands and results from firstRow on.
func newLoopBlock[T kernel.Float](loop blockedLoop, body *ir.Graph, firstRow int, operands []slotArray[T], layout loopLayout[T]) (block loopBlock[T], err error) {
	writer := *body
	writer.Outputs = op.SelectValues(body.Outputs, layout.written)
	block.plan, err = newPlan[T](&writer)
	if err != nil {
		return block, err
	}
	for i, v := range body.Inputs {
		slots := operands[i].selectRows(0, v.Shape)
		if loop.hasRows != nil && loop.hasRows[i] {
			slots = slots.selectRows(firstRow, v.Shape)
		}
		if i < loop.CarryCount {
			block.initialCarries = append(block.initialCarries, slots)
			slots = layout.carries[i].selectRows(firstRow, v.Shape)
			block.firstSlots = append(block.firstSlots, slots)
		}
		if block.plan.ReadsInput(i) {
			block.bindings = append(block.bindings, loopBinding[T]{block.plan.inputs[i], slots})
		}
	}
	for i, result := range layout.written {
		block.bindings = append(block.bindings, loopBinding[T]{block.plan.outputs[i], layout.results[result].selectRows(firstRow, writer.Outputs[i].Shape)})
	}
	return block, nil
}

func (r *loopRoutine[T]) run(w *workspace[T], _ []T, partition, partitions int) {
	start, end := parallel.PartitionRange(len(r.blocks), 1, partition, partitions)
	for i := start; i < end; i++ {
		r.blocks[i].runIterations(w, r.LoopSignature)
	}
}

func (b *loopBlock[T]) runIterations(w *workspace[T], signature op.LoopSignature) {
	scratch := w.scratch
	b.plan.bindArena(scratch)
	w.scratch = scratch[b.plan.arenaSize:]
	runBodySteps := func(steps []*step[T]) {
		for _, s := range steps {
			s.routine.run(w, s.output.buffer.data, 0, 1)
		}
	}
	runBodySteps(b.plan.constantSteps)
	for i := range b.firstSlots {
		copy(b.firstSlots[i].getData(signature.GetIndex(0)), b.initialCarries[i].getData(0))
	}
	for iteration := 0; iteration < signature.Length && w.err == nil; iteration++ {
		index := signature.GetIndex(iteration)
		for i := range b.bindings {
			b.bindings[i].bodyBuffer.data = b.bindings[i].slots.getData(index)
		}
		runBodySteps(b.plan.steps)
	}
	w.scratch = scratch
}
