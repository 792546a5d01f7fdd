package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
)

// A poolGeometry holds the sizes and offsets of a max pool without padding.
type poolGeometry[T kernel.Float] struct {
	op.Window
	kernelOffsets               []int
	batch, rows, cols, channels int // of the pooled images
}

func newPoolGeometry[T kernel.Float](w op.Window, imageShape []int) poolGeometry[T] {
	p := poolGeometry[T]{Window: w, batch: imageShape[0], rows: w.OutputLength(0), cols: w.OutputLength(1), channels: imageShape[3]}
	for i := range p.Size[0] {
		for j := range p.Size[1] {
			p.kernelOffsets = append(p.kernelOffsets, (i*p.Image[1]+j)*p.channels)
		}
	}
	return p
}

func (p *poolGeometry[T]) newStep(r routine[T], name string, inputs ...view[T]) *step[T] {
	elementCount := p.batch * p.rows * p.cols * len(p.kernelOffsets) * roundUpToCacheLine[T](p.channels)
	return &step[T]{routine: r, name: name, inputs: inputs, estimate: estimateComputeTime[T](3 * elementCount)}
}

// unpooledOffset returns the offset of a row of windows in the unpooled images.
func (p *poolGeometry[T]) unpooledOffset(image, row int) int {
	return (image*p.Image[0] + row*p.Stride[0]) * p.Image[1] * p.channels
}

// pooledOffset returns the offset of a row in the pooled images.
func (p *poolGeometry[T]) pooledOffset(image, row int) int {
	return (image*p.rows + row) * p.cols * p.channels
}

// A poolRoutine runs maxPool or gatherAtArgmax.
type poolRoutine[T kernel.Float] struct {
	poolGeometry[T]
	src           imageSource[T]
	imagesPerTile int
	// argmaxIndices is the input of a gather. It has no buffer for maxPool, which
	// writes the indices after the maxima if dst is long enough for both.
	argmaxIndices view[T]
}

func (l *lowering[T]) newPoolStep(images *ir.Value, window op.Window, name string, argmaxIndices view[T]) *step[T] {
	p := &poolRoutine[T]{
		poolGeometry:  newPoolGeometry[T](window, images.Shape),
		imagesPerTile: maxImagesPerTile(window.Image[0] * window.Image[1]), argmaxIndices: argmaxIndices,
	}
	s := p.newStep(p, name)
	if argmaxIndices.buffer != nil {
		s.inputs = append(s.inputs, argmaxIndices)
	}
	p.src = l.addImageSource(s, images, p.imagesPerTile)
	return s
}

// lowerMaxPool stores the maxima and any argmax indices in one buffer.
func (l *lowering[T]) lowerMaxPool(n *ir.Node, window op.Window) {
	s, shape := l.newPoolStep(n.Inputs[0], window, "max-pool", view[T]{}), n.Outputs[0].Shape
	if len(n.Outputs) == 1 {
		l.store(n.Outputs[0], l.emit(s, shape))
		return
	}
	both := l.emit(s, shapes.Prepend(2, shape))
	for i, v := range n.Outputs {
		half, _ := both.slice(op.Span{Start: i, Count: 1, Step: 1}).reshape(shape)
		l.store(v, half)
	}
}

func (l *lowering[T]) lowerPoolGather(v *ir.Value, window op.Window) view[T] {
	return l.emit(l.newPoolStep(v.Operand(0), window, "max-pool-gather", l.viewOf(v.Operand(1))), v.Shape)
}

func (p *poolRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	pool, indices := w.MaxPool, dst[p.pooledOffset(p.batch, 0):]
	if p.argmaxIndices.buffer != nil {
		pool, indices = w.MaxPoolGather, p.argmaxIndices.data()
	}
	start, end := parallel.PartitionRange(p.batch, 1, partition, partitions)
	for tileStart := start; tileStart < end; tileStart += p.imagesPerTile {
		tileEnd := min(tileStart+p.imagesPerTile, end)
		src := p.src.readImages(w, tileStart, tileEnd, tileStart == start)
		for image := tileStart; image < tileEnd; image++ {
			for row := range p.rows {
				offset := p.pooledOffset(image, row)
				pool(dst[offset:], src[p.unpooledOffset(image-tileStart, row):], indices[min(offset, len(indices)):],
					p.kernelOffsets, p.cols, p.channels, p.Stride[1]*p.channels)
			}
		}
	}
}

// A poolScatterRoutine runs scatterAtArgmax.
type poolScatterRoutine[T kernel.Float] struct {
	poolGeometry[T]
	src, argmaxIndices view[T]
}

func (l *lowering[T]) newPoolScatterStep(v *ir.Value, window op.Window) *step[T] {
	p := &poolScatterRoutine[T]{newPoolGeometry[T](window, v.Shape), l.contiguousViewOf(v.Operand(0)), l.viewOf(v.Operand(1))}
	return p.newStep(p, "max-pool-scatter", p.src, p.argmaxIndices)
}

func (p *poolScatterRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(p.batch, 1, partition, partitions)
	p.computeImages(w, dst[p.unpooledOffset(start, 0):], start, end, true)
}

func (p *poolScatterRoutine[T]) computeImages(w *workspace[T], dst []T, start, end int, _ bool) {
	src, indices := p.src.data(), p.argmaxIndices.data()
	scatter := w.MaxPoolScatterAdd
	if p.Stride[0] >= p.Size[0] && p.Stride[1] >= p.Size[1] {
		scatter = w.MaxPoolScatter
	}
	// Windows that partition the image write each element exactly once.
	writesAll := p.Stride == p.Size && p.Image == [2]int{p.rows * p.Size[0], p.cols * p.Size[1]}
	for image := range end - start {
		if !writesAll {
			clear(dst[p.unpooledOffset(image, 0):p.unpooledOffset(image+1, 0)])
		}
		for row := range p.rows {
			offset := p.pooledOffset(start+image, row)
			scatter(dst[p.unpooledOffset(image, row):], src[offset:], indices[offset:], p.kernelOffsets, p.cols, p.channels, p.Stride[1]*p.channels)
		}
	}
}
