package nn_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newTokenSet returns sequences of uniformly distributed tokens below tokenCount, with one real target each.
func newTokenSet(seed uint64, exampleCount, length, tokenCount int) *datasets.Set {
	rng, tokens := rand.New(rand.NewPCG(seed, 0)), make([]float64, exampleCount*length)
	for i := range tokens {
		tokens[i] = float64(rng.IntN(tokenCount))
	}
	return must(datasets.FromTensors(dense.Wrap(tokens, []int{exampleCount, length}), newRandomTensor(seed, exampleCount, 1)))
}

func TestSparseStepsMatchPyTorch(t *testing.T) {
	fixture := must(modelfile.ReadArchive(bytes.NewReader(must(os.ReadFile("testdata/sparse/trajectories.safetensors")))))
	tokens := decodeTensor(fixture, "tokens")
	data := must(datasets.FromTensors(tokens, newRandomTensor(1, tokens.Shape()[0])))
	for prefix, embedding := range map[string]string{"plain/": "embedding(19,3)", "padded/": "embedding(19,3,padding_idx=0)"} {
		for _, spec := range []string{"sgd(lr=0.1)", "adagrad(lr=0.1,eps=0.01)", "lazyadam(lr=0.1,beta1=0.8,beta2=0.95,eps=0.01)"} {
			model := newModel(float64Config, data.Shape(), embedding+" flatten dense(2)")
			if err := model.LoadWeights(bytes.NewReader(must(selectTensors(fixture, prefix+"initial/").Encode()))); err != nil {
				t.Fatal(err)
			}
			trainer := nn.Trainer{
				Method: must(optim.Parse(spec)), Batch: 3, Epochs: 2, NoShuffle: true,
				Loss: nn.LossFunc(func(output, _ graph.Node) graph.Node { return output.Sin().Mean() }),
			}
			must(trainer.Fit(t.Context(), model, data))
			saved := must(modelfile.ReadArchive(bytes.NewReader(encodeModel(model))))
			for name := range saved.Tensors {
				label := prefix + spec + "/" + name
				expectClose(t, label, getValues(decodeTensor(saved, name)), getValues(decodeTensor(fixture, label)), 1e-13)
			}
		}
	}
}

// denseAdagrad is Adagrad on the dense gradient.
type denseAdagrad struct{ *optim.Adagrad }

func (m denseAdagrad) Step(s *optim.Step) error { return s.Descend(m, "v") }

func TestSparseTrainingHasTheBitsOfDenseTraining(t *testing.T) {
	data := newTokenSet(1, 4500, 2, 3000)
	for _, batchSize := range []int{500, 4200} { // The second has five micro-batches.
		train := func(method optim.Method, threadCount int) []byte {
			model := newModel(nn.Config{}, data.Shape(), "embedding(3000,5) flatten dropout(0.2) dense(1)")
			must(nn.Trainer{Method: method, Batch: batchSize, Epochs: 2, Threads: threadCount}.Fit(t.Context(), model, data))
			return encodeModel(model)
		}
		expected := train(denseAdagrad{optim.NewAdagrad(0.1)}, 1)
		for _, threadCount := range []int{1, 3} {
			if !bytes.Equal(train(optim.NewAdagrad(0.1), threadCount), expected) {
				t.Errorf("batch %d, %d threads: the sparse and dense weights differ", batchSize, threadCount)
			}
		}
	}
}

