package cpu

import (
	"math/bits"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// The backward convolutions multiply the output gradient with an im2col matrix. The
// matmul skips zeros, so after a max pool it visits only the argmax elements.

// The filter gradient is accumulated in a number of partial sums over the batch that
// does not depend on the thread count. A large filter gets fewer of them.
const (
	maxPartialSums        = 16
	maxPartialSumElements = 1 << 18
)

// A convBackward holds what the two backward convolutions have in common.
type convBackward[T kernel.Float] struct {
	convGeometry[T]
	im2colStride int // between rows of the im2col matrix
	outputGrad   imageSource[T]
}

func (l *lowering[T]) newConvBackwardStep(c *convBackward[T], r routine[T], name string, outputGrad *ir.Value, other view[T]) *step[T] {
	elementsPerPixel := c.channels + c.outputChannels
	if supportsIm2col(c.Conv) {
		c.im2colStride = roundUpToCacheLine[T](c.patchLen)
		elementsPerPixel = c.im2colStride
	}
	c.chooseTileSize(c.getTileBytes(), elementsPerPixel*c.cols)
	if alignedPixels := c.tileRows * c.cols / 64 * 64; supportsIm2col(c.Conv) && c.tileRows < c.rows && alignedPixels >= c.cols {
		c.tileRows = alignedPixels / c.cols // Sparsity masks cover 64 pixels each.
	}
	s := c.newStep(l.kernels, r, name, c.imagesPerTile*c.tileRows*c.cols*c.im2colStride, other)
	c.outputGrad = l.addImageSource(s, outputGrad, c.imagesPerTile)
	return s
}

// forEachRowTile visits the row tiles of a range of images. Rows are numbered across the range.
func (c *convBackward[T]) forEachRowTile(w *workspace[T], tileStart, tileEnd int, visit func(top, rows int, outputGrad kernel.Matrix[T])) {
	outputGrad, rowCount := c.outputGrad.readImages(w, tileStart, tileEnd, true), (tileEnd-tileStart)*c.rows
	for top := 0; top < rowCount; top += c.imagesPerTile * c.tileRows {
		visit(top, min(c.imagesPerTile*c.tileRows, rowCount-top), rowMajor(outputGrad[top*c.cols*c.outputChannels:], c.outputChannels))
	}
}

// forEachKernelRow visits each kernel row of the first patch of each row in a row tile.
func (c *convBackward[T]) forEachKernelRow(top, rows int, visit func(imageOffset, im2colOffset int)) {
	for row := range rows {
		start := c.rowOffset(top + row)
		for i := range c.Size[0] {
			visit(start+i*c.paddedRowLen, row*c.cols*c.im2colStride+i*c.kernelRowLen)
		}
	}
}

type convBackwardFilterRoutine[T kernel.Float] struct {
	convBackward[T]
	image       view[T]
	partialSums int
	// The offset tables of the indirect GEMM.
	kernelOffsets []int
	termOffsets   [][2]int
}

// isIndirect reports whether the patches are read in place. The kernel rows of
// single-channel images are too short to pack efficiently.
func (c *convBackwardFilterRoutine[T]) isIndirect() bool {
	return c.isSingleChannel() || !supportsIm2col(c.Conv)
}

func (l *lowering[T]) lowerConvBackwardFilter(v *ir.Value, o op.Conv) view[T] {
	c := &convBackwardFilterRoutine[T]{image: l.contiguousViewOf(v.Operand(0))}
	c.convGeometry = newConvGeometry[T](o, v.Operand(0).Shape, v.Operand(1).Shape)
	c.partialSums = max(1, min(maxPartialSums, c.batch, max(2, maxPartialSumElements/v.Size())))
	c.partialSums = 1 << (bits.Len(uint(c.partialSums)) - 1) // Threads divide a power of two best.
	s, shape := l.newConvBackwardStep(&c.convBackward, c, o.Mode.String(), v.Operand(1), c.image), []int{c.partialSums, c.outputChannels, c.patchLen}
	if c.isIndirect() {
		shape[1], shape[2] = c.patchLen, c.outputChannels
		for i := range c.patchLen {
			c.kernelOffsets = append(c.kernelOffsets, c.kernelOffset(i))
		}
		for i := range c.imagesPerTile * c.tileRows * c.cols {
			c.termOffsets = append(c.termOffsets, [2]int{c.patchOffset(i), i * c.outputChannels})
		}
	}
	sum, _ := l.emitSum(l.emit(s, shape), []int{0}).reshape(shape[1:])
	if !c.isIndirect() {
		sum = sum.transpose([]int{1, 0})
	}
	sum, _ = sum.reshape(v.Shape)
	return sum
}

func (c *convBackwardFilterRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	firstSum, endSum := parallel.PartitionRange(c.partialSums, 1, partition, partitions)
	for sumIndex := firstSum; sumIndex < endSum; sumIndex++ {
		start, end := parallel.PartitionRange(c.batch, 1, sumIndex, c.partialSums)
		for tileStart := start; tileStart < end; tileStart += c.imagesPerTile {
			c.accumulateImages(w, dst[sumIndex*c.outputChannels*c.patchLen:], tileStart, min(tileStart+c.imagesPerTile, end), tileStart == start)
		}
	}
}

// accumulateImages adds the terms of a range of images to sum, which the first call overwrites.
func (c *convBackwardFilterRoutine[T]) accumulateImages(w *workspace[T], sum []T, tileStart, tileEnd int, isFirstCall bool) {
	scratch, _, im2col := c.splitScratch(w)
	images := c.padImages(w, c.image.data(), tileStart, tileEnd, isFirstCall)
	finite := !c.isIndirect() && w.IsFinite(images[:(tileEnd-tileStart)*c.paddedImageLen], scratch)
	c.forEachRowTile(w, tileStart, tileEnd, func(top, rows int, outputGrad kernel.Matrix[T]) {
		add := !isFirstCall || top > 0
		if c.isIndirect() {
			c.multiplyGroups(w, kernel.IndirectGEMM[T]{
				C: sum, LDC: c.outputChannels, Accumulate: add,
				A: images[c.rowOffset(top):], B: outputGrad.Data, RowOffsets: c.kernelOffsets, KOffsets: c.termOffsets[:rows*c.cols],
			})
			return
		}
		c.forEachKernelRow(top, rows, func(imageOffset, im2colOffset int) {
			w.Copy(im2col[im2colOffset:], c.im2colStride, rowMajor(images[imageOffset:], c.Stride[1]*c.channels), c.cols, c.kernelRowLen)
		})
		w.MatMul(&kernel.GEMMParams[T]{
			C: sum, LDC: c.patchLen, M: c.outputChannels, N: c.patchLen, K: rows * c.cols, Accumulate: add,
			A: outputGrad.T(), B: rowMajor(im2col, c.im2colStride), FiniteB: finite,
		}, scratch)
	})
}

type convBackwardDataRoutine[T kernel.Float] struct {
	convBackward[T]
	filter view[T] // of shape (outputChannels, patchLen)
}

func (l *lowering[T]) lowerConvBackwardData(v *ir.Value, o op.Conv) view[T] {
	c := &convBackwardDataRoutine[T]{filter: l.emitCopy(l.contiguousViewOf(v.Operand(0)).transpose([]int{3, 0, 1, 2}))}
	c.convGeometry = newConvGeometry[T](o, v.Shape, v.Operand(1).Shape)
	return l.emit(l.newConvBackwardStep(&c.convBackward, c, o.Mode.String(), v.Operand(1), c.filter), v.Shape)
}

func (c *convBackwardDataRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	scratch, padded, im2col := c.splitScratch(w)
	width := c.Image[1] * c.channels
	finite := w.IsFinite(c.filter.data()[:c.outputChannels*c.patchLen], scratch)
	start, end := parallel.PartitionRange(c.batch, 1, partition, partitions)
	for tileStart := start; tileStart < end; tileStart += c.imagesPerTile {
		tileEnd := min(tileStart+c.imagesPerTile, end)
		clear(padded)
		c.forEachRowTile(w, tileStart, tileEnd, func(top, rows int, outputGrad kernel.Matrix[T]) {
			w.MatMul(&kernel.GEMMParams[T]{
				C: im2col, LDC: c.im2colStride, M: rows * c.cols, N: c.patchLen, K: c.outputChannels,
				A: outputGrad, B: rowMajor(c.filter.data(), c.patchLen), FiniteB: finite,
			}, scratch)
			c.forEachKernelRow(top, rows, func(imageOffset, im2colOffset int) {
				w.AddRows(padded[imageOffset:], im2col[im2colOffset:], c.cols, c.kernelRowLen, c.Stride[1]*c.channels, c.im2colStride)
			})
		})
		for i := tileStart; i < tileEnd; i++ {
			w.Copy(dst[i*c.Image[0]*width:], width, c.getInterior(padded, i-tileStart), c.Image[0], width)
		}
	}
}
