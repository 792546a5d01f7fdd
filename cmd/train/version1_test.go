package main

import (
	"os"
	"testing"
)

// Robust scaling would drop two rows of this table, and so change its fingerprint.
func TestVersion1CheckpointResumesWithoutRobustScaling(t *testing.T) {
	directory := t.TempDir()
	if err := os.CopyFS(directory, os.DirFS("testdata/released/version1-outliers")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(directory)
	for _, outputPath := range []string{"outliers.safetensors", "new.safetensors"} {
		for _, epochCount := range []string{"2", "3"} {
			runReleasedCommand(t, "fit --data outliers.csv --resume --out "+outputPath+" --epochs "+epochCount)
		}
	}
}

func TestAllKeepsItsMeaningInAVersion1Study(t *testing.T) {
	command := compareCommand{Optimizer: []string{"all"}}
	if count, currentCount := len(command.listMethodSpecs(1)), len(command.listMethodSpecs(0)); count != 26 || currentCount <= count {
		t.Errorf("got %d methods for version 1 and %d for a new study, expected 26 and more", count, currentCount)
	}
}
