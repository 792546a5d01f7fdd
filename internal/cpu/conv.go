package cpu

import (
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/op"
)

// A convolution is a matmul with the im2col matrix, which has one image patch per row.
// It is computed one row tile at a time, so that packed data stays in cache. A row
// tile is some rows of one output image, or several whole small images.

const (
	rowTileBytes = 256 << 10
	l1TileBytes  = 24 << 10
)

// maxImagesPerTile returns how many images of that size give an efficient matmul enough rows.
func maxImagesPerTile(pixels int) int { return max(1, 96/pixels) }

// A convGeometry holds the sizes and offsets of a convolution.
type convGeometry[T kernel.Float] struct {
	op.Conv
	batch, channels, outputChannels int
	groupChannels, groupOutputs     int // the channels and output channels of one group
	rows, cols                      int // of an output image
	paddedRowLen, paddedImageLen    int // elements in a row of a padded image, and in the image
	kernelRowLen, patchLen          int // elements of one group under one row of the kernel, and under the whole kernel
	imagesPerTile, tileRows         int // the images in a row tile, and its rows in each image
}

func newConvGeometry[T kernel.Float](c op.Conv, imageShape, outputShape []int) convGeometry[T] {
	p := convGeometry[T]{Conv: c, batch: imageShape[0], channels: imageShape[3], outputChannels: outputShape[3], rows: outputShape[1], cols: outputShape[2]}
	p.paddedRowLen = (p.Image[1] + 2*p.Pad[1]) * p.channels
	p.paddedImageLen = (p.Image[0] + 2*p.Pad[0]) * p.paddedRowLen
	p.groupChannels, p.groupOutputs = p.channels/p.Groups, p.outputChannels/p.Groups
	p.kernelRowLen = p.Size[1] * p.groupChannels
	p.patchLen = p.Size[0] * p.kernelRowLen
	return p
}

// supportsIm2col reports whether the patches of c can be packed efficiently, which needs
// contiguous kernel rows and images that are wider than the single column of a sequence.
// Other convolutions run only indirect GEMMs.
func supportsIm2col(c op.Conv) bool {
	isSequence := c.Image[0] > 1 && c.Image[1]+2*c.Pad[1] == 1
	return c.Groups == 1 && c.ReceptiveField() == c.Window && !isSequence
}

// isSingleChannel reports whether the images have one channel and the horizontal stride is 1.
func (p *convGeometry[T]) isSingleChannel() bool { return p.channels == 1 && p.Stride[1] == 1 }

// isDepthwise reports whether each of several groups has one channel and one output channel.
func (p *convGeometry[T]) isDepthwise() bool {
	return p.Groups > 1 && p.groupChannels == 1 && p.groupOutputs == 1
}

// getTileBytes returns the size of a row tile. A depthwise convolution does little
// arithmetic per element, so its tile must stay in the L1 cache.
func (p *convGeometry[T]) getTileBytes() int {
	if p.isDepthwise() {
		return l1TileBytes
	}
	return rowTileBytes
}

// chooseTileSize sizes the row tiles to hold at most the given bytes.
func (p *convGeometry[T]) chooseTileSize(bytes, elementsPerRow int) {
	rows, maxImages := max(1, bytes/kernel.SizeOf[T]()/elementsPerRow), maxImagesPerTile(p.rows*p.cols)
	if !supportsIm2col(p.Conv) && !p.isDepthwise() {
		// Each tile reads or writes the whole filter, so it needs many pixels whatever their size.
		const pixelCount = 256
		rows, maxImages = max(rows, pixelCount/p.cols), pixelCount/(p.rows*p.cols)
	}
	p.tileRows = numeric.CeilDiv(p.rows, numeric.CeilDiv(p.rows, rows))
	p.imagesPerTile = max(1, min(rows/p.rows, maxImages, p.batch))
}

func (p *convGeometry[T]) paddedLen() int {
	return roundUpToCacheLine[T](p.imagesPerTile * p.paddedImageLen)
}

