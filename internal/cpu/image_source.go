package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
)

// An imageProducer is a routine that can compute any range of its batch into dst.
// Unless isFirstCall is set, the thread's scratch is as the previous call left it.
type imageProducer[T kernel.Float] interface {
	computeImages(w *workspace[T], dst []T, start, end int, isFirstCall bool)
}

// An imageSource is a batch of images that is stored, or computed on demand by
// the producer of a convPoolFusion.
type imageSource[T kernel.Float] struct {
	stored    view[T]
	producer  imageProducer[T]
	imageSize int
	bufferLen int // the elements at the end of a thread's scratch that receive the images
}

// addImageSource makes v an input of s, which reads up to maxImages of it at a time.
func (l *lowering[T]) addImageSource(s *step[T], v *ir.Value, maxImages int) imageSource[T] {
	source := imageSource[T]{imageSize: v.Size() / v.Shape[0]}
	if l.values[v] != nil {
		source.stored = l.contiguousViewOf(v)
		s.inputs = append(s.inputs, source.stored)
		return source
	}
	var producer *step[T]
	if c, ok := asConv(v.Op()); ok {
		producer = l.newConvForwardStep(v, c)
	} else {
		producer = l.newPoolScatterStep(v, v.Op().(scatterAtArgmax).Window)
	}
	source.producer, source.bufferLen = producer.routine.(imageProducer[T]), roundUpToCacheLine[T](maxImages*source.imageSize)
	s.name, s.inputs = producer.name+", "+s.name, append(s.inputs, producer.inputs...)
	s.scratchLen = roundUpToCacheLine[T](max(s.scratchLen, producer.scratchLen)) + source.bufferLen
	s.estimate += producer.estimate
	return source
}

// readImages returns a slice that begins with images start to end−1.
func (s *imageSource[T]) readImages(w *workspace[T], start, end int, isFirstCall bool) []T {
	if s.producer == nil {
		return s.stored.data()[start*s.imageSize:]
	}
	images := w.scratch[len(w.scratch)-s.bufferLen:]
	s.producer.computeImages(w, images, start, end, isFirstCall)
	return images
}
