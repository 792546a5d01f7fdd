package benchmarks_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/nn"
)

func TestVersion1StudyOpens(t *testing.T) {
	s := newTestStudy("eve")
	s.Seeds, s.Trials, s.Problem.Epochs, s.Problem.Batch = 1, 1, 1, 100
	expected := listTrialsWithoutTimes(must(s.Run(t.Context())))
	s.Dir = t.TempDir()
	if err := os.CopyFS(s.Dir, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	s.Shard = benchmarks.Shard{Index: 2, Count: 2} // This shard owns no trials, so both are read from the directory.
	got := listTrialsWithoutTimes(must(s.Run(t.Context())))
	if len(got) != 2 || math.Abs(got[1].Curve[1].Loss-expected[1].Curve[1].Loss) > 1e-12 {
		t.Errorf("got %+v, expected %+v", got, expected)
	}

	s.Problem.Epochs = 2
	expectStudyError(t, s, `different study (epochs: "1" is stored, but "2" is requested)`)
}

// Version 1 wrote testdata/version1-shared, and described the shared layers as "custom".
func TestVersion1StudyWithSharedLayersResumes(t *testing.T) {
	directory := t.TempDir()
	if err := os.CopyFS(directory, os.DirFS("testdata/version1-shared")); err != nil {
		t.Fatal(err)
	}
	newSharedStudy := func(activation nn.Layer) benchmarks.Study {
		s := newTestStudy("sgd(0.3)")
		s.Dir, s.Seeds, s.Problem.Epochs, s.Problem.Batch = directory, 2, 1, 100
		s.Problem.NewModel = func(seed uint64) (*nn.Model, error) {
			return nn.Config{Seed: seed, Dtype: tensor.Float64}.New([]int{2},
				nn.Shared("hidden", nn.Dense(2)), nn.Shared("activation", activation), nn.Shared("hidden", nn.Dense(2)))
		}
		return s
	}
	expectStudyError(t, newSharedStudy(nn.ReLU()), "different study (a replay of")

	// The first run adds the missing second seed, and the second run reads it.
	for range 2 {
		results, err := newSharedStudy(nn.Tanh()).Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if runCount := len(results.Methods[0].Runs); runCount != 2 {
			t.Fatalf("got %d runs, expected 2", runCount)
		}
	}
	if _, err := os.Stat(filepath.Join(directory, "trials", "run-1-2.json")); err != nil {
		t.Error(err)
	}
}
