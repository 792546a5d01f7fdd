package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func (w workload) runsAsProcess() bool { return w.Task == "process" || w.Task == "memory" }

// measureProcess returns the wall time of a command in microseconds or, for the
// memory task, its peak resident set size in megabytes.
// GNU time starts it, since a child of this process would inherit its peak size.
func measureProcess(w workload, command ...string) (float64, error) {
	reportPath := filepath.Join(w.tempDirectory, "peak")
	process := exec.Command("time", append([]string{"-f", "%M", "-o", reportPath}, command...)...)
	start := time.Now()
	if output, err := process.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, output)
	}
	if w.Task == "process" {
		return toMicroseconds(time.Since(start)), nil
	}
	var kibibytes float64
	text, err := os.ReadFile(reportPath)
	if err == nil {
		_, err = fmt.Sscan(string(text), &kibibytes)
	}
	return kibibytes * 1024 / 1e6, err
}

func measureTrainCommand(w workload) (float64, error) {
	program, model := filepath.Join(w.tempDirectory, "train"), filepath.Join(w.tempDirectory, "model.safetensors")
	build := exec.Command("go", "build", "-o", program, "./cmd/train")
	build.Dir = "../.."
	if output, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, output)
	}
	defer os.Remove(model)
	return measureProcess(w, program, "fit", "--data", w.Data, "--model", w.Layers, "--optimizer", "adam", "--batch", "64", "--epochs", "5", "--out", model)
}
