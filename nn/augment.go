package nn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/augment"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/internal/spec"
)

// An Augmentation transforms each training image at random, anew at every step.
// Zero fields are disabled. Pixels from outside the image are 0.
//
// A target with the image's height and width, such as a segmentation map, gets
// the same geometric transformation, but no cutout. Its pixels from outside the image are
// the loss's ignore_index if it has one, and otherwise 0.
type Augmentation struct {
	// CropPad pads each side by this many pixels, and takes a crop of the original size.
	CropPad int
	// Flip mirrors half of the images horizontally.
	Flip bool
	// Shift translates by up to this many pixels along each axis, with bilinear interpolation.
	Shift float64
	// Rotation rotates about the center by up to this many degrees in either direction.
	Rotation float64
	// Cutout zeroes a square with this side length, centered on any pixel.
	Cutout int
}

func listAugmentationFactories(a *Augmentation) []spec.Factory[bool] {
	newFactory := func(usage string, set func(*spec.Arguments)) spec.Factory[bool] {
		return spec.Factory[bool]{Usage: usage, Build: func(args *spec.Arguments) bool { set(args); return true }}
	}
	return []spec.Factory[bool]{
		newFactory("crop(pad=4)", func(args *spec.Arguments) { a.CropPad = args.Int("pad", 0) }),
		newFactory("flip", func(*spec.Arguments) { a.Flip = true }),
		newFactory("shift(pixels=2)", func(args *spec.Arguments) { a.Shift = args.Float("pixels") }),
		newFactory("rotation(degrees=15)", func(args *spec.Arguments) { a.Rotation = args.Float("degrees") }),
		newFactory("cutout(size=8)", func(args *spec.Arguments) { a.Cutout = args.Int("size", 0) }),
	}
}

// AugmentationSpecs returns the usage of each transformation that [ParseAugmentation] accepts.
func AugmentationSpecs() []string { return spec.ListUsages(listAugmentationFactories(nil)) }

// ParseAugmentation parses a list of transformations, such as "crop(pad=4) flip".
// Their order has no effect.
func ParseAugmentation(text string) (a Augmentation, err error) {
	items, err := spec.Parse(text)
	if err != nil {
		return a, fmt.Errorf("augmentation: %w", err)
	}
	for i, item := range items {
		if slices.ContainsFunc(items[:i], func(earlier spec.Item) bool { return earlier.Name == item.Name }) {
			return a, fmt.Errorf("the augmentation %s is given twice", item.Name)
		}
		if _, err := spec.Build(listAugmentationFactories(&a), "augmentation", item); err != nil {
			return a, err
		}
	}
	return a, nil
}

// String returns the notation of [ParseAugmentation], which is empty for no augmentation.
func (a Augmentation) String() string {
	var items []string
	appendItem := func(name string, value float64) {
		if value != 0 {
			items = append(items, fmt.Sprintf("%s(%v)", name, value))
		}
	}
	appendItem("crop", float64(a.CropPad))
	if a.Flip {
		items = append(items, "flip")
	}
	appendItem("shift", a.Shift)
	appendItem("rotation", a.Rotation)
	appendItem("cutout", float64(a.Cutout))
	return strings.Join(items, " ")
}

func (a Augmentation) isEnabled() bool { return a != Augmentation{} }

// validate rejects an augmentation that does not apply to data.
func (a Augmentation) validate(data *datasets.Set) error {
	if !a.isEnabled() {
		return nil
	}
	shape := data.Shape()
	if len(shape) != 3 {
		return fmt.Errorf("augmentation needs images, of shape (channels, height, width), got inputs of shape %v", shape)
	}
	side, targetSize := min(shape[1], shape[2]), shapes.Size(data.TargetShape())
	switch {
	case a.CropPad < 0 || a.CropPad >= side || !(a.Shift >= 0 && a.Shift < float64(side)) || a.Cutout < 0 || a.Cutout > side:
		return fmt.Errorf("the augmentation %q needs sizes from 0 to below the images' side of %d pixels", a, side)
	case !(a.Rotation >= 0 && a.Rotation <= 180):
		return fmt.Errorf("the rotation must be from 0 to 180 degrees, got %v", a.Rotation)
	case a != Augmentation{Cutout: a.Cutout} && !hasPixelTargets(data) && targetSize > 1 && targetSize%(shape[1]*shape[2]) == 0:
		return fmt.Errorf("targets of shape %v may be images, which augmentation transforms only if their last axes are (%d, %d)",
			data.TargetShape(), shape[1], shape[2])
	}
	return nil
}

