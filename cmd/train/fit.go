package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/nn"
)

type fitCommand struct {
	dataFlags `embed:"" group:"Data"`

	modelFlags    `embed:"" group:"Model"`
	trainingFlags `embed:"" group:"Training"`

	Out    string `group:"Output" placeholder:"FILE" help:"The model file, which is also the checkpoint. The default is a generated name."`
	Resume bool   `group:"Output" help:"Continue the run in --out, if there is one. Repeat its other flags."`
	Force  bool   `group:"Output" help:"Replace --out and --curves, if they exist, when the run completes."`
	Curves string `group:"Output" placeholder:"FILE.png" help:"Draw the learning curves."`
	JSON   bool   `group:"Output" name:"json" help:"Print one JSON object for each epoch."`
}

func (*fitCommand) Help() string {
	return `Examples:

    train fit --data penguins.csv --target species --out penguins.safetensors
    train fit --data mnist --model lenet --epochs 3 --out digits.safetensors
    train fit --optimizer 'eve(lr=0.002,beta1=0.8)' --schedule cosine
    train fit --model 'flatten dense(64) tanh dropout(0.2) dense(10)' --json
    train fit --epochs 100 --patience 5 --keep-best`
}

func (f *fitCommand) Run(ctx context.Context, c *console) error {
	trainer, err := f.buildTrainer(c)
	if err != nil {
		return err
	}
	if f.Resume && f.Out == "" {
		return errors.New("--resume needs --out, the checkpoint to continue")
	}
	trainer.Checkpoint, trainer.Resume, trainer.Force = cmp.Or(f.Out, generateUniqueName("model", ".safetensors")), f.Resume, f.Force
	var locks outputLocks
	defer locks.unlockAll()
	if err := f.reserveOutputs(ctx, c, trainer, &locks); err != nil {
		return err
	}
	ctx = atomicfile.NewContext(ctx, locks.checkpoint)
	f.robustScaling = f.Model == "" && f.Init == "" && !f.resumesWithoutRobustScaling()
	if err := f.applyModelDefaults(&f.modelFlags); err != nil {
		return err
	}
	// The model would keep the loss of --init anyway, but reading the data already needs its ignore_index.
	if trainer.Loss == nil && getIgnoreIndex(f.initLoss) != nil {
		trainer.Loss = f.initLoss
	}
	f.ignoreIndex = getIgnoreIndex(trainer.Loss)
	data, err := f.loadData(ctx, c, f.Seed, f.chooseValidationFraction)
	if err != nil {
		return err
	}
	f.applyDataDefaults(&trainer, data)
	if err := f.checkMemory(trainer, data); err != nil {
		return err
	}
	model, err := f.newModel(data, f.Seed)
	if err != nil {
		return err
	}
	if err := f.applyClassWeights(&trainer, model, data.Train); err != nil {
		return fmt.Errorf("--class-weights: %w", err)
	}
	return f.fitModel(ctx, c, trainer, model, data)
}

// resumesWithoutRobustScaling reports whether the run continues one that did not use
// robust scaling, as none in format version 1 did. That option can change the training rows.
func (f *fitCommand) resumesWithoutRobustScaling() bool {
	if !f.Resume || f.Force {
		return false
	}
	model, err := nn.LoadFile(f.Out) // The trainer reports any error.
	return err == nil && !model.Preparation().RobustScaling
}

func (f *fitCommand) fitModel(ctx context.Context, c *console, trainer nn.Trainer, model *nn.Model, data *loadedData) error {
	out, train := trainer.Checkpoint, data.Train
	report := &fitReport{console: c, printsJSON: f.JSON, isClassification: train.Classes() != nil}
	report.preamble = fmt.Sprintf("%s\nTraining %v (%d weights) in batches of %d with %v",
		data.describeSplit(), model, model.Weights().Len(), min(trainer.Batch, train.Len()), trainer.Method.Describe())
	trainer.OnStep = report.reportStep
	ctx, stop := notifyOnInterrupt(ctx)
	defer stop()
	originalInfo, _ := os.Stat(out) // It is nil for a new file.
	epochs, err := runTrainer(ctx, trainer, model, train, report, f.Curves != "")
	hasStepped := report.preamble == ""
	switch {
	case errors.Is(err, context.Canceled) && !hasStepped:
		return interruptError("interrupted before the first step; to start again, run the same command")
	case errors.Is(err, context.Canceled):
		return interruptError(fmt.Sprintf("interrupted%s; to continue, run the same command with --resume --out %s", describeSavedFiles(trainer, originalInfo), out))
	case err != nil && hasStepped:
		return fmt.Errorf("%w%s", err, describeSavedFiles(trainer, originalInfo))
	case err != nil:
		return err
	}
	isAlreadyFinished := len(epochs) == 0
	if f.Resume && (f.Curves != "" || trainer.KeepBest) {
		epochs, err = prependHistory(out, epochs)
		if err != nil {
			return err
		}
	}
	if isAlreadyFinished {
		c.printNote("The run in %s has already finished.", out)
	} else {
		if trainer.KeepBest {
			report.reportBestEpoch(epochs[len(epochs)-1].Best, epochs)
		}
		report.reportSavedPath(out)
	}
	if f.Curves == "" {
		return nil
	}
	return writeCurvesFile(f.Curves, filepath.Base(f.Data), epochs)
}

// runTrainer reports each epoch. It returns all of them if keepAll is set, and
// otherwise the best and the last.
func runTrainer(ctx context.Context, trainer nn.Trainer, model *nn.Model, data *datasets.Set, report *fitReport, keepAll bool) (epochs []nn.Epoch, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for epoch, err := range trainer.Run(ctx, model, data) {
		report.clearBar()
		if err != nil {
			return nil, err
		}
		report.reportEpoch(epoch)
		if report.err != nil {
			cancel() // Otherwise leaving the loop would complete the run.
			return nil, report.err
		}
		if !keepAll {
			epochs = slices.DeleteFunc(epochs, func(e nn.Epoch) bool { return e.Number != epoch.Best })
		}
		epochs = append(epochs, epoch)
	}
	return epochs, nil
}

// prependHistory adds the checkpoint's epochs that precede the given ones.
func prependHistory(checkpointPath string, epochs []nn.Epoch) ([]nn.Epoch, error) {
	history, err := nn.LoadHistory(checkpointPath)
	if err != nil {
		return nil, err
	}
	history = slices.DeleteFunc(history, func(e nn.Epoch) bool { return len(epochs) > 0 && e.Number >= epochs[0].Number })
	return append(history, epochs...), nil
}
