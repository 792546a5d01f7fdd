package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// A randomRoutine fills its output with random numbers.
type randomRoutine[T kernel.Float] struct {
	op.Random
	key view[T]
}

func (l *lowering[T]) lowerRandom(v *ir.Value, o op.Random) view[T] {
	r := &randomRoutine[T]{o, l.contiguousViewOf(v.Operand(0))}
	return l.emit(&step[T]{routine: r, name: "random", inputs: []view[T]{r.key}, estimate: estimateComputeTime[T](4 * v.Size())}, v.Shape)
}

func (r *randomRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(len(dst), cacheLineLen[T](), partition, partitions)
	counter, key := r.Seed(float64(r.key.data()[0]), float64(r.key.data()[1]))
	w.Random(dst[start:end], counter+uint32(start), key)
}
