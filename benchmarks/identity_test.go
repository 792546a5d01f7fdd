package benchmarks_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// boostedSGD multiplies its step by boost after step 30.
type boostedSGD struct{ boost float64 }

func (boostedSGD) Describe() optim.Description { return optim.Description{Name: "boosted"} }

func (m boostedSGD) Step(s *optim.Step) error {
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	rate := 0.1
	if s.T > 30 {
		rate *= m.boost
	}
	s.W.AddScaled(-rate, s.Grad)
	return nil
}

func setModel(s *benchmarks.Study, config nn.Config, hidden nn.LayerFunc) {
	s.Problem.NewModel = func(seed uint64) (*nn.Model, error) {
		seeded := config
		seeded.Seed = seed
		return seeded.New([]int{2}, nn.Dense(8), hidden, nn.Dense(2))
	}
}

func applyTanh(_ *nn.Scope, x graph.Node) graph.Node { return x.Tanh() }

// studyVariants each configure a study so that changing k from 1 to 2 changes
// its behavior but not its description.
var studyVariants = []struct {
	name, expectedProbe string
	// skipReplay marks a change that does not affect the stored curves.
	skipReplay bool
	configure  func(s *benchmarks.Study, k float64)
}{
	{name: "schedule at one late step", expectedProbe: "schedule", configure: func(s *benchmarks.Study, k float64) {
		s.Problem.Schedule = optim.ScheduleFunc(func(c optim.Progress) float64 {
			if c.Step == 33 {
				return k
			}
			return 1
		})
	}},
	{name: "loss", expectedProbe: "loss", configure: func(s *benchmarks.Study, k float64) {
		s.Problem.Loss = nn.LossFunc(nn.CrossEntropy{Smoothing: 0.1 * k}.Mean)
	}},
	{name: "layer", expectedProbe: "model", configure: func(s *benchmarks.Study, k float64) {
		setModel(s, nn.Config{}, func(_ *nn.Scope, x graph.Node) graph.Node { return x.LeakyReLU(0.1 * k) })
	}},
	{name: "threshold beyond the initial activations", expectedProbe: "model", skipReplay: true, configure: func(s *benchmarks.Study, k float64) {
		setModel(s, nn.Config{}, func(_ *nn.Scope, x graph.Node) graph.Node { return x.ReLU().Minimum(x.Graph().Scalar(6 * k)) })
	}},
	{name: "gradient only", expectedProbe: "model", configure: func(s *benchmarks.Study, k float64) {
		setModel(s, nn.Config{}, func(_ *nn.Scope, x graph.Node) graph.Node {
			return x.Scale(k).Add(x.StopGradient().Scale(1 - k)).Tanh()
		})
	}},
	{name: "dropout in a layer", expectedProbe: "model", configure: func(s *benchmarks.Study, k float64) {
		setModel(s, nn.Config{}, func(scope *nn.Scope, x graph.Node) graph.Node {
			return scope.Apply("dropout", nn.Dropout(math.Round(k)/10), x.Tanh())
		})
	}},
	{name: "initializer with the same norm", expectedProbe: "initial weights", configure: func(s *benchmarks.Study, k float64) {
		setModel(s, nn.Config{BiasInit: nn.Constant(math.Copysign(0.5, k-1.5))}, applyTanh)
	}},
	{name: "standardization", expectedProbe: "model", configure: func(s *benchmarks.Study, k float64) {
		setModel(s, nn.Config{Standardize: &nn.Standardization{StdDev: k}}, applyTanh)
	}},
	{name: "method after a warm-up", expectedProbe: "method boosted", configure: func(s *benchmarks.Study, k float64) {
		s.Methods = append(s.Methods, benchmarks.Entry{Name: "boosted", New: func() optim.Method { return boostedSGD{k} }})
	}},
}

// convertToVersion1 rewrites a stored study in the format that had no probes.
func convertToVersion1(t *testing.T, directory string) {
	t.Helper()
	for _, path := range append(must(filepath.Glob(filepath.Join(directory, "trials", "*.json"))), filepath.Join(directory, "study.json")) {
		var record map[string]any
		if err := json.Unmarshal(must(os.ReadFile(path)), &record); err != nil {
			t.Fatal(err)
		}
		record["version"] = 1
		delete(record, "probes")
		if err := os.WriteFile(path, must(json.Marshal(record)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func expectStudyError(t *testing.T, s benchmarks.Study, expected string) {
	t.Helper()
	if _, err := s.Run(t.Context()); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got error %v, expected one containing %q", err, expected)
	}
}

func TestStudyIdentityCoversCustomCode(t *testing.T) {
	for _, variant := range studyVariants {
		t.Run(variant.name, func(t *testing.T) {
			directory := t.TempDir()
			newStudy := func(k float64) benchmarks.Study {
				s := newTestStudy("sgd(0.3)")
				s.Seeds, s.Dir = 1, directory
				setModel(&s, nn.Config{}, applyTanh)
				variant.configure(&s, k)
				return s
			}
			stored := must(newStudy(1).Run(t.Context()))
			expectResume := func() {
				t.Helper()
				// A relative change of 2e-7 simulates another processor's float32 rounding,
				// but schedules are computed in float64.
				k := 1 + 2e-7
				if variant.expectedProbe == "schedule" {
					k = 1 + 1e-15
				}
				resumed, err := newStudy(k).Run(t.Context())
				if err != nil || !reflect.DeepEqual(resumed.Methods, stored.Methods) {
					t.Errorf("got error %v or new trials, expected the stored trials with their timings", err)
				}
			}
			expectResume()
			expectStudyError(t, newStudy(2), "different study ("+variant.expectedProbe+":")

			convertToVersion1(t, directory)
			expectResume()
			if !variant.skipReplay {
				expectStudyError(t, newStudy(2), "different study (a replay of")
			}
		})
	}
}

func TestTrialCopiedFromAnotherStudyIsRejected(t *testing.T) {
	var studies [2]benchmarks.Study
	for i := range studies {
		studies[i] = newTestStudy("adam")
		studies[i].Dir, studies[i].Shard = t.TempDir(), benchmarks.Shard{Index: i + 1, Count: 2}
		studyVariants[0].configure(&studies[i], float64(i+1))
		must(studies[i].Run(t.Context()))
	}
	if err := os.CopyFS(filepath.Join(studies[0].Dir, "trials"), os.DirFS(filepath.Join(studies[1].Dir, "trials"))); err != nil {
		t.Fatal(err)
	}
	expectStudyError(t, studies[0], "run-1-2.json is not a trial of this study")
}

func TestStudyIdentityCoversInputScaling(t *testing.T) {
	table := "a,b,target\n"
	for i := range 100 {
		table += fmt.Sprintf("%d.5,%d.25,%s\n", i*i, i%7, []string{"even", "odd"}[i%2])
	}
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	source := must(datasets.Read(path, datasets.Options{}))
	data, other := must(source.Prepare(datasets.Split{Holdout: 0.2})), must(source.Prepare(datasets.Split{Holdout: 0.5}))
	s := newTestStudy("adam")
	s.Dir, s.Problem.Train, s.Problem.Test = t.TempDir(), data.Train, data.Test
	must(s.Run(t.Context()))
	if version := must(benchmarks.ReadFormatVersion(s.Dir)); version != 2 {
		t.Errorf("got format version %d, expected 2", version)
	}
	s.Problem.Train = (*datasets.Set)(must((*dataset.Set)(data.Train).Rescale((*dataset.Set)(other.Train).Preprocessor())))
	expectStudyError(t, s, "different study (input scaling:")
}
