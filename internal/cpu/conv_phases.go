package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// The pixels of a data gradient whose coordinates are equal modulo the stride form a
// phase. They use the same elements of the filter, so each phase is a convolution of the
// output gradient with stride 1, and an indirect GEMM computes it without an im2col matrix.

// A convPhaseRoutine computes a data gradient one phase at a time.
type convPhaseRoutine[T kernel.Float] struct {
	// The geometry's images are the output gradient, and its output is the data gradient.
	convGeometry[T]
	outputGrad, filter view[T]
	phases             []convPhase
}

// A convPhase holds the offset tables of a row tile of one phase.
type convPhase struct {
	firstPixel  int // in an image of the data gradient
	rows, cols  int // of the phase in one image
	rowOffsets  []int
	termOffsets [][2]int
}

func (l *lowering[T]) lowerConvByPhases(v *ir.Value, o op.Conv) view[T] {
	gradShape, adjoint := v.Operand(1).Shape, o
	adjoint.Image = [2]int(gradShape[1:3])
	for axis, stride := range o.Stride {
		before := (o.ReceptiveField().Size[axis] - 1 - o.Pad[axis]) / stride
		after := (o.Image[axis]-1+o.Pad[axis])/stride - (adjoint.Image[axis] - 1)
		adjoint.Pad[axis] = max(0, before, after)
	}
	c := &convPhaseRoutine[T]{convGeometry: newConvGeometry[T](adjoint, gradShape, v.Shape), outputGrad: l.contiguousViewOf(v.Operand(1))}
	filter, _ := l.contiguousViewOf(v.Operand(0)).reshape([]int{o.Size[0] * o.Size[1], c.groupOutputs, o.Groups, c.groupChannels})
	c.filter = filter.transpose([]int{0, 3, 2, 1})
	if !c.filter.isContiguous() {
		c.filter = l.emitCopy(c.filter)
	}
	c.chooseTileSize(c.getTileBytes(), c.cols*(c.channels+c.outputChannels))
	for row := range min(o.Stride[0], c.rows) {
		for col := range min(o.Stride[1], c.cols) {
			c.phases = append(c.phases, c.newPhase(row, col, o.Pad))
		}
	}
	s := c.newStep(l.kernels, c, o.Mode.String(), c.imagesPerTile*c.tileRows*c.cols*c.outputChannels, c.outputGrad, c.filter)
	return l.emit(s, v.Shape)
}

// newPhase returns the phase of pixel (row, col). pad is that of the forward convolution.
func (c *convPhaseRoutine[T]) newPhase(row, col int, pad [2]int) convPhase {
	p := convPhase{firstPixel: row*c.cols + col, rows: numeric.CeilDiv(c.rows-row, c.Stride[0]), cols: numeric.CeilDiv(c.cols-col, c.Stride[1])}
	for i := range c.Size[0] {
		for j := range c.Size[1] {
			y, x := row+pad[0]-i*c.Dilation[0], col+pad[1]-j*c.Dilation[1]
			if y%c.Stride[0] != 0 || x%c.Stride[1] != 0 {
				continue
			}
			pixelOffset := (y/c.Stride[0]+c.Pad[0])*c.paddedRowLen + (x/c.Stride[1]+c.Pad[1])*c.channels
			for channel := range c.groupChannels {
				filterRow := (i*c.Size[1]+j)*c.groupChannels + channel
				p.termOffsets = append(p.termOffsets, [2]int{pixelOffset + channel, filterRow * c.outputChannels})
			}
		}
	}
	for image := range c.imagesPerTile {
		for i := range min(c.tileRows, p.rows) * p.cols {
			p.rowOffsets = append(p.rowOffsets, image*c.paddedImageLen+i/p.cols*c.paddedRowLen+i%p.cols*c.channels)
		}
	}
	return p
}

func (c *convPhaseRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(c.batch, 1, partition, partitions)
	for tileStart := start; tileStart < end; tileStart += c.imagesPerTile {
		imageCount := min(c.imagesPerTile, end-tileStart)
		images := c.padImages(w, c.outputGrad.data(), tileStart, tileStart+imageCount, tileStart == start)
		for top := 0; top < c.phases[0].rows; top += c.tileRows {
			out := dst[(tileStart*c.rows+top*c.Stride[0])*c.cols*c.outputChannels:]
			for i := range c.phases {
				if p := &c.phases[i]; top < p.rows {
					c.computePhase(w, p, out[p.firstPixel*c.outputChannels:], images[top*c.paddedRowLen:], imageCount, min(c.tileRows, p.rows-top))
				}
			}
		}
	}
}

// computePhase computes the given number of rows of a phase in each of imageCount images.
func (c *convPhaseRoutine[T]) computePhase(w *workspace[T], p *convPhase, dst, images []T, imageCount, rows int) {
	// With few terms, copying a pixel takes as long as computing it.
	const maxInPlaceTerms = 16
	pixelCount, channels := imageCount*rows*p.cols, c.outputChannels
	multiply := func(out []T, stride, start, end int) {
		c.multiplyGroups(w, kernel.IndirectGEMM[T]{
			C: out, LDC: stride, A: images, B: c.filter.data(), RowOffsets: p.rowOffsets[start:end], KOffsets: p.termOffsets,
		})
	}
	if c.Stride == [2]int{1, 1} {
		multiply(dst, channels, 0, pixelCount)
		return
	}
	_, _, packed := c.splitScratch(w)
	isInPlace := len(p.termOffsets) > 0 && len(p.termOffsets) <= maxInPlaceTerms
	if len(p.termOffsets) == 0 {
		clear(packed[:pixelCount*channels])
	} else if !isInPlace {
		multiply(packed, channels, 0, pixelCount)
	}
	// The pixels are evenly spaced in each run: a row of an image, or a whole sequence.
	runCount, runLen, stride := rows, p.cols, c.Stride[1]*channels
	if p.cols == 1 {
		runCount, runLen, stride = 1, rows, c.Stride[0]*c.cols*channels
	}
	for image := range imageCount {
		for run := range runCount {
			out, start := dst[(image*c.rows+run*c.Stride[0])*c.cols*channels:], (image*runCount+run)*runLen
			if isInPlace {
				multiply(out, stride, start, start+runLen)
			} else {
				w.Copy(out, stride, rowMajor(packed[start*channels:], channels), runLen, channels)
			}
		}
	}
}
