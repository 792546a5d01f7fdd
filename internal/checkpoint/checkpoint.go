// Package checkpoint defines the training state that a checkpoint adds to a model
// file, and decides which file each checkpoint of a run is written to.
package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/descent/descent/internal/identity"
	"github.com/descent/descent/internal/modelfile"
)

// The names of a checkpoint's additional tensors.
const (
	// OptimizerPrefix starts the name of each state vector of the optimizer.
	OptimizerPrefix = modelfile.StatePrefix + "optimizer."
	// LatestWeightsName holds the current weights while the model's tensors are the best epoch's.
	LatestWeightsName = modelfile.StatePrefix + "latest"
)

// A Position is the progress of a run, apart from its optimizer's state.
type Position struct {
	CompletedEpochs int `json:"epochs_completed"`
	// These three describe the epoch in progress.
	CompletedExamples int     `json:"examples_done"`
	LossSum           float64 `json:"loss_sum"`
	TrainSeconds      float64 `json:"seconds"`

	LastTrainLoss float64 `json:"last_train_loss"`
	HasConverged  bool    `json:"settled"`
	BestEpoch     int     `json:"best_epoch"`
	BestLoss      float64 `json:"best_loss"`
}

// A State is the "training" field of a model file's header.
type State struct {
	// Identity lists the settings that a resumed run must share with this one.
	Identity []identity.Field `json:"identity"`
	Position
	StepCount        int                `json:"steps"`
	OptimizerScalars map[string]float64 `json:"scalars"`
	// PlateauScale is the product of the plateau schedule's factors so far.
	PlateauScale float64 `json:"cuts"`
	// RateFactor is that of the next step. It detects a schedule that depends on the epoch count.
	RateFactor float64 `json:"rate_factor"`

	// IsUnfinished lets a resumed run overwrite this file. Any other file is
	// protected as a finished model.
	IsUnfinished bool `json:"unfinished,omitempty"`
	// ReplacedDigest marks a partial checkpoint. It is the SHA-256 of the file that the run will replace.
	ReplacedDigest string `json:"replaces,omitempty"`
	// InitialLoss, in a partial checkpoint, is the loss that the final one is compared with.
	InitialLoss float64 `json:"initial_loss,omitempty"`
	History     History `json:"history,omitempty"`
}

// A Checkpoint is a model file that has training state.
type Checkpoint struct {
	Path  string
	File  *modelfile.File
	State State
}

// ReadFile reads the checkpoint at path.
func ReadFile(path string) (*Checkpoint, error) {
	stream, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	file, err := modelfile.Read(stream)
	if err != nil {
		return nil, err
	}
	var state *State
	if file.Header != nil && file.Header.Training != nil {
		if err := json.Unmarshal(file.Header.Training, &state); err != nil {
			return nil, fmt.Errorf("the training state is corrupt: %w", err)
		}
	}
	if state == nil {
		return nil, errors.New("it holds a model but no training state; start a new run from its weights")
	}
	return &Checkpoint{Path: path, File: file, State: *state}, nil
}

// encodeCheckpoint adds state to the header of file, and returns the bytes of the result.
func encodeCheckpoint(file *modelfile.File, state State) (data []byte, err error) {
	file.Header.Training, err = json.Marshal(state)
	if err != nil {
		return nil, err
	}
	return file.Encode()
}
