package preprocess_test

import (
	"bytes"
	"os/exec"
	"testing"
)

// A program that only predicts must be able to read and preprocess data without linking Gorgonia.
func TestPreprocessingAndFormatsDoNotImportGorgonia(t *testing.T) {
	dependencies, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../format/...", "../modelfile", "../metrics").Output()
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(dependencies, []byte("gorgonia.org/")) {
		t.Errorf("expected no Gorgonia package, got:\n%s", dependencies)
	}
}
