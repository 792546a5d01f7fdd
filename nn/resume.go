package nn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/optim"
)

// openCheckpoint opens the run's store. It returns the checkpoint to resume from, whose
// scales the training data then has, or nil if the run starts at its first step.
func (r *trainingRun) openCheckpoint() (*checkpoint.Checkpoint, error) {
	if r.settings.Checkpoint == "" {
		return nil, nil
	}
	store, partial, err := checkpoint.OpenStore(r.settings.Checkpoint)
	if err != nil {
		return nil, err
	}
	r.store, r.identity = store, r.describeIdentity(r.stepper.problem.data, r.settings.Validation)
	if !r.settings.Resume {
		return nil, nil
	}
	resumed, err := r.selectCheckpoint(partial)
	if resumed == nil || err != nil {
		return nil, err
	}
	store.ResumeFrom(resumed)
	return resumed, wrapResumeError(resumed.Path, r.rescaleTrainingData(resumed.File.Header.Preprocessor))
}

// selectCheckpoint returns partial, the file at Checkpoint if partial is nil, or nil to start a new run.
func (r *trainingRun) selectCheckpoint(partial *checkpoint.Checkpoint) (*checkpoint.Checkpoint, error) {
	if partial != nil {
		return partial, wrapResumeError(partial.Path, cmp.Or(r.checkCompatible(partial), r.checkEpochCount(partial)))
	}
	saved, err := checkpoint.ReadFile(r.settings.Checkpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = r.checkCompatible(saved)
	}
	canContinue := err == nil && r.checkEpochCount(saved) == nil
	isUnfinished := saved != nil && saved.State.IsUnfinished
	if r.settings.Force && !canContinue && !isUnfinished {
		return nil, nil
	}
	return saved, wrapResumeError(r.settings.Checkpoint, err)
}

// peekCheckpointHeader returns the header of the file that Resume would read, or
// nil if there is none. openCheckpoint reports any error.
func (t Trainer) peekCheckpointHeader() *modelfile.Header {
	_, saved, _ := checkpoint.OpenStore(t.Checkpoint)
	if saved == nil {
		saved, _ = checkpoint.ReadFile(t.Checkpoint)
	}
	if saved == nil {
		return nil
	}
	return saved.File.Header
}

func wrapResumeError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot resume %s: %w", path, err)
}

// checkCompatible rejects a checkpoint that this run cannot continue exactly.
func (r *trainingRun) checkCompatible(c *checkpoint.Checkpoint) error {
	if err := r.checkIdentity(c); err != nil {
		return err
	}
	state := c.State
	if state.CompletedEpochs < 0 || state.CompletedExamples < 0 || state.CompletedExamples > len(r.exampleOrder) {
		return fmt.Errorf("its position, after %d epochs and %d examples, is out of range for %d examples",
			state.CompletedEpochs, state.CompletedExamples, len(r.exampleOrder))
	}
	const tolerance = 1e-12 // Another processor may round a cosine differently.
	if r.settings.Schedule != nil && math.Abs(r.stepper.computeRateFactor(state.StepCount, state.PlateauScale)-state.RateFactor) > tolerance {
		return errors.New("the number of epochs differs, and the schedule depends on it")
	}
	return r.model.checkTensors(c.File)
}

// checkEpochCount rejects a checkpoint that has trained for longer than this run would.
func (r *trainingRun) checkEpochCount(c *checkpoint.Checkpoint) error {
	if startedEpochs := c.State.CompletedEpochs + min(c.State.CompletedExamples, 1); startedEpochs > r.settings.Epochs {
		return fmt.Errorf("it has reached epoch %d, but epochs is now %d", startedEpochs, r.settings.Epochs)
	}
	return nil
}

// rescaleTrainingData applies the scales that a checkpoint's weights were trained
// with, because another release may fit other scales to the same data. stored may
// be nil. The evaluators take their scales from the training data.
func (r *trainingRun) rescaleTrainingData(stored *preprocess.Preprocessor) error {
	if stored == nil {
		return nil
	}
	// Equal fingerprints imply equal encodings, however the names are spelled.
	p, renamed := r.stepper.problem, *stored
	if current := getPreprocessor(p.data); current != nil && len(current.Columns) == len(renamed.Columns) {
		renamed.Columns = slices.Clone(renamed.Columns)
		for i, column := range current.Columns {
			renamed.Columns[i].Name, renamed.Columns[i].Categories = column.Name, column.Categories
		}
		renamed.Target.Categories = current.Target.Categories
	}
	data, err := rescaleDataset(p.data, &renamed)
	if err != nil {
		return err
	}
	p.data = data
	return nil
}

func (r *trainingRun) restorePosition(state checkpoint.State) {
	r.position, r.history, r.stepper.plateauScale = state.Position, state.History, state.PlateauScale
	r.position.HasConverged = state.HasConverged && r.settings.Tolerance > 0
}

// restoreTensors loads the optimizer's state and the weights. After an error the model is unchanged.
func (r *trainingRun) restoreTensors(c *checkpoint.Checkpoint) error {
	m := r.model
	optimizerState := optim.State{
		Method: r.settings.Method.Describe().Name, Len: m.weights.Len(), Steps: c.State.StepCount,
		Tensors: r.stepper.problem.Tensors(), Scalars: c.State.OptimizerScalars, Vectors: map[string]optim.Vector{},
	}
	var latestStorage optim.Vector
	for name, stored := range c.File.Tensors {
		if !strings.HasPrefix(name, modelfile.StatePrefix) {
			continue
		}
		value, err := decodeTensor(stored, m.Dtype())
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if key, ok := strings.CutPrefix(name, checkpoint.OptimizerPrefix); ok {
			optimizerState.Vectors[key] = dense.Vector(value)
		} else if name == checkpoint.LatestWeightsName && value.Size() == m.storage.Len() {
			latestStorage = dense.Vector(value)
		}
	}
	if err := r.stepper.optimizer.Restore(optimizerState); err != nil {
		return err
	}
	if err := m.loadTensors(c.File); err != nil {
		return err
	}
	if latestStorage.Len() > 0 {
		r.bestStorage = m.storage.Clone()
		m.storage.Copy(latestStorage)
	}
	return nil
}
