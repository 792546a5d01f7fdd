package cpu

import (
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/parallel"
)

// A packRoutine runs packPanels.
type packRoutine[T kernel.Float] struct{ src view[T] }

func (l *lowering[T]) lowerPackPanels(v *ir.Value) view[T] {
	src := l.viewOf(v.Operand(0))
	s := &step[T]{routine: &packRoutine[T]{src}, name: v.Op().String(), inputs: []view[T]{src}, estimate: src.estimateReadTime()}
	return l.emit(s.addMemoryTime(v.Size()), v.Shape)
}

func (p *packRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	k := p.src.shape[0]
	if left, right := parallel.PartitionRange(p.src.shape[1], w.PanelCols(), partition, partitions); left < right {
		w.PackPanels(dst[left*k:], p.src.getMatrix(0).Submatrix(0, left), k, right-left)
	}
}

// A packedMatMulRoutine runs packedMatMul. It occurs only in the body of a loop, whose steps have one partition.
type packedMatMulRoutine[T kernel.Float] struct {
	factors []view[T]
	addend  view[T] // It has no buffer if there is no addend.
	m, n    int
}

func (l *lowering[T]) lowerPackedMatMul(v *ir.Value) view[T] {
	p := &packedMatMulRoutine[T]{m: v.Shape[0], n: v.Shape[1]}
	s := &step[T]{routine: p, name: v.Op().String()}
	for _, input := range v.Node.Inputs {
		s.inputs = append(s.inputs, l.viewOf(input))
	}
	p.factors = s.inputs[:len(s.inputs)&^1]
	if len(s.inputs) > len(p.factors) {
		p.addend = s.inputs[len(p.factors)].broadcast(v.Shape)
	}
	for i := 0; i < len(p.factors); i += 2 {
		s.estimate += time.Duration(max(p.m, 4)*numeric.CeilDiv(p.n, cacheLineLen[T]())*p.factors[i].shape[1]/8 + 30)
	}
	return l.emit(s, v.Shape)
}

func (p *packedMatMulRoutine[T]) run(w *workspace[T], dst []T, _, _ int) {
	hasAddend := p.addend.buffer != nil
	if hasAddend {
		w.Copy(dst, p.n, p.addend.getMatrix(0), p.m, p.n)
	}
	for i := 0; i < len(p.factors); i += 2 {
		a := &p.factors[i]
		w.MatMulPacked(dst, a.getMatrix(0), p.factors[i+1].data(), p.m, p.n, a.shape[1], hasAddend || i > 0)
	}
}
