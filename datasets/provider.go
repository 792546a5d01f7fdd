package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/shapes"
)

// A Provider supplies examples on demand, for data that is generated or does not fit in memory.
type Provider interface {
	// Describe returns the number of examples and their layout.
	Describe() ProviderInfo
	// ReadExample fills input and target, which start as zeros, in row-major order.
	// Calls never overlap. One index must always give the same example, because a
	// line search reads a batch several times, and a resumed run reads it again.
	ReadExample(index int, input, target []float64) error
}

// ProviderInfo describes the examples of a [Provider].
type ProviderInfo struct {
	Len int
	// InputShape and TargetShape are those of one example. An empty TargetShape means one value.
	InputShape, TargetShape tensor.Shape
	// Classes, if set, makes the targets indices into these names. Training and evaluation
	// reject any other label, unless it is the loss's ignore_index.
	Classes []string
}

// FromProvider returns a set that reads each batch from p, and stores no example.
// Values are used unscaled. Its Split is not stratified, and its Fingerprint and
// Moments use up to 64 evenly spaced examples.
func FromProvider(p Provider) (*Set, error) {
	if p == nil {
		return nil, errors.New("the provider is nil")
	}
	info := p.Describe()
	if info.Len < 1 || len(info.InputShape) == 0 || info.Classes != nil && len(info.Classes) < 2 {
		return nil, fmt.Errorf("expected at least 1 example, 1 input axis, and 0 or at least 2 classes; got %d, %d and %d",
			info.Len, len(info.InputShape), len(info.Classes))
	}
	if err := cmp.Or(shapes.Check(info.InputShape), shapes.Check(info.TargetShape)); err != nil {
		return nil, err
	}
	if err := memory.Check("one example", 8*(float64(shapes.Size(info.InputShape))+float64(shapes.Size(info.TargetShape)))); err != nil {
		return nil, err
	}
	targetShape := slices.Clone(info.TargetShape)
	if shapes.Size(targetShape) == 1 && info.Classes != nil {
		targetShape = nil
	} else if len(targetShape) == 0 {
		targetShape = []int{1}
	}
	return (*Set)(dataset.NewOnDemand(info.Len, slices.Clone(info.InputShape), targetShape, slices.Clone(info.Classes), p.ReadExample)), nil
}
