// Package benchmarks compares optimizers under one protocol.
//
// For a given seed, every method gets the same initial weights and data order.
// With tuning, each method tries the same number of learning rates, and the rate
// with the best validation result is then evaluated on new seeds. Trials run in
// parallel, one per processor, and their losses and accuracies do not depend on
// the scheduling.
package benchmarks

import (
	"context"
	"errors"
	"fmt"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// A Problem is the data, model and training budget that every method is given.
type Problem struct {
	Name        string
	Train, Test *datasets.Set
	// NewModel returns a model whose weights depend only on the seed.
	NewModel func(seed uint64) (*nn.Model, error)
	// Batch is the batch size, unless a method requires a larger one.
	Batch, Epochs int
	// Loss, L2 and Schedule are optional, as in [nn.Trainer].
	Loss     nn.Loss
	L2       float64
	Schedule optim.Schedule
}

// An Entry is a method in a study.
type Entry struct {
	// Name is the method's label in reports.
	Name string
	// New returns the method with its untuned settings.
	New func() optim.Method
}

// Entries returns an entry for each spec of [optim.Parse], named by that spec.
func Entries(specs ...string) ([]Entry, error) {
	var entries []Entry
	for _, spec := range specs {
		if _, err := optim.Parse(spec); err != nil {
			return nil, err
		}
		entries = append(entries, Entry{spec, func() optim.Method {
			method, _ := optim.Parse(spec) // The spec was validated above.
			return method
		}})
	}
	return entries, nil
}

// A Study is a comparison of methods on a problem. Problem, Methods and Seeds are required.
type Study struct {
	Problem Problem
	Methods []Entry
	// Seeds is the number of final runs of each method.
	Seeds int
	// Trials is the number of learning rates that each method tries before its final
	// runs, evenly spaced in the logarithm over its tuning range. Zero disables tuning.
	Trials int

	// Dir, if set, is the directory in which each trial is stored as it finishes. Stored
	// trials are not run again. Run fails if Dir contains a different study, including
	// one whose custom schedule, loss, layers or methods compute other values.
	Dir string
	// Shard, if set, limits Run to one partition of the trials.
	Shard Shard
	// Workers is the maximum number of concurrent trials. Zero means GOMAXPROCS.
	Workers int
	// OnTrial, if set, is called after each trial. The calls are serialized.
	OnTrial func(done, total int)
}

// A Shard is one of Count partitions of a study's trials. Index is from 1 to Count.
//
// A method's final runs start only when all its tuning trials are in Study.Dir, so
// each shard of a tuned study must run again after every shard has finished.
type Shard struct{ Index, Count int }

func (s Shard) ownsJob(jobIndex int) bool { return s == Shard{} || jobIndex%s.Count == s.Index-1 }

// Upper limits of Study.Seeds and Study.Trials.
const (
	maxSeeds  = 1000
	maxTrials = 1000
)

// Run runs the trials that are not stored yet, and returns the results of all
// finished trials. A diverged trial is part of the results and is not an error.
func (s Study) Run(ctx context.Context) (*Results, error) {
	if err := s.validateSettings(); err != nil {
		return nil, err
	}
	r, err := newRunner(ctx, s)
	if err != nil {
		return nil, err
	}
	return r.runStudy(ctx)
}

func (s Study) validateSettings() error {
	problem := s.Problem
	switch {
	case problem.Train == nil || problem.Test == nil || problem.NewModel == nil:
		return errors.New("Problem.Train, Problem.Test and Problem.NewModel must not be nil")
	case problem.Batch < 1 || problem.Epochs < 1:
		return fmt.Errorf("batch and epochs must be at least 1, got %d and %d", problem.Batch, problem.Epochs)
	case len(s.Methods) == 0:
		return errors.New("expected at least 1 method to compare, got 0")
	case s.Seeds < 1 || s.Seeds > maxSeeds:
		return fmt.Errorf("seeds must be from 1 to %d, got %d", maxSeeds, s.Seeds)
	case s.Trials < 0 || s.Trials > maxTrials:
		return fmt.Errorf("trials must be from 0 to %d, got %d", maxTrials, s.Trials)
	case s.Shard != Shard{} && (s.Shard.Index < 1 || s.Shard.Index > s.Shard.Count):
		return fmt.Errorf("Shard.Index must be from 1 to Shard.Count (%d), got %d", s.Shard.Count, s.Shard.Index)
	case s.Shard != Shard{} && s.Dir == "":
		return errors.New("Study.Shard requires Study.Dir, the directory that the shards share")
	}
	seenNames := map[string]bool{}
	for _, entry := range s.Methods {
		if entry.New == nil {
			return fmt.Errorf("method %q has a nil Entry.New", entry.Name)
		}
		if seenNames[entry.Name] {
			return fmt.Errorf("method %q is given twice", entry.Name)
		}
		seenNames[entry.Name] = true
		if err := optim.Validate(entry.New()); err != nil {
			return err
		}
	}
	return nil
}
