package nn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/internal/preprocess"
)

// deriveTrainingMetadata returns the metadata that the model has once it is trained on
// data with loss, which may be nil. It does not change the model.
//
// The model keeps the input scales that its weights were trained with. It takes the
// target's name, scale and classes from data if that is not the target it has.
func (m *Model) deriveTrainingMetadata(data *datasets.Set, loss Loss) modelMetadata {
	metadata := *m.getMetadata()
	previous, current := metadata.preprocessor, getPreprocessor(data)
	metadata.preprocessor = mergePreprocessors(previous, current)
	switch {
	case previous.HasTarget() && hasNewTarget(previous, current):
		metadata.classes = m.config.Classes
		if previous.Target.Kind != current.Target.Kind {
			metadata.loss = nil
		}
	case current.HasTarget() && !previous.HasTarget() && areIndexNames(metadata.classes):
		metadata.classes = m.config.Classes // Labels from tensors had no names.
	}
	metadata.loss = m.resolveLoss(&metadata, data, loss)
	metadata.isMultiLabel = m.newTask(data, metadata.loss).isMultiLabel()
	if metadata.classes == nil && !metadata.isMultiLabel {
		metadata.classes = m.listClassNames(data, metadata.loss)
	}
	return metadata
}

// recordTrainingMetadata is the only way in which training changes a model's metadata.
// It is called once the weights reflect the data: after the first successful step, or
// after restoring a checkpoint. In that case resumed is the checkpoint's header, whose
// preprocessing and classes take precedence.
func (m *Model) recordTrainingMetadata(metadata modelMetadata, resumed *modelfile.Header) {
	if resumed != nil && resumed.Preprocessor != nil {
		metadata.preprocessor, metadata.classes = resumed.Preprocessor, resumed.Classes
	}
	m.setMetadata(metadata)
}

// listClassNames returns the classes of data, and then the index of each output that
// data has no class for. It returns nil for a regression.
func (m *Model) listClassNames(data *datasets.Set, loss Loss) []string {
	classes, classCount := data.Classes(), 2
	switch t := m.newTask(data, loss); {
	case t.hasSoftLabels():
		classes, classCount = nil, max(2, t.getClassAxisLength())
	case classes == nil:
		return nil
	case t.hasClassAxis():
		classCount = max(2, t.getClassAxisLength())
		classes = classes[:min(len(classes), classCount)] // An ignored label, such as 255, may be larger.
	}
	for len(classes) < classCount {
		classes = append(classes, strconv.Itoa(len(classes)))
	}
	return classes
}

// hasNewTarget reports whether current has a target column that previous does not describe.
func hasNewTarget(previous, current *preprocess.Preprocessor) bool {
	return current.HasTarget() &&
		(!previous.HasTarget() || !strings.EqualFold(previous.Target.Name, current.Target.Name) || previous.Target.Kind != current.Target.Kind)
}

// mergePreprocessors returns the preprocessing of a model that has previous, and is
// trained on data that current produced. Either may be nil.
func mergePreprocessors(previous, current *preprocess.Preprocessor) *preprocess.Preprocessor {
	switch {
	case previous == nil:
		return current
	case previous == current || !current.HasTarget():
		return previous
	case !previous.HasTarget() && !previous.IsTabular() && current.IsTabular():
		return current // The pixel scale of tensors does not apply to the columns of a table.
	}
	merged := *previous
	if hasNewTarget(previous, current) {
		merged.Target, merged.Header, merged.Width = current.Target, current.Header, current.Width
		if !previous.IsTabular() && !current.IsTabular() {
			merged.Columns = current.Columns // They are pixels, which have no fitted scales.
		}
		merged.Columns = slices.Clone(merged.Columns)
		for i := range min(len(merged.Columns), len(current.Columns)) {
			merged.Columns[i].Index = current.Columns[i].Index
		}
	}
	if current.Image != nil && current.Pixels && (previous.Image != nil || previous.Pixels) {
		// The background and the alpha channel must suit the new images, or they may be blank.
		// The model keeps its value range, unless that would truncate 16-bit images.
		encoding := *current.Image
		if old := previous.Image; old != nil && (old.Range16 != [2]float64{} || encoding.Range16 == [2]float64{}) {
			encoding.Range16, encoding.Unscaled = old.Range16, old.Unscaled
		} else {
			merged.Pixels, merged.ScaleIntegers, merged.Range = current.Pixels, current.ScaleIntegers, current.Range
		}
		merged.Image = &encoding
	}
	return &merged
}
