package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/dense"
)

// CopyWeights sets the model's weights and running statistics to those of source, which must
// have the same tensors, as a [Model.Clone] does. It works in place, so the graphs that
// bind the model see the new values. This updates the target network of a DQN.
func (m *Model) CopyWeights(source *Model) error { return m.InterpolateWeights(source, 1) }

// InterpolateWeights is like [Model.CopyWeights], but moves each value only the given
// fraction of the way to that of source, which is Polyak averaging.
func (m *Model) InterpolateWeights(source *Model, fraction float64) error {
	switch {
	case !(fraction >= 0 && fraction <= 1):
		return fmt.Errorf("the fraction must be from 0 to 1, got %v", fraction)
	case source == nil || source == m:
		return errors.New("the source must be another model; create the target with Clone")
	}
	if err := m.access.beginWrite(); err != nil {
		return err
	}
	defer m.access.endWrite()
	if err := source.access.beginRead(); err != nil {
		return err
	}
	defer source.access.endRead()
	if source.Dtype() != m.Dtype() || len(source.tensors) != len(m.tensors) {
		return fmt.Errorf("the source has %d tensors of %v, expected %d of %v", len(source.tensors), source.Dtype(), len(m.tensors), m.Dtype())
	}
	for _, p := range m.tensors {
		if other := cmp.Or(source.tensorsByName[p.Name], &Param{}); other.Value == nil || !slices.Equal(other.shape, p.shape) {
			return fmt.Errorf("the source has no tensor %s of shape %v", p.Name, p.Value.Shape())
		}
	}
	m.interpolateTensors(source, fraction)
	return nil
}

// interpolateTensors matches tensors by name, because their order depends on which layers are frozen.
func (m *Model) interpolateTensors(source *Model, fraction float64) {
	for _, p := range m.tensors {
		values, sourceValues := dense.Vector(p.Value), dense.Vector(source.tensorsByName[p.Name].Value)
		if fraction == 1 {
			values.Copy(sourceValues)
		} else {
			values.Mix(1-fraction, fraction, sourceValues)
		}
	}
}
