package nn_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// padSequences adds positions of zeros before and after each example of a batch.
func padSequences(batch *tensor.Dense, before, after int) *tensor.Dense {
	shape, values := batch.Shape().Clone(), []float64(nil)
	width := batch.Size() / shape[0] / shape[1]
	for example := range slices.Chunk(getValues(batch), shape[1]*width) {
		values = slices.Concat(values, make([]float64, before*width), example, make([]float64, after*width))
	}
	shape[1] += before + after
	return dense.Wrap(values, shape)
}

func TestPaddingChangesNoPrediction(t *testing.T) {
	// Leading padding is a multiple of every stride.
	const stride, maxLength = 2, 24
	rng := rand.New(rand.NewPCG(1, 2))
	heads := []string{"globalavgpool", "globalmaxpool", "lstm(2,bidirectional)"}
	for i, body := range []string{
		"relu", "positions", "attention(2)", "attention(2,causal)", "layernorm", "rmsnorm", "softmax", "dropout(0.5)", "batchnorm", "groupnorm(2)",
		"conv1d(3,3)", "conv1d(3,3,pad=1)", "conv1d(4,3,pad=2,stride=2,dilation=2,groups=2)", "maxpool1d(2)", "maxpool1d(3,stride=2,pad=1)",
		"avgpool1d(3,stride=1,pad=1)", "upsample(2)", "rnn(3,return_sequences)", "gru(3,bidirectional,return_sequences)", "lstm(3,bidirectional,return_sequences)",
		"sequential(tanh dense(3))", "residual(layernorm attention(1))", "residual(conv1d(3,3,pad=1,stride=2) shortcut(conv1d(3,1,stride=2)))",
		"concat(maxpool1d(3,stride=1,pad=1))", "shared(block,attention(1)) shared(block,attention(1))",
	} {
		head := heads[i%len(heads)]
		spec := "masking(0) dense(4) " + body + " dense(3) " + head
		model := newModel(float64Config, []int{maxLength, 3}, spec)
		inputs := newRandomTensor(rng.Uint64(), 2, 3+rng.IntN(8), 3)
		padded := padSequences(inputs, stride*rng.IntN(3), 1+rng.IntN(7))
		t.Run(body+" "+head, func(t *testing.T) {
			expectClose(t, "outputs", getValues(must(model.Predict(padded))), getValues(must(model.Predict(inputs))), 1e-12)
			if outputs := must(model.Predict(dense.Zeros(tensor.Float64, []int{1, 5, 3}))); !dense.Vector(outputs).IsFinite() {
				t.Errorf("the outputs for a fully padded example are %v", outputs)
			}
		})
	}
}

// A full batch also recomputes the statistics of batchnorm. The targets are per position.
func TestPaddingChangesNoTrainingResult(t *testing.T) {
	inputs, targets := newRandomTensor(1, 4, 5, 3), newRandomTensor(2, 4, 5, 2)
	var results [2][]float64
	for i, padding := range []int{0, 3} {
		model := newModel(float64Config, []int{5, 3}, "masking(0) dense(4) tanh batchnorm dense(2)")
		data := must(datasets.FromTensors(padSequences(inputs, padding, padding), padSequences(targets, padding, padding)))
		epoch := must(nn.Trainer{Method: must(optim.Parse("sgd")), Batch: nn.FullBatch, Epochs: 3, Test: data}.Fit(t.Context(), model, data))
		results[i] = append(getValues(must(model.Predict(inputs))), epoch.Test.Loss, epoch.Test.MAE, epoch.Test.R2)
	}
	expectClose(t, "outputs and metrics", results[1], results[0], 1e-12)
}

func TestMaskFollowsOnlyOpsThatKeepPositions(t *testing.T) {
	// Every axis has length 2, so shapes alone cannot distinguish the cases.
	must(nn.New(tensor.Shape{2, 2}, nn.Masking(0), nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		expectedMask, _ := s.Mask(x)
		weight := s.Param("weight", nn.Constant(1), 2, 2)
		for i, y := range []graph.Node{x.Tanh().Add(weight), x.MatMul(weight), x.Sum(2), graph.Concat(2, x, x).Slice(2, 1, 3)} {
			if mask, ok := s.Mask(y); !ok || mask != expectedMask {
				t.Errorf("position-wise case %d lost the mask", i)
			}
		}
		for i, y := range []graph.Node{x.T(), x.Transpose(1, 0, 2), x.Flip(1), x.Sum(1), weight.MatMul(x), x.Reshape(2, 4).Slice(1, 0, 2), s.SetMask(x.Exp(), graph.Node{}).Sin()} {
			if _, ok := s.Mask(y); ok {
				t.Errorf("case %d has a mask that does not describe it", i)
			}
		}
		return x
	})))
}

func TestMaskReachesABoundModel(t *testing.T) {
	inner, inputs := newModel(float64Config, []int{4, 3}, "dense(2) globalavgpool"), newRandomTensor(1, 2, 4, 3)
	outer := must(float64Config.New(tensor.Shape{4, 3}, nn.Masking(0), nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node {
		return inner.Bind(x.Graph()).Forward(x)
	})))
	expectClose(t, "outputs", getValues(must(outer.Predict(padSequences(inputs, 1, 2)))), getValues(must(inner.Predict(inputs))), 1e-12)
}

func TestInvalidMasksAreErrors(t *testing.T) {
	_, err := nn.New(tensor.Shape{5, 3}, nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node { return s.SetMask(x, x.Sum(1)) }))
	expectError(t, err, "expected a mask of shape (batch, length)")
	_, err = nn.New(tensor.Shape{5}, nn.PaddedEmbedding(4, 3, 4))
	expectError(t, err, "expected a padding_idx from 0 to 3, got 4")
	_, err = nn.Config{Standardize: &nn.Standardization{Mean: 1, StdDev: 1}}.New(tensor.Shape{5, 3}, nn.Masking(0))
	expectError(t, err, "masking cannot be combined with Config.Standardize")
}

func TestPaddingVectorStartsAtZero(t *testing.T) {
	vectors := getValues(must(newModel(float64Config, []int{2}, "embedding(4,3,padding_idx=2)").Predict(dense.Wrap([]float64{2, 3}, []int{1, 2}))))
	if slices.Index(vectors[3:], 0) >= 0 || !slices.Equal(vectors[:3], []float64{0, 0, 0}) {
		t.Errorf("got the vectors %v, expected zeros for the first token only", vectors)
	}
}

func TestInferInputType(t *testing.T) {
	for spec, expected := range map[string]string{
		"embedding(9,2)": datasets.Tokens, "gru": datasets.Sequences, "cnn1d": datasets.Sequences, "dense(4) residual(attention(2))": datasets.Sequences,
		"reshape(40,1) conv1d(2,3)": datasets.Features, "lenet": datasets.Features, "dense(3)": datasets.Features,
	} {
		if actual, padding := nn.InferInputType(must(nn.ParseLayers(spec, 2))...); actual != expected || padding != nil {
			t.Errorf("%s: got %s with padding %v, expected %s without", spec, actual, padding, expected)
		}
	}
	for _, layer := range []nn.Layer{nn.PaddedEmbedding(9, 2, 7), nn.Sequential(nn.Masking(7))} {
		if _, padding := nn.InferInputType(layer); padding == nil || *padding != 7 {
			t.Errorf("%v: got padding %v, expected 7", layer, padding)
		}
	}
}
