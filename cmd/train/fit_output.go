package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/nn"
)

// outputLocks are the locks on fit's outputs. Either may be nil.
type outputLocks struct{ checkpoint, curves *atomicfile.Lock }

func (l *outputLocks) unlockAll() {
	l.checkpoint.Unlock()
	l.curves.Unlock()
}

// reserveOutputs locks the outputs, and checks that writing them replaces no file
// without --force. The caller must release locks, even after an error.
func (f *fitCommand) reserveOutputs(ctx context.Context, c *console, trainer nn.Trainer, locks *outputLocks) (err error) {
	if f.Curves != "" && !strings.EqualFold(filepath.Ext(f.Curves), ".png") {
		return fmt.Errorf("--curves must end in .png, got %s", f.Curves)
	}
	out := trainer.Checkpoint
	locks.checkpoint, err = lockOutput(out, true)
	if err != nil {
		return err
	}
	if f.Out == "" {
		// No later run reuses a generated name, so none would remove the lock
		// file if loading the data were interrupted. The trainer locks it again.
		locks.checkpoint.Unlock()
	}
	partialPath, err := trainer.PartialCheckpoint()
	if err != nil {
		return err
	}
	inputs, err := f.listInputs(ctx, c)
	if err != nil {
		return err
	}
	// --init may name --out: its weights are read first, and it is replaced only by a complete run.
	allInputs := slices.Concat(inputs, []inputPath{{"--init", f.Init}})
	canReplace := f.Force || f.Resume
	if err := cmp.Or(checkNotInput(out, inputs, isModelFile), checkNotInput(partialPath, allInputs, isModelFile), checkReplace(out, canReplace)); err != nil {
		return err
	}
	if !canReplace && isModelFile(partialPath) {
		return fmt.Errorf("%s holds an unfinished run; give --resume to continue it, or --force to replace it", partialPath)
	}
	if f.Curves == "" {
		return nil
	}
	if locks.checkpoint.Covers(f.Curves) || isSameFile(f.Curves, out) || isSameFile(f.Curves, partialPath) {
		return errors.New("--curves and --out must be different files")
	}
	locks.curves, err = lockOutput(f.Curves, true)
	if err != nil {
		return err
	}
	return cmp.Or(checkNotInput(f.Curves, allInputs, isCurvesFile), checkReplace(f.Curves, f.Force || f.Resume && isCurvesFileOf(f.Curves, out)))
}

// listInputs returns the paths that the data is read from.
func (f *fitCommand) listInputs(ctx context.Context, c *console) (inputs []inputPath, err error) {
	for _, input := range []inputPath{{"--data", f.Data}, {"--test", f.Test}} {
		if input.path == "" || input.path == sampleName {
			continue
		}
		path, err := resolveSourcePath(ctx, c, input.path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, inputPath{input.flag, path})
	}
	if strings.EqualFold(filepath.Ext(f.Target), ".npy") {
		inputs = append(inputs, inputPath{"--target", f.Target})
	}
	return inputs, nil
}

// describeSavedFiles returns a suffix for the error of an unfinished run. originalInfo
// describes --out before the run, and is nil if it did not exist.
func describeSavedFiles(trainer nn.Trainer, originalInfo fs.FileInfo) string {
	current, err := os.Stat(trainer.Checkpoint)
	if err != nil || originalInfo == nil || !os.SameFile(originalInfo, current) || !originalInfo.ModTime().Equal(current.ModTime()) {
		return ""
	}
	if partialPath, err := trainer.PartialCheckpoint(); err == nil && isModelFile(partialPath) {
		return fmt.Sprintf("; %s is unchanged, and the last checkpoint is %s", trainer.Checkpoint, partialPath)
	}
	return fmt.Sprintf("; %s is unchanged", trainer.Checkpoint)
}