// newStep returns a step whose scratch includes packedLen elements for packed data.
func (p *convGeometry[T]) newStep(k *kernel.DispatchTable[T], r routine[T], name string, packedLen int, inputs ...view[T]) *step[T] {
	vectorOps := p.batch * p.rows * p.cols * p.patchLen * numeric.CeilDiv(p.outputChannels, cacheLineLen[T]())
	return &step[T]{
		routine: r, name: name, inputs: inputs, estimate: time.Duration(vectorOps / 8),
		scratchLen: k.ScratchLen() + p.paddedLen() + packedLen,
	}
}

// splitScratch divides a thread's scratch.
func (p *convGeometry[T]) splitScratch(w *workspace[T]) (matMulScratch, padded, packed []T) {
	n := w.ScratchLen()
	return w.scratch[:n], w.scratch[n:][:p.paddedLen()], w.scratch[n+p.paddedLen():]
}

// getInterior returns the region of the i'th padded image that lies inside its border.
func (p *convGeometry[T]) getInterior(padded []T, i int) kernel.Matrix[T] {
	return rowMajor(padded[i*p.paddedImageLen+p.Pad[0]*p.paddedRowLen+p.Pad[1]*p.channels:], p.paddedRowLen)
}

// padImages returns images start to end−1 with zero borders, which a thread's first call clears.
func (p *convGeometry[T]) padImages(w *workspace[T], images []T, start, end int, isFirstCall bool) []T {
	width := p.Image[1] * p.channels
	if p.Pad == [2]int{} {
		return images[start*p.paddedImageLen:]
	}
	_, padded, _ := p.splitScratch(w)
	if isFirstCall {
		clear(padded)
	}
	for i := start; i < end; i++ {
		w.Copy(p.getInterior(padded, i-start).Data, p.paddedRowLen, rowMajor(images[i*p.Image[0]*width:], width), p.Image[0], width)
	}
	return padded
}

// rowOffset returns the offset of the first patch of an output row. Rows are numbered across images.
func (p *convGeometry[T]) rowOffset(row int) int {
	return row/p.rows*p.paddedImageLen + row%p.rows*p.Stride[0]*p.paddedRowLen
}

// patchOffset returns the offset of the patch of an output pixel.
func (p *convGeometry[T]) patchOffset(pixel int) int {
	return p.rowOffset(pixel/p.cols) + pixel%p.cols*p.Stride[1]*p.channels
}

// kernelOffset returns the offset of element i of a patch from the start of the patch.
func (p *convGeometry[T]) kernelOffset(i int) int {
	row, col, channel := i/p.kernelRowLen, i%p.kernelRowLen/p.groupChannels, i%p.groupChannels
	return row*p.Dilation[0]*p.paddedRowLen + col*p.Dilation[1]*p.channels + channel
}

// multiplyGroups runs an indirect GEMM for each group. In params, the columns of A are
// the channels of the first group, and those of B and C are its output channels.
func (p *convGeometry[T]) multiplyGroups(w *workspace[T], params kernel.IndirectGEMM[T]) {
	scratch, _, _ := p.splitScratch(w)
	if p.isDepthwise() {
		params.N, params.Depthwise = p.Groups, true
		w.IndirectMatMul(&params, scratch)
		return
	}
	a, b, c := params.A, params.B, params.C
	params.N = p.groupOutputs
	for group := range p.Groups {
		params.A, params.B, params.C = a[group*p.groupChannels:], b[group*p.groupOutputs:], c[group*p.groupOutputs:]
		w.IndirectMatMul(&params, scratch)
	}
}

func rowMajor[T kernel.Float](data []T, stride int) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: data, RowStride: stride, ColStride: 1}
}

func (l *lowering[T]) lowerConv(v *ir.Value) view[T] {
	c, _ := asConv(v.Op())
	switch c.Mode {
	case op.ConvBackwardData:
		if !supportsIm2col(c) {
			return l.lowerConvByPhases(v, c)
		}
		return l.lowerConvBackwardData(v, c)
	case op.ConvBackwardFilter:
		return l.lowerConvBackwardFilter(v, c)
	}
	return l.emit(l.newConvForwardStep(v, c), v.Shape)
}