func TestLazyAdamIsIndependentOfMicroBatchesGroupsAndResuming(t *testing.T) {
	data := newTokenSet(1, 2500, 1, 2000)
	train := func(trainer nn.Trainer) []float64 {
		model := newModel(float64Config, data.Shape(), "embedding(2000,2) flatten dense(1)")
		trainer.Batch = 1100
		must(trainer.Fit(t.Context(), model, data))
		return model.Weights().Float64s()
	}
	method, checkpoint := optim.NewLazyAdam(0.1), filepath.Join(t.TempDir(), "model.safetensors")
	expected := train(nn.Trainer{Method: method, Epochs: 2})

	train(nn.Trainer{Method: method, Epochs: 1, Checkpoint: checkpoint})
	expectClose(t, "resumed", train(nn.Trainer{Method: method, Epochs: 2, Checkpoint: checkpoint, Resume: true}), expected, 0)
	groups := optim.Groups{{Pattern: "0.*", Method: method}, {Pattern: "*", Method: optim.NewAdam(0.1)}}
	expectClose(t, "groups", train(nn.Trainer{Method: groups, Epochs: 2}), expected, 0)
	// A LossFunc may couple the examples, so its batch is not split.
	unsplit := nn.LossFunc(func(output, target graph.Node) graph.Node { return output.Sub(target).Square().Mean() })
	expectClose(t, "one micro-batch", train(nn.Trainer{Method: method, Epochs: 2, Loss: unsplit}), expected, 1e-10)

	withPenalty := train(nn.Trainer{Method: method, Epochs: 1, L2: 0.1})
	expectClose(t, "L2", withPenalty, train(nn.Trainer{Method: optim.NewAdam(0.1), Epochs: 1, L2: 0.1}), 0)
}

// countingMethod counts the elements that a step updates, and the elements of the dense gradient that it writes.
type countingMethod struct {
	optim.GD
	updateCount   atomic.Int64
	gradientCount int
}

func (m *countingMethod) Update(c *optim.Chunk) { m.updateCount.Add(int64(c.W.Len())) }

func (m *countingMethod) Step(s *optim.Step) error {
	s.Grad.Affine(0, s.Grad, math.NaN())
	err := s.DescendSparse(m)
	for i := range s.Grad.Len() {
		if !math.IsNaN(s.Grad.At(i)) {
			m.gradientCount++
		}
	}
	return err
}

func TestSparseStepWorkIsIndependentOfTableSize(t *testing.T) {
	const tokenCount, width, denseCount = 5, 4, 3*4 + 1
	for _, exampleCount := range []int{64, 2100} { // The second has three micro-batches.
		data, method := newTokenSet(1, exampleCount, 3, tokenCount), new(countingMethod)
		model := newModel(nn.Config{}, data.Shape(), "embedding(10000,4,padding_idx=1) flatten dense(1)")
		must(nn.Trainer{Method: method, Batch: exampleCount, Epochs: 1}.Fit(t.Context(), model, data))
		if actual := method.updateCount.Load(); actual != tokenCount*width+denseCount || method.gradientCount != denseCount {
			t.Errorf("batch %d: the step updated %d weights and wrote %d dense gradients, expected %d and %d",
				exampleCount, actual, method.gradientCount, tokenCount*width+denseCount, denseCount)
		}
	}
}

func TestNamedInputsHaveSparseGradients(t *testing.T) {
	newIndices := func(values ...int) *tensor.Dense { return tensor.New(tensor.WithBacking(values)) }
	inputs := map[string]*tensor.Dense{"user": newIndices(7, 900, 7), "item": newIndices(1, 2, 3)}
	data := must(datasets.FromNamedTensors(inputs, map[string]*tensor.Dense{"rating": newRandomTensor(1, 3)}))
	model := must(nn.NewNamed(map[string]tensor.Shape{"user": {}, "item": {}}, func(s *nn.Scope, x nn.Nodes) nn.Nodes {
		user, item := s.Apply("users", nn.Embedding(1000, 4), x["user"]), s.Apply("items", nn.Embedding(500, 4), x["item"].ToInt())
		return nn.Nodes{"rating": user.Mul(item).Sum(1)}
	}))
	method := new(countingMethod)
	must(nn.Trainer{Method: method, Batch: 3, Epochs: 1}.Fit(t.Context(), model, data))
	if actual := method.updateCount.Load(); actual != (2+3)*4 || method.gradientCount != 0 {
		t.Errorf("the step updated %d weights and wrote %d dense gradients, expected 20 and 0", actual, method.gradientCount)
	}
}

