package nn

import (
	"context"
	"errors"
	"time"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/optim"
)

// PartialCheckpoint returns the path at which an unfinished run is saved while
// Checkpoint holds an earlier model: the target of Checkpoint plus ".partial".
func (t Trainer) PartialCheckpoint() (string, error) { return checkpoint.GetPartialPath(t.Checkpoint) }

// lockCheckpoints locks Checkpoint and its partial path, and returns the function that unlocks
// them. It skips Checkpoint if the caller holds its lock, as the train program does
// while it loads data.
func (t Trainer) lockCheckpoints(ctx context.Context) (unlock func(), err error) {
	if t.Checkpoint == "" {
		return func() {}, nil
	}
	var lock, partialLock *atomicfile.Lock
	if !atomicfile.IsHeld(ctx, t.Checkpoint) {
		lock, err = atomicfile.TryLock(t.Checkpoint)
		if err != nil {
			return nil, err
		}
	}
	partialPath, err := t.PartialCheckpoint()
	if err == nil {
		partialLock, err = atomicfile.TryLock(partialPath)
	}
	// Any other error concerns a path that no run can write, and that this run may not need.
	if errors.Is(err, atomicfile.ErrLocked) {
		lock.Unlock()
		return nil, err
	}
	return func() {
		partialLock.Unlock()
		lock.Unlock()
	}, nil
}

// saveCheckpoint saves the run's current state, if it has a Checkpoint.
func (r *trainingRun) saveCheckpoint() error {
	if r.store == nil {
		return nil
	}
	defer func() { r.lastSaveTime = time.Now() }()
	file, state, err := r.buildCheckpoint()
	if err != nil {
		return err
	}
	return r.store.Write(file, state)
}

// commitCheckpoint marks the run as complete, and makes its checkpoint the file at Checkpoint.
func (r *trainingRun) commitCheckpoint() error {
	if r.store == nil || !r.store.NeedsCommit() {
		return nil
	}
	if err := r.checkLossRatio(); err != nil {
		return err
	}
	file, state, err := r.buildCheckpoint()
	if err != nil {
		return err
	}
	return r.store.Commit(file, state)
}

func (r *trainingRun) buildCheckpoint() (*modelfile.File, checkpoint.State, error) {
	if !r.model.storage.IsFinite() {
		return nil, checkpoint.State{}, wrapStepError(r.getStepCount(), errDiverged)
	}
	s := r.stepper
	optimizerState, modelStorage, stateVectors := s.optimizer.State(), r.model.storage, map[string]optim.Vector{}
	// The check before training has only an estimate of the state's size, which is now copied once.
	remainingElements := saveCopyCount*(modelStorage.Len()+r.bestStorage.Len()) + (saveCopyCount-1)*countStateElements(optimizerState)
	if err := r.model.checkAllocation("saving a checkpoint", remainingElements); err != nil {
		return nil, checkpoint.State{}, err
	}
	if r.bestStorage.Len() > 0 {
		modelStorage, stateVectors[checkpoint.LatestWeightsName] = r.bestStorage, r.model.storage
	}
	for name, v := range optimizerState.Vectors {
		stateVectors[checkpoint.OptimizerPrefix+name] = v
	}
	file, err := r.model.buildFile(modelStorage)
	if err != nil {
		return nil, checkpoint.State{}, err
	}
	for name, v := range stateVectors {
		file.Tensors[name] = encodeTensor(wrapVector(v, []int{v.Len()}))
	}
	return file, checkpoint.State{
		Identity: r.identity, Position: r.position, History: r.history, IsUnfinished: !r.isFinished(), InitialLoss: r.initialLoss,
		StepCount: optimizerState.Steps, OptimizerScalars: optimizerState.Scalars,
		PlateauScale: s.plateauScale, RateFactor: s.computeRateFactor(optimizerState.Steps, s.plateauScale),
	}, nil
}
