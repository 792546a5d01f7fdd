package preprocess

import (
	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/parallel"
)

// An Array is an array of examples with the scaling that applies when they are read.
// Scaling lazily lets pixels stay in one byte each, and features in their own units.
type Array struct {
	array.Array
	// FeatureScales, if not nil, has one scale per element of an example. [Gather] applies them.
	FeatureScales []Scale
	// SequenceScaling, if not nil, takes their place for sequences.
	SequenceScaling *SequenceEncoding

	pixelScale   pixelScale
	isFromImages bool
	// hasUnscaledRange marks training arrays from a file that are not on the scale of 0 to 1.
	hasUnscaledRange bool
	// wasChannelsLast marks arrays that were transposed from (height, width, channels).
	wasChannelsLast bool
	// images are decoded image files. Raw data holds only these. A transformed array retains
	// them if its elements depend on the ImageEncoding, so that Rescale can apply another.
	images []*imagefile.Raster
}

// PixelScaledAt returns the element at a flat index, after the pixel scale but before FeatureScales.
func (a *Array) PixelScaledAt(i int) float64 { return a.pixelScale.apply(a.At(i)) }

// HasScaledBytes reports whether the elements are bytes that are divided by 255.
func (a *Array) HasScaledBytes() bool { return a.Uint8s != nil && a.pixelScale == byteScale }

// Gather copies scaled examples to the rows of dst. If rows is not nil, examples are indices
// into it. Each of partitionCount calls, which may run in parallel, copies part of every example.
func Gather[T kernel.Float](dst []T, a *Array, examples, rows []int, partition, partitionCount int) {
	const prefetchDistance = 3 // examples, to hide the latency of main memory
	kernels, width := kernel.GetDispatchTable[T](), a.ExampleSize()
	alignment := 16
	if a.SequenceScaling != nil {
		alignment = len(a.SequenceScaling.Scales)
	}
	start, end := parallel.PartitionRange(width, alignment, partition, partitionCount)
	if start == end {
		return
	}
	var sameTypeElements []T
	switch elements := any(&sameTypeElements).(type) {
	case *[]float32:
		*elements = a.Float32s
	case *[]float64:
		*elements = a.Float64s
	}
	getOffset := func(i int) int {
		row := examples[min(i, len(examples)-1)]
		if rows != nil {
			row = rows[row]
		}
		return row*width + start
	}
	for i := range examples {
		out, offset := dst[i*width:][start:end], getOffset(i)
		switch {
		case a.SequenceScaling != nil:
			ScalePositions(out, a.SequenceScaling, &a.Array, offset)
		case a.HasScaledBytes():
			kernels.NormalizePixels(out, a.Uint8s[offset:], a.Uint8s[getOffset(i+prefetchDistance):])
		case a.FeatureScales != nil:
			for j := range out {
				out[j] = T(a.FeatureScales[start+j].Apply(a.PixelScaledAt(offset + j)))
			}
		case sameTypeElements != nil && width > 1 && a.pixelScale == identityScale:
			kernels.CopyWithPrefetch(out, sameTypeElements[offset:], sameTypeElements[getOffset(i+prefetchDistance):])
		default:
			for j := range out {
				out[j] = T(a.PixelScaledAt(offset + j))
			}
		}
	}
}
