package nn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/preprocess"
)

// modelMetadata defines how a model's inputs and outputs are interpreted. It is
// immutable and replaced whole, so reading it never races with training.
//
// After a model is created, it changes only when weights are loaded, and in recordTrainingMetadata.
type modelMetadata struct {
	standardization *preprocess.Scale // It has only a Mean and a StdDev.
	classes         []string
	// These describe the training, and are zero before it.
	loss         Loss
	isMultiLabel bool
	preprocessor *preprocess.Preprocessor

	featureScales []preprocess.Scale // It caches preprocessor.Scales().
}

// newMetadata returns the metadata of an untrained model.
func (c Config) newMetadata() modelMetadata {
	metadata := modelMetadata{classes: c.Classes}
	if s := c.Standardize; s != nil {
		metadata.standardization = &preprocess.Scale{Mean: s.Mean, StdDev: s.StdDev}
	}
	return metadata
}

// IsStandardized reports whether the model standardizes its inputs, as [Config.Standardize] describes.
func (m *Model) IsStandardized() bool { return m.getMetadata().standardization != nil }

// Classes returns the names of a classifier's classes, or nil.
func (m *Model) Classes() []string { return slices.Clone(m.getMetadata().classes) }

func (m *Model) getMetadata() *modelMetadata { return m.metadata.Load() }

func (m *Model) setMetadata(metadata modelMetadata) {
	if metadata.preprocessor != nil {
		// The training data may have another sequence length, but a model file needs the model's own.
		metadata.preprocessor = cmp.Or(metadata.preprocessor.AdaptToShape(m.inputShape), metadata.preprocessor)
		metadata.featureScales = metadata.preprocessor.Scales()
	}
	previous := m.metadata.Swap(&metadata)
	if previous != nil && previous.standardization != metadata.standardization {
		m.predictor.discardPlans() // The standardization is compiled into the plans.
	}
}

// loadMetadata replaces the metadata by that of a file whose weights the model takes,
// except for what the model's Config sets. It changes nothing if it returns an error.
func (m *Model) loadMetadata(header *modelfile.Header) error {
	loss, err := m.loadLoss(header)
	for _, standardization := range append(slices.Clip(header.BoundStandardizations), header.Standardization) {
		err = cmp.Or(err, validateStandardization(standardization))
	}
	if err != nil {
		return err
	}
	m.loadBoundStandardizations(header.BoundStandardizations)
	metadata := m.config.newMetadata()
	metadata.loss, metadata.isMultiLabel = loss, header.IsMultiLabel
	if metadata.classes == nil && len(header.Classes) <= m.getMaxClassCount() {
		metadata.classes = header.Classes
	}
	metadata.preprocessor = header.Preprocessor.AdaptToShape(m.inputShape)
	metadata.standardization = cmp.Or(metadata.standardization, header.Standardization)
	if m.inputSchema != nil { // Named inputs are never scaled, and named outputs have no class names.
		metadata = modelMetadata{loss: loss}
	}
	m.setMetadata(metadata)
	return nil
}

// loadInputMetadata is loadMetadata for a file that gives the model only some of its weights.
// The outputs need not mean what they did in the file, so the model keeps its own target.
func (m *Model) loadInputMetadata(header *modelfile.Header) error {
	previous := *m.getMetadata()
	if err := m.loadMetadata(header); err != nil {
		return err
	}
	loaded, metadata := m.getMetadata(), previous
	metadata.standardization = loaded.standardization
	if loaded.preprocessor != nil {
		metadata.preprocessor = mergePreprocessors(loaded.preprocessor.WithoutTarget(), previous.preprocessor)
	}
	m.setMetadata(metadata)
	return nil
}

// loadBoundStandardizations does the same for the standardization of each bound model.
func (m *Model) loadBoundStandardizations(stored []*preprocess.Scale) {
	instances := m.listBoundInstances()
	if len(stored) != len(instances) { // Version 1 files store none.
		return
	}
	for i, instance := range instances {
		metadata := *instance.getMetadata()
		metadata.standardization = cmp.Or(instance.config.newMetadata().standardization, stored[i])
		instance.setMetadata(metadata)
		instance.predictor.discardPlans() // They may include another bound model.
		m.predictor.discardPlans()
	}
}

// standardize returns x itself if s is nil.
func standardize(x graph.Node, s *preprocess.Scale) graph.Node {
	if s == nil {
		return x
	}
	return x.Shift(-s.Mean).Scale(1 / s.StdDev)
}

// validateStandardization accepts nil.
func validateStandardization(s *preprocess.Scale) error {
	if s != nil && (!(s.StdDev > 0) || !numeric.IsFinite(s.Mean+s.StdDev)) {
		return fmt.Errorf("cannot standardize inputs of mean %v and standard deviation %v", s.Mean, s.StdDev)
	}
	return nil
}

// getTargetScale returns the standardization of a table's regression target, or the identity.
func (m *Model) getTargetScale() preprocess.Scale {
	p := m.getMetadata().preprocessor
	if p == nil || p.Target.Scales == nil {
		return preprocess.Scale{StdDev: 1}
	}
	return p.Target.Scales[0]
}

// unscaleLoss converts a squared error of standardized targets to the targets' own units.
// It returns the value of any other loss unchanged.
func (m *Model) unscaleLoss(loss Loss, value float64) float64 {
	if _, isSquaredError := loss.(SquaredError); isSquaredError {
		stdDev := m.getTargetScale().StdDev
		return value * (stdDev * stdDev)
	}
	return value
}
