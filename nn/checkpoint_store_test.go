package nn_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// A checkpointFixture trains into "model" in a temporary working directory.
type checkpointFixture struct {
	*testing.T
	nn.Trainer
	data *datasets.Set
}

func newCheckpointFixture(t *testing.T) *checkpointFixture {
	t.Chdir(t.TempDir())
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 8, Epochs: 3, Test: newNoiseSet(2, 9), Checkpoint: "model"}
	return &checkpointFixture{t, trainer, newNoiseSet(1, 21)}
}

func (f *checkpointFixture) newModel() *nn.Model {
	return newModel(nn.Config{}, f.data.Shape(), "dense(2)")
}

func (f *checkpointFixture) fitModel() error {
	_, err := f.Fit(f.Context(), f.newModel(), f.data)
	return err
}

// fitAndReadModel returns the contents of the checkpoint of a complete run.
func (f *checkpointFixture) fitAndReadModel() []byte {
	f.Helper()
	if err := f.fitModel(); err != nil {
		f.Fatal(err)
	}
	return must(os.ReadFile(f.Checkpoint))
}

// interruptRun cancels a run in the first step of the given epoch.
func (f *checkpointFixture) interruptRun(epoch int) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	trainer := f.Trainer
	trainer.OnStep = func(p nn.Progress) {
		if p.Epoch == epoch {
			cancel()
		}
	}
	if _, err := trainer.Fit(ctx, f.newModel(), f.data); !errors.Is(err, context.Canceled) {
		f.Fatalf("got error %v, expected context.Canceled", err)
	}
}

func (f *checkpointFixture) expectContents(path string, expected []byte) {
	f.Helper()
	if !bytes.Equal(must(os.ReadFile(path)), expected) {
		f.Errorf("%s does not have the expected contents", path)
	}
}

func (f *checkpointFixture) expectFiles(expected ...string) {
	f.Helper()
	if names := must(fs.Glob(os.DirFS("."), "*")); !slices.Equal(names, expected) {
		f.Errorf("the directory contains %q, expected %q", names, expected)
	}
}

func (f *checkpointFixture) writeFile(path string, contents []byte) {
	f.Helper()
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		f.Fatal(err)
	}
}

func TestEarlierModelIsReplacedOnlyOnCompletion(t *testing.T) {
	for name, configure := range map[string]func(*checkpointFixture){
		"new run":   func(f *checkpointFixture) { f.Seed = 1 },
		"extension": func(f *checkpointFixture) { f.Resume = true },
	} {
		t.Run(name, func(t *testing.T) {
			f := newCheckpointFixture(t)
			earlier := f.fitAndReadModel()
			configure(f)
			f.Epochs = 6
			f.interruptRun(4)
			f.Resume = true
			f.interruptRun(5)
			f.Epochs = 3
			expectError(t, f.fitModel(), "it has reached epoch 5, but epochs is now 3")
			f.expectContents("model", earlier)
			f.expectFiles("model", "model.partial")

			f.Epochs = 6
			resumed := f.fitAndReadModel()
			f.Checkpoint = "uninterrupted"
			f.expectContents("model", f.fitAndReadModel())
			f.expectContents("uninterrupted", resumed)
			f.expectFiles("model", "uninterrupted")
		})
	}
}

func TestUnfinishedRunOnNewPathIsSavedInPlace(t *testing.T) {
	f := newCheckpointFixture(t)
	f.Resume = true
	for epoch := 2; epoch <= 3; epoch++ {
		f.interruptRun(epoch)
		f.expectFiles("model")
		if history := must(nn.LoadHistory("model")); len(history) != epoch-1 {
			t.Errorf("the checkpoint has %d epochs, expected %d", len(history), epoch-1)
		}
	}
}

func TestBreakCompletesRunUnlessCanceled(t *testing.T) {
	f := newCheckpointFixture(t)
	f.Epochs = 1
	expected := f.fitAndReadModel()
	f.writeFile("model", []byte("earlier"))
	f.Epochs = 3
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for epoch, err := range f.Trainer.Run(ctx, f.newModel(), f.data) {
		must(epoch, err)
		cancel()
		break
	}
	f.expectContents("model", []byte("earlier"))
	for epoch, err := range f.Trainer.Run(t.Context(), f.newModel(), f.data) {
		must(epoch, err)
		break
	}
	f.expectContents("model", expected)
	f.expectFiles("model")
}

func TestStalePartialCheckpointIsKept(t *testing.T) {
	f := newCheckpointFixture(t)
	newer := f.fitAndReadModel()
	f.writeFile("model", []byte("older"))
	f.interruptRun(2)
	stale := must(os.ReadFile("model.partial"))
	f.writeFile("model", newer)

	f.Resume = true
	f.fitAndReadModel()
	f.Epochs = 4
	expectError(t, f.fitModel(), "model.partial holds an unfinished run that is older than model")
	f.expectContents("model", newer)
	f.expectContents("model.partial", stale)
	f.Force = true
	f.fitAndReadModel()
	f.expectFiles("model")
}

