package nn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/identity"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/optim"
)

// The names of the identity fields that are looked up.
const (
	augmentationFieldName = "the augmentation"
	modelFieldName        = "the model"
	trainingDataFieldName = "the training data"
)

// describeIdentity returns the settings that a resumed run must share with the original.
// Checkpoints store the names and the values, so their text cannot change.
func (r *trainingRun) describeIdentity(train, validation *datasets.Set) []identity.Field {
	t, m, p := r.settings, r.model, r.stepper.problem
	schedule, standardization := "none", "<nil>"
	if t.Schedule != nil {
		schedule = optim.Schedules{t.Schedule}.String()
	}
	if s := m.getMetadata().standardization; s != nil {
		standardization = fmt.Sprintf("&{Mean:%v Deviation:%v}", s.Mean, s.StdDev)
	}
	var bufferNames []string
	for _, buffer := range m.Buffers() {
		bufferNames = append(bufferNames, buffer.Name)
	}
	return []identity.Field{
		{Name: trainingDataFieldName, Value: identity.DescribeDataset(train, identity.CheckpointFormat)},
		{Name: "the validation data", Value: identity.DescribeDataset(validation, identity.CheckpointFormat)},
		{Name: modelFieldName, Value: m.String()},
		{Name: "the number of trainable weights", Value: fmt.Sprint(m.weights.Len())},
		{Name: "the list of untrained tensors", Value: fmt.Sprint(bufferNames)},
		{Name: "the element type", Value: m.Dtype().String()},
		{Name: "the standardization", Value: standardization},
		{Name: "the optimizer", Value: t.Method.Describe().String()},
		{Name: "the schedule", Value: schedule},
		{Name: "the loss", Value: formatLoss(p.loss)},
		{Name: "l2", Value: fmt.Sprint(t.L2)},
		{Name: "the batch", Value: fmt.Sprint(t.Batch)},
		{Name: "the seed", Value: fmt.Sprint(t.Seed)},
		{Name: "shuffling", Value: fmt.Sprint(!t.NoShuffle)},
		{Name: augmentationFieldName, Value: cmp.Or(t.Augmentation.String(), "none")},
		{Name: "keeping the best", Value: fmt.Sprint(t.KeepBest)},
	}
}

// checkIdentity rejects a checkpoint of a run with other data or settings.
func (r *trainingRun) checkIdentity(c *checkpoint.Checkpoint) error {
	header := c.File.Header
	stored := c.State.Identity
	if identity.GetValue(stored, augmentationFieldName) == "" { // The checkpoint predates augmentation.
		stored = append(slices.Clip(stored), identity.Field{Name: augmentationFieldName, Value: "none"})
	}
	mismatch := identity.FindMismatch(stored, r.identity)
	if mismatch != nil && header.Version == 1 {
		// Version 1 fingerprints images in its own encoding, which the stored preprocessing reproduces.
		train, validation := rescaleIfPossible(r.stepper.problem.data, header.Preprocessor), rescaleIfPossible(r.settings.Validation, header.Preprocessor)
		mismatch = identity.FindMismatch(stored, identity.ConvertToVersion1(r.describeIdentity(train, validation), modelFieldName))
	}
	if mismatch == nil {
		return nil
	}
	err := fmt.Errorf("%s was %s, but is now %s", mismatch.Name, mismatch.Stored, mismatch.Current)
	if header.Version == 1 && header.Preprocessor != nil && mismatch.Name == trainingDataFieldName {
		return fmt.Errorf("%w; if the files have not changed, this release reads them differently (more image formats, an alpha channel, "+
			"or categories as typed), so start a new run", err)
	}
	return err
}

// rescaleIfPossible returns data itself if either argument is nil, or if they are incompatible.
func rescaleIfPossible(data *datasets.Set, preprocessor *preprocess.Preprocessor) *datasets.Set {
	if data == nil || preprocessor == nil {
		return data
	}
	rescaled, _ := rescaleDataset(data, preprocessor)
	return cmp.Or(rescaled, data)
}
