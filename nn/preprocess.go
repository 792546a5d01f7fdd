package nn

import (
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/optim"
)

// Preparation returns the preprocessing of the model's training data. For data that
// came from slices or tensors, it holds only the shape, the classes and the scale of images.
func (m *Model) Preparation() *datasets.Preparation {
	stored := m.getMetadata().preprocessor
	if stored.HasTarget() {
		return (*datasets.Preparation)(stored)
	}
	p := &datasets.Preparation{Shape: m.InputShape(), Pixels: len(m.inputShape) == 3}
	if stored != nil {
		*p = datasets.Preparation(*stored)
	}
	if p.Columns == nil {
		p.Width = 1
	}
	targetIndex := p.Target.Index
	p.Target = preprocess.Column{Name: "target", Index: targetIndex, Kind: preprocess.Numeric, Scales: []preprocess.Scale{{StdDev: 1}}}
	if classes := m.Classes(); classes != nil {
		p.Target = preprocess.Column{Name: "target", Index: targetIndex, Kind: preprocess.Categorical, Categories: classes, Verbatim: true}
	}
	return p
}

// preprocessInputs applies the stored scales to inputs. It computes in float64, so
// that features with a large offset keep their precision.
func (m *Model) preprocessInputs(inputs *tensor.Dense) (*tensor.Dense, error) {
	offset, divisor := 0.0, 1.0
	if dense.CheckDtype(inputs.Dtype()) != nil {
		offset, divisor = dataset.GetTensorScale((*preprocess.Preprocessor)(m.Preparation()), inputs)
	}
	scales, isPixelData := m.getMetadata().featureScales, offset != 0 || divisor != 1
	sequence := m.getMetadata().preprocessor.GetSequenceScaling()
	if scales == nil && sequence == nil && !isPixelData {
		return dense.As(m.Dtype(), inputs)
	}
	values, err := dense.Copy[float64](inputs)
	if err != nil {
		return nil, err
	}
	if sequence != nil {
		preprocess.ScalePositions(values, sequence, &array.Array{Float64s: values}, 0)
		return dense.FromFloat64s(m.Dtype(), values, inputs.Shape()), nil
	}
	for i, x := range values {
		if isPixelData {
			values[i] = (x - offset) / divisor
		} else {
			values[i] = scales[i%len(scales)].Apply(x)
		}
	}
	return dense.FromFloat64s(m.Dtype(), values, inputs.Shape()), nil
}

// unscaleOutputs converts outputs to the units of the targets, in float64, and then to dtype.
func (m *Model) unscaleOutputs(dtype tensor.Dtype, outputs *tensor.Dense) (*tensor.Dense, error) {
	scale := m.getTargetScale()
	if scale.Mean == 0 && scale.StdDev == 1 {
		return dense.As(dtype, outputs)
	}
	values, err := dense.Copy[float64](outputs)
	if err != nil {
		return nil, err
	}
	y := optim.VectorOf(values)
	y.Affine(scale.StdDev, y, scale.Mean)
	return dense.FromFloat64s(dtype, values, outputs.Shape()), nil
}