func TestUnrelatedFileAtPartialPathIsKept(t *testing.T) {
	f := newCheckpointFixture(t)
	f.Checkpoint = "model.partial"
	unrelated := f.fitAndReadModel()
	f.Checkpoint, f.Seed, f.Force = "model", 1, true
	f.fitAndReadModel()
	expectError(t, f.fitModel(), "model.partial, which exists and is not a valid partial checkpoint")
	f.expectContents("model.partial", unrelated)
}

func TestForcedResumeReplacesOnlyFinishedRuns(t *testing.T) {
	f := newCheckpointFixture(t)
	f.Resume, f.Force = true, true
	f.interruptRun(2)
	f.Seed = 1
	expectError(t, f.fitModel(), "the seed was 0, but is now 1")
	f.Seed = 0
	earlier := f.fitAndReadModel()
	f.Seed = 1
	f.interruptRun(2)
	f.Seed = 2
	expectError(t, f.fitModel(), "model.partial: the seed was 1, but is now 2")
	f.expectContents("model", earlier)
}

func TestSecondRunOnCheckpointFails(t *testing.T) {
	f := newCheckpointFixture(t)
	for epoch, err := range f.Trainer.Run(t.Context(), f.newModel(), f.data) {
		must(epoch, err)
		expectError(t, f.fitModel(), "model is in use by another run")
	}
	f.expectFiles("model")
}

func TestHistorySpansResumedRuns(t *testing.T) {
	f := newCheckpointFixture(t)
	f.Resume = true
	var expected []nn.Epoch
	for f.Epochs = 2; f.Epochs <= 3; f.Epochs++ {
		for epoch, err := range f.Trainer.Run(t.Context(), f.newModel(), f.data) {
			expected = append(expected, must(epoch, err))
		}
	}
	history := must(nn.LoadHistory("model"))
	for i := range expected {
		expected[i].TrainTime = 0
	}
	if len(history) != 3 || !reflect.DeepEqual(history, expected) {
		t.Errorf("got history %+v, expected %+v", history, expected)
	}
}

func TestResumeUsesStoredPreparation(t *testing.T) {
	f := newCheckpointFixture(t)
	readTable := func(category, class string) *datasets.Data {
		text := []byte("x,group,target\n")
		for i := range 40 {
			text = fmt.Appendf(text, "%v,%s,%s\n", math.Sin(float64(i)), []string{category, "z"}[i%2], []string{class, "yes"}[i/2%2])
		}
		f.writeFile("table.csv", text)
		return must(must(datasets.Read("table.csv", datasets.Options{Target: "target"})).Prepare(datasets.Split{Holdout: 0.2}))
	}
	// The first run has other scales and spellings, as if an earlier release had read the table.
	data := readTable("a", "no")
	earlier := preprocess.Preprocessor(*data.Train.Preparation())
	earlier.Columns = slices.Clone(earlier.Columns)
	earlier.Columns[0].Scales = []preprocess.Scale{{Mean: 1, StdDev: 5}}
	f.data, f.Test = (*datasets.Set)(must((*dataset.Set)(data.Train).Rescale(&earlier))), data.Test
	expected := f.fitAndReadModel()

	f.Checkpoint, f.Resume = "resumed", true
	f.interruptRun(2)
	data = readTable("A", "No")
	f.data, f.Test = data.Train, data.Test
	f.fitAndReadModel()
	f.expectContents("resumed", expected)
}

func TestRunOnPartialPathOfActiveRunFails(t *testing.T) {
	f := newCheckpointFixture(t)
	for _, paths := range [][2]string{{"model", "model.partial"}, {"other.partial", "other"}} {
		first := f.Trainer
		first.Checkpoint, f.Checkpoint = paths[0], paths[1]
		for epoch, err := range first.Run(t.Context(), f.newModel(), f.data) {
			must(epoch, err)
			expectError(t, f.fitModel(), ".partial is in use by another run")
		}
	}
	f.expectFiles("model", "other.partial")
}

func TestExplodedRunDoesNotReplaceModel(t *testing.T) {
	f := newCheckpointFixture(t)
	earlier := f.fitAndReadModel()
	f.Method = optim.NewSGD(3)
	model := f.newModel()
	_, err := f.Fit(t.Context(), model, f.data)
	expectError(t, err, "training diverged: the final loss is")
	f.Resume = true
	expectError(t, f.fitModel(), "training diverged: the final loss is")
	_, err = f.Fit(t.Context(), model, f.data) // It starts from the exploded weights.
	expectError(t, err, "training diverged: the final loss is")
	f.expectContents("model", earlier)
	f.expectFiles("model", "model.partial")
}

func TestMeasuringInitialLossDoesNotChangeTraining(t *testing.T) {
	f := newCheckpointFixture(t)
	for _, spec := range []string{"adam", "newton", "lbfgs"} {
		trainer := newStatefulTrainer(must(optim.Parse(spec)), spec)
		trainer.Resume = false
		train := func() []byte {
			must(trainer.Fit(t.Context(), newModel(nn.Config{}, f.data.Shape(), statefulSpec), f.data))
			return must(os.ReadFile(spec))
		}
		if onNewPath := train(); !bytes.Equal(train(), onNewPath) {
			t.Errorf("%s: a run that replaces a model saves another file than one that does not", spec)
		}
	}
}
