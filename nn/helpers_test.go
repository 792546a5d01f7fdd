package nn_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/nn"
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(max(4, runtime.GOMAXPROCS(0))) // so that thread counts can differ on any machine
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var loadMNIST = sync.OnceValues(func() (train, test *datasets.Set) {
	train, test, err := sample.MNIST()
	return must(train, err), test
})

// loadDigits returns the first n training images.
func loadDigits(n int) *datasets.Set {
	train, _ := loadMNIST()
	return train.Head(n)
}

func newModel(config nn.Config, input []int, spec string) *nn.Model {
	return must(config.New(input, must(nn.ParseLayers(spec, 10))...))
}

var float64Config = nn.Config{Dtype: tensor.Float64}

func getValues(t *tensor.Dense) []float64 { return must(dense.Copy[float64](t)) }

func newRandomTensor(seed uint64, shape ...int) *tensor.Dense {
	rng, data := rand.New(rand.NewPCG(seed, 0)), make([]float64, shapes.Size(shape))
	for i := range data {
		data[i] = rng.NormFloat64()
	}
	return dense.Wrap(data, shape)
}

func expectClose(t testing.TB, label string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s has %d elements, expected %d", label, len(actual), len(expected))
	}
	for i, w := range expected {
		if actual[i] != w && !(math.Abs(actual[i]-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("%s: element %d is %v, expected %v", label, i, actual[i], w)
		}
	}
}

func expectError(t testing.TB, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %q, expected %q", err, expected)
	}
}
