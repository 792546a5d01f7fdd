package cpu

import (
	"slices"
	"strings"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/parallel"
)

// tileBytes is how much of each operand a fused loop processes at a time. It is
// small enough that all intermediate results stay in the L1 cache.
const tileBytes = 4096

func tileLen[T kernel.Float]() int { return tileBytes / kernel.SizeOf[T]() }

// An elementwiseRoutine runs a list of vector instructions on each tile.
type elementwiseRoutine[T kernel.Float] struct {
	code []instruction[T]
}

// An instruction applies a kernel or, if it has no operands, loads a tile of a strided
// view. The last instruction writes the output, and the others write a register.
type instruction[T kernel.Float] struct {
	kernel.Elementwise[T]
	load     view[T]
	operands []operand[T]
	register int
}

// An operand is a register, consecutive elements of a buffer, or one element of a buffer.
type operand[T kernel.Float] struct {
	buffer   *buffer[T] // nil for a register
	index    int        // the register, or the offset in the buffer
	isScalar bool
}

func (e *elementwiseRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(len(dst), cacheLineLen[T](), partition, partitions)
	for ; start < end; start += tileLen[T]() {
		n := min(tileLen[T](), end-start)
		for i := range e.code {
			c, out := &e.code[i], dst[start:start+n]
			if i < len(e.code)-1 {
				out = w.scratch[c.register*tileLen[T]():][:n]
			}
			switch in := c.operands; len(in) {
			case 0:
				c.load.read(w.DispatchTable, out, start)
			case 1:
				c.Unary(out, in[0].getTile(w, start, n))
			case 2:
				c.Binary(out, in[0].getTile(w, start, n), in[1].getTile(w, start, n))
			default:
				c.Ternary(out, in[0].getTile(w, start, n), in[1].getTile(w, start, n), in[2].getTile(w, start, n))
			}
		}
	}
}

func (o *operand[T]) getTile(w *workspace[T], start, n int) []T {
	switch {
	case o.buffer == nil:
		return w.scratch[o.index*tileLen[T]():][:n]
	case o.isScalar:
		return o.buffer.data[o.index:][:1]
	}
	return o.buffer.data[o.index+start:][:n]
}

// A loopBuilder generates the instructions of one loop. Until allocateRegisters
// has run, the register of an instruction is its index.
type loopBuilder[T kernel.Float] struct {
	*lowering[T]
	shape    []int
	step     *step[T]
	code     []instruction[T]
	operands map[*ir.Value]operand[T]
}

// lowerElementwise emits one loop over element-wise nodes, and stores the last one's result as v.
func (l *lowering[T]) lowerElementwise(nodes []*ir.Node, v *ir.Value) error {
	s := &step[T]{}
	b := &loopBuilder[T]{lowering: l, shape: v.Shape, step: s, operands: map[*ir.Value]operand[T]{}}
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Op.String()
		function, ok := l.kernels.LookupElementwise(names[i])
		if !ok {
			return newNoLoweringError(n.Op)
		}
		c := instruction[T]{Elementwise: function}
		for _, input := range n.Inputs {
			if _, ok := b.operands[input]; !ok {
				b.operands[input] = b.addInput(input)
			}
			c.operands = append(c.operands, b.operands[input])
		}
		b.operands[n.Outputs[0]] = b.addInstruction(c)
		s.estimate += estimateComputeTime[T](v.Size() * function.Cost)
	}
	s.routine, s.name = &elementwiseRoutine[T]{b.code}, strings.Join(names, ", ")
	s.scratchLen = allocateRegisters(b.code) * tileLen[T]()
	s.inPlaceCandidates = findInPlaceCandidates(s.inputs)
	l.store(v, l.emit(s.addMemoryTime(v.Size()), v.Shape))
	return nil
}

// findInPlaceCandidates returns the buffers that a loop can overwrite tile by tile,
// because it reads them only whole and in order.
func findInPlaceCandidates[T kernel.Float](inputs []view[T]) (candidates []*buffer[T]) {
	hasOtherAccess := map[*buffer[T]]bool{}
	for _, input := range inputs {
		if !input.coversBuffer() {
			hasOtherAccess[input.buffer] = true
		}
	}
	for _, input := range inputs {
		if !hasOtherAccess[input.buffer] {
			candidates = append(candidates, input.buffer)
		}
	}
	return candidates
}

func (b *loopBuilder[T]) addInstruction(c instruction[T]) operand[T] {
	b.code = append(b.code, c)
	return operand[T]{index: len(b.code) - 1}
}

func (b *loopBuilder[T]) addInput(v *ir.Value) operand[T] {
	source := b.viewOf(v)
	if strides := source.collapse().strides; len(strides) > 0 && strides[len(strides)-1] > 1 {
		source = b.contiguousViewOf(v) // A tile has too few rows to transpose efficiently.
	}
	source = source.broadcast(b.shape)
	b.step.inputs = append(b.step.inputs, source)
	switch {
	case source.isContiguous():
		return operand[T]{buffer: source.buffer, index: source.offset}
	case slices.Max(source.strides) == 0:
		return operand[T]{buffer: source.buffer, index: source.offset, isScalar: true}
	}
	b.step.estimate += source.estimateReadTime()
	return b.addInstruction(instruction[T]{load: source.asMatrices()})
}

// allocateRegisters reuses each register after its last use, and returns the number of registers.
func allocateRegisters[T kernel.Float](code []instruction[T]) (registerCount int) {
	lastUse := make([]int, len(code))
	for i, c := range code {
		for _, o := range c.operands {
			if o.buffer == nil {
				lastUse[o.index] = i
			}
		}
	}
	var free []int
	for i := range code {
		c := &code[i]
		for j, o := range c.operands {
			if o.buffer != nil {
				continue
			}
			c.operands[j].index = code[o.index].register
			if lastUse[o.index] == i {
				free, lastUse[o.index] = append(free, c.operands[j].index), -1
			}
		}
		if len(free) == 0 {
			free, registerCount = append(free, registerCount), registerCount+1
		}
		c.register, free = free[len(free)-1], free[:len(free)-1]
	}
	return registerCount
}
