package nn_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func writeFloat64NPY(t *testing.T, values *tensor.Dense) string {
	header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': %v, }\n", values.Shape())
	contents := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
	path := filepath.Join(t.TempDir(), "array.npy")
	must(0, os.WriteFile(path, must(binary.Append(contents, binary.LittleEndian, values.Float64s())), 0o600))
	return path
}

func TestLoadWeightsKeepsSequenceScalesAtAnotherLength(t *testing.T) {
	options := datasets.Options{Target: writeFloat64NPY(t, newRandomTensor(2, 30, 1)), InputType: datasets.Sequences}
	data := must(must(datasets.Read(writeFloat64NPY(t, newRandomTensor(1, 30, 5, 2)), options)).Prepare(datasets.Split{})).Train
	trained, resized := newModel(float64Config, data.Shape(), "gru(3) dense(1)"), newModel(float64Config, []int{8, 2}, "gru(3) dense(1)")
	must(nn.Trainer{Method: optim.NewAdam(0.01), Batch: 10, Epochs: 1}.Fit(t.Context(), trained, data))
	must(0, resized.LoadWeights(bytes.NewReader(encodeModel(trained))))
	resized, x := must(nn.Load(bytes.NewReader(encodeModel(resized)))), newRandomTensor(3, 4, 8, 2)
	expectClose(t, "prediction", getValues(must(resized.Predict(x))), getValues(must(trained.Predict(x))), 1e-12)
}

func TestMaskPassesDenseAtLengthOneWithOneFeature(t *testing.T) {
	model := newModel(float64Config, []int{1, 1}, "masking(0) dense(3) globalavgpool")
	expectClose(t, "the padded example", getValues(must(model.Predict(dense.Wrap([]float64{0, 1}, []int{2, 1, 1}))))[:3], make([]float64, 3), 0)
}
