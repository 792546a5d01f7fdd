package benchmarks_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// setFinalMetrics overwrites the last point of a stored trial.
func setFinalMetrics(t *testing.T, path string, loss, accuracy float64) {
	t.Helper()
	var record map[string]any
	if err := json.Unmarshal(must(os.ReadFile(path)), &record); err != nil {
		t.Fatal(err)
	}
	curve := record["curve"].([]any)
	point := curve[len(curve)-1].(map[string]any)
	point["loss"], point["accuracy"] = loss, accuracy
	if err := os.WriteFile(path, must(json.Marshal(record)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestExplodedVersion1TrialsCountAsDiverged(t *testing.T) {
	s := newTestStudy("adam")
	s.Seeds, s.Trials, s.Dir = 2, 3, t.TempDir()
	originalRate := must(s.Run(t.Context())).Methods[0].Runs[0].LearningRate
	if originalRate != 0.1 {
		t.Fatalf("got the tuned rate %v, expected that of the third trial, 0.1", originalRate)
	}
	convertToVersion1(t, s.Dir)
	getPath := func(name string) string { return filepath.Join(s.Dir, "trials", name+".json") }
	removeTrial := func(name string) {
		if err := os.Remove(getPath(name)); err != nil {
			t.Fatal(err)
		}
	}
	// The untrained loss is about ln 2, so the threshold is about 70.
	setFinalMetrics(t, getPath("run-1-1"), 6e37, 1)
	setFinalMetrics(t, getPath("run-1-2"), 50, 1)
	setFinalMetrics(t, getPath("tune-1-3"), 100, 1)
	ranking, _ := must(s.Run(t.Context())).Ranking()
	if got := ranking[0]; got.DivergedCount != 1 || got.Loss.Mean != 50 || got.TuningTrials[2].DivergenceReason == "" {
		t.Errorf("got %d diverged runs, mean loss %v and tuning divergence %q, expected 1, 50 and a reason", got.DivergedCount, got.Loss.Mean, got.TuningTrials[2].DivergenceReason)
	}

	removeTrial("run-1-2")
	if rate := must(s.Run(t.Context())).Methods[0].Runs[1].LearningRate; rate != originalRate {
		t.Errorf("got rate %v for a missing seed, expected that of the stored seed, %v", rate, originalRate)
	}
	removeTrial("run-1-1")
	removeTrial("run-1-2")
	if rate := must(s.Run(t.Context())).Methods[0].Runs[0].LearningRate; rate == originalRate {
		t.Errorf("tuning chose rate %v, whose trial exploded", rate)
	}
}
