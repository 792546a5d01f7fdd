package cpu

import (
	"slices"

	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/shapes"
)

// With single-channel images, a small number of output channels would leave most vector
// lanes idle. This variant vectorizes over the pixels instead, including the padding
// between rows. It computes channels-first output and then interleaves the channels.

func (p *convGeometry[T]) prefersChannelsFirst() bool {
	usesFewerVectors := 3*p.outputChannels*p.paddedRowLen <= 2*cacheLineLen[T]()*p.cols
	return supportsIm2col(p.Conv) && p.isSingleChannel() && p.Stride[0] == 1 && 2*p.outputChannels <= cacheLineLen[T]() && usesFewerVectors
}

// useChannelsFirst selects this variant, and returns the length of its packed data.
func (c *convForwardRoutine[T]) useChannelsFirst() int {
	c.chooseTileSize(l1TileBytes, c.outputChannels*c.paddedRowLen)
	c.imagesPerTile, c.rowOffsets, c.multiply = 1, shapes.Iota(c.outputChannels), c.multiplyChannelsFirst
	for i := range c.termOffsets {
		slices.Reverse(c.termOffsets[i][:]) // The filter is the left operand.
	}
	return cacheLineLen[T]() * roundUpToCacheLine[T](c.tileRows*c.paddedRowLen)
}

func (c *convForwardRoutine[T]) multiplyChannelsFirst(w *workspace[T], out, image []T, rows int) {
	scratch, _, channelsFirst := c.splitScratch(w)
	params := kernel.IndirectGEMM[T]{
		C: channelsFirst, LDC: roundUpToCacheLine[T](rows * c.paddedRowLen), N: (rows-1)*c.paddedRowLen + c.cols, Accumulate: c.bias.buffer != nil,
		A: c.filter.data(), B: image, RowOffsets: c.rowOffsets, KOffsets: c.termOffsets,
	}
	if params.Accumulate {
		w.Copy(channelsFirst, params.LDC, rowMajor(c.bias.data(), 0).T(), c.outputChannels, params.N)
	}
	w.IndirectMatMul(&params, scratch)
	for i := range rows {
		w.Interleave(out[i*c.cols*c.outputChannels:], channelsFirst[i*c.paddedRowLen:], c.cols, c.outputChannels, params.LDC)
	}
}