func TestSparseOnlineStepNeitherChecksNorCopiesTheTable(t *testing.T) {
	const tableSize = 100_000 * 4
	data := newTokenSet(1, 16, 3, 50)
	for spec, stateCount := range map[string]int{"sgd": 0, "adagrad(clip=0.1)": 1, "lazyadam": 2} {
		model := newModel(nn.Config{}, data.Shape(), "embedding(100000,4) flatten batchnorm dense(1)")
		model.Weights().SetAt(tableSize-1, math.NaN())
		learner := must(nn.Trainer{Method: must(optim.Parse(spec))}.Online(model))
		allocated := measureAllocatedBytes(func() {
			must(learner.Step(t.Context(), data))
			must(learner.Step(t.Context(), data))
		})
		if limit := 4 * tableSize * (1 + stateCount); int(allocated) >= limit {
			t.Errorf("%s allocated %d bytes, expected less than the state plus one table, %d", spec, allocated, limit)
		}
	}
}

func TestNewtonTrainsEmbeddings(t *testing.T) {
	data := must(datasets.Regression([][]float64{{0}, {3}, {3}}, [][]float64{{1}, {2}, {4}}))
	model := newModel(float64Config, data.Shape(), "embedding(5,1) flatten")
	expected := model.Weights().Clone().Float64s()
	expected[0], expected[3] = 1, 3
	must(nn.Trainer{Method: optim.NewNewton(), Batch: 3, Epochs: 5}.Fit(t.Context(), model, data))
	expectClose(t, "the weights", model.Weights().Float64s(), expected, 1e-6)
}

// BenchmarkEmbeddingStep reports the time of one step on one thread. Every batch has new tokens.
func BenchmarkEmbeddingStep(b *testing.B) {
	const batchSize, batchCount = 256, 128
	for _, length := range []int{2, 20} {
		for _, rowCount := range []int{1000, 1_000_000} {
			model := newModel(nn.Config{}, []int{length}, fmt.Sprintf("embedding(%d,32) flatten dense(64) relu dense(1)", rowCount))
			data, batches := newTokenSet(1, batchCount*batchSize, length, rowCount), make([]*datasets.Set, batchCount)
			for i := range batches {
				batches[i] = newTokenSet(uint64(i), batchSize, length, rowCount)
			}
			for _, spec := range []string{"sgd", "adagrad", "lazyadam"} {
				name := fmt.Sprintf("tokens=%d/rows=%d/%s", length, rowCount, spec)
				trainer := nn.Trainer{Method: must(optim.Parse(spec + "(lr=0.001)")), Batch: batchSize, Threads: 1}
				b.Run("trainer/"+name, func(b *testing.B) { benchmarkTrainerStep(b, trainer, model, data) })
				b.Run("learner/"+name, func(b *testing.B) {
					learner := must(trainer.Online(model))
					must(learner.Step(b.Context(), batches[0]))
					for i := 0; b.Loop(); i++ {
						must(learner.Step(b.Context(), batches[i%batchCount]))
					}
				})
			}
		}
	}
}

// benchmarkTrainerStep excludes the first epoch, which allocates the optimizer's state.
func benchmarkTrainerStep(b *testing.B, trainer nn.Trainer, model *nn.Model, data *datasets.Set) {
	stepsPerEpoch := data.Len() / trainer.Batch
	trainer.Epochs = 2 + b.N/stepsPerEpoch
	var elapsed time.Duration
	for epoch, err := range trainer.Run(b.Context(), model, data) {
		if must(epoch, err).Number > 1 {
			elapsed += epoch.TrainTime
		}
	}
	b.ReportMetric(float64(elapsed)/float64((trainer.Epochs-1)*stepsPerEpoch), "ns/op")
}