// hasPixelTargets reports whether the last two axes of the targets are the height and width of the images.
func hasPixelTargets(data *datasets.Set) bool {
	targetShape := data.TargetShape()
	return len(targetShape) >= 2 && slices.Equal(targetShape[len(targetShape)-2:], data.Shape()[1:])
}

// An augmentTask transforms the examples of one micro-batch in parallel.
type augmentTask struct {
	problem         *problem
	batch           *batchGraph
	height, width   int
	hasPixelTargets bool
	targetSampling  augment.Sampling
	scratch         *tensor.Dense // one plane for each row
	// firstPosition is the index, within the step's batch, of the micro-batch's first row.
	firstPosition int
}

// newAugmentTask returns nil if b is not augmented.
func (p *problem) newAugmentTask(b *batchGraph) *augmentTask {
	if !p.augmentation.isEnabled() {
		return nil
	}
	shape := p.data.Shape()
	return &augmentTask{
		problem: p, batch: b, height: shape[1], width: shape[2], hasPixelTargets: hasPixelTargets(p.data), targetSampling: p.chooseTargetSampling(),
		scratch: dense.Zeros(p.model.Dtype(), []int{b.getRowCount(), shape[1] * shape[2]}),
	}
}

// chooseTargetSampling never interpolates labels, whatever their dtype. Pixels from outside
// the image have no label, so they are ignored if the loss can ignore them.
func (p *problem) chooseTargetSampling() augment.Sampling {
	if ignoreIndex := getIgnoreIndex(p.loss); ignoreIndex != nil {
		return augment.Sampling{UsesNearest: true, FillValue: float64(*ignoreIndex)}
	}
	_, isCategorical := p.loss.(CrossEntropy)
	return augment.Sampling{UsesNearest: p.data.Classes() != nil || isCategorical && !p.model.newTask(p.data, p.loss).hasSoftLabels()}
}

func (t *augmentTask) augmentBatch(microBatchIndex int) {
	t.firstPosition = microBatchIndex * t.problem.getMicroBatchRows()
	const elementsPerNanosecond = 1
	serialTime := time.Duration(t.batch.inputs.Size() / elementsPerNanosecond)
	parallel.Run(t, parallel.ChoosePartitionCount(serialTime, parallel.ResolveThreadCount(t.problem.threadCount)))
}

func (t *augmentTask) RunPartition(partition, partitionCount int) {
	start, end := parallel.PartitionRange(t.batch.getRowCount(), 1, partition, partitionCount)
	if t.scratch.Dtype() == tensor.Float32 {
		augmentRows[float32](t, start, end)
	} else {
		augmentRows[float64](t, start, end)
	}
}

// augmentRows seeds each row by the step and its position, so that every evaluation
// within a step, on any number of threads, sees the same images.
func augmentRows[T float32 | float64](t *augmentTask, start, end int) {
	const streamTag = 0x9e3779b97f4a7c15 // separates these draws from those of shuffling and dropout
	p := t.problem
	getRow := func(values *tensor.Dense, row int) []T {
		size := values.Size() / t.batch.getRowCount()
		return dense.Data[T](values)[row*size:][:size]
	}
	var source rand.PCG
	for row := start; row < end; row++ {
		source.Seed(p.seed^streamTag, uint64(p.stepNumber)<<32+uint64(t.firstPosition+row))
		transform := augment.Ranges(p.augmentation).Draw(&source, t.height, t.width)
		image, scratch := getRow(t.batch.inputs, row), getRow(t.scratch, start)
		augment.Warp(&transform, image, scratch, augment.Sampling{})
		augment.ApplyCutout(&transform, image)
		if t.hasPixelTargets {
			augment.Warp(&transform, getRow(t.batch.targets, row), scratch, t.targetSampling)
		}
	}
}
