package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// A convForwardRoutine runs an indirect GEMM, which reads the patches in place. If the
// images are sparse, it runs one zero-skipping matmul per kernel row instead. Both
// add the same terms in the same order.
type convForwardRoutine[T kernel.Float] struct {
	convGeometry[T]
	image, filter, bias view[T]
	// The offset tables of a row tile's indirect GEMM.
	rowOffsets  []int
	termOffsets [][2]int
	// multiply fills out with a row tile, from images that start at its first patch.
	multiply func(w *workspace[T], out, images []T, rows int)
}

func (l *lowering[T]) newConvForwardStep(v *ir.Value, o op.Conv) *step[T] {
	c := &convForwardRoutine[T]{convGeometry: newConvGeometry[T](o, v.Operand(0).Shape, v.Shape), image: l.contiguousViewOf(v.Operand(0)), filter: l.contiguousViewOf(v.Operand(1))}
	for i := range c.patchLen {
		c.termOffsets = append(c.termOffsets, [2]int{c.kernelOffset(i), i * c.outputChannels})
	}
	selectVariant := c.useChannelsLast
	if c.prefersChannelsFirst() {
		selectVariant = c.useChannelsFirst
	}
	s := c.newStep(l.kernels, c, "conv", selectVariant(), c.image, c.filter)
	if len(v.Node.Inputs) > 2 {
		c.bias = l.contiguousViewOf(v.Operand(2))
		s.name, s.inputs = "conv, add", append(s.inputs, c.bias)
	}
	return s
}

// useChannelsLast selects the general variant, and returns the length of its packed data.
func (c *convForwardRoutine[T]) useChannelsLast() int {
	c.chooseTileSize(c.getTileBytes(), c.cols*max(c.outputChannels, c.kernelRowLen*c.Stride[0]))
	for i := range c.imagesPerTile * c.tileRows * c.cols {
		c.rowOffsets = append(c.rowOffsets, c.patchOffset(i))
	}
	c.multiply = c.multiplyChannelsLast
	if !supportsIm2col(c.Conv) {
		return 0
	}
	return max(c.imagesPerTile*c.tileRows, min(c.Stride[0], c.Size[0])*(c.tileRows+c.Size[0])) * c.cols * c.kernelRowLen
}

func (c *convForwardRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	alignment := 1
	if c.imagesPerTile > 1 {
		alignment = c.rows
	}
	start, end := parallel.PartitionRange(c.batch*c.rows, alignment, partition, partitions)
	c.computeRows(w, dst[start*c.cols*c.outputChannels:], start, end, true)
}

func (c *convForwardRoutine[T]) computeImages(w *workspace[T], dst []T, firstImage, endImage int, isFirstCall bool) {
	c.computeRows(w, dst, firstImage*c.rows, endImage*c.rows, isFirstCall)
}

// computeRows computes output rows start to end−1, which are numbered across the batch.
func (c *convForwardRoutine[T]) computeRows(w *workspace[T], dst []T, start, end int, isFirstCall bool) {
	for row := start; row < end; isFirstCall = false {
		firstImage := row / c.rows
		tileEnd := min((firstImage+c.imagesPerTile)*c.rows, end)
		images := c.padImages(w, c.image.data(), firstImage, numeric.CeilDiv(tileEnd, c.rows), isFirstCall)
		for row < tileEnd {
			rows := min(c.imagesPerTile*c.tileRows, tileEnd-row)
			c.multiply(w, dst[(row-start)*c.cols*c.outputChannels:][:rows*c.cols*c.outputChannels], images[c.rowOffset(row%c.rows):], rows)
			row += rows
		}
	}
}

func (c *convForwardRoutine[T]) multiplyChannelsLast(w *workspace[T], out, images []T, rows int) {
	hasBias := c.bias.buffer != nil
	if hasBias {
		w.Copy(out, c.outputChannels, rowMajor(c.bias.data(), 0), rows*c.cols, c.outputChannels)
	}
	if supportsIm2col(c.Conv) && c.isSparse(w, images, rows) {
		c.multiplyByKernelRows(w, out, images, rows, hasBias)
		return
	}
	c.multiplyGroups(w, kernel.IndirectGEMM[T]{
		C: out, LDC: c.outputChannels, Accumulate: hasBias,
		A: images, B: c.filter.data(), RowOffsets: c.rowOffsets[:rows*c.cols], KOffsets: c.termOffsets,
	})
}

// isSparse estimates from evenly spaced samples of a row tile whether skipping zeros is faster.
func (c *convForwardRoutine[T]) isSparse(w *workspace[T], image []T, rows int) bool {
	const sampleCount, minKernelRowLen = 31, 32
	length := c.rowOffset(rows-1) + c.Size[0]*c.paddedRowLen
	scratch, _, _ := c.splitScratch(w)
	return c.kernelRowLen >= minKernelRowLen && w.SkipsZeros(&kernel.GEMMParams[T]{
		A: rowMajor(image, (length-c.kernelRowLen)/sampleCount), M: sampleCount, N: c.outputChannels, K: c.kernelRowLen,
	}, scratch)
}

// multiplyByKernelRows packs the elements under each kernel row, and multiplies them by that row of the filter.
func (c *convForwardRoutine[T]) multiplyByKernelRows(w *workspace[T], out, images []T, rows int, add bool) {
	scratch, _, packed := c.splitScratch(w)
	stride, length := c.Stride[0], c.cols*c.kernelRowLen
	copyRow := func(dst []T, offset int) {
		w.Copy(dst, c.kernelRowLen, rowMajor(images[offset:], c.Stride[1]*c.channels), c.cols, c.kernelRowLen)
	}
	// Within one image, the kernel rows share one packed copy of each image row. The
	// copies are ordered so that those of each matmul are consecutive.
	sharesRows := rows <= c.rows
	packedRow := func(y int) []T { return packed[(y%stride*(rows+c.Size[0])+y/stride)*length:] }
	for y := 0; sharesRows && y < (rows-1)*stride+c.Size[0]; y++ {
		if y%stride < c.Size[0] {
			copyRow(packedRow(y), y*c.paddedRowLen)
		}
	}
	for i := range c.Size[0] {
		a := packed
		if sharesRows {
			a = packedRow(i)
		} else {
			for row := range rows {
				copyRow(a[row*length:], c.rowOffset(row)+i*c.paddedRowLen)
			}
		}
		w.MatMul(&kernel.GEMMParams[T]{
			C: out, LDC: c.outputChannels, Accumulate: add || i > 0, M: rows * c.cols, N: c.outputChannels, K: c.kernelRowLen,
			A: rowMajor(a, c.kernelRowLen), B: rowMajor(c.filter.data()[i*c.kernelRowLen*c.outputChannels:], c.outputChannels), FiniteB: c.filter.buffer.finite,
		}, scratch)
	}
}
