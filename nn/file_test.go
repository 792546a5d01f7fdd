package nn_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/nn"
)

func encodeModel(model *nn.Model) []byte {
	var buffer bytes.Buffer
	must(model.WriteTo(&buffer))
	return buffer.Bytes()
}

func newSmallModel() *nn.Model {
	config := nn.Config{Seed: 3, Standardize: &nn.Standardization{Mean: 1, StdDev: 2}, Classes: []string{"no", "yes"}}
	return newModel(config, []int{3}, "dense(4) leakyrelu(0.2) dense(2)")
}

func TestFilesRoundTrip(t *testing.T) {
	model, path := newSmallModel(), filepath.Join(t.TempDir(), "m")
	if err := model.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded := must(nn.LoadFile(path))
	if x := newRandomTensor(1, 5, 3); !bytes.Equal(encodeModel(loaded), encodeModel(model)) ||
		!slices.Equal(getValues(must(loaded.Predict(x))), getValues(must(model.Predict(x)))) {
		t.Error("the loaded model differs")
	}

	untrained := newModel(nn.Config{}, []int{3}, model.String())
	if err := untrained.LoadWeights(bytes.NewReader(encodeModel(model))); err != nil || !bytes.Equal(encodeModel(untrained), encodeModel(model)) {
		t.Errorf("LoadWeights loses the standardization or the classes, with error %v", err)
	}

	model.Weights().SetAt(0, math.Inf(1))
	expectError(t, model.Save(path), "NaN or infinite")
	if !bytes.Equal(must(os.ReadFile(path)), encodeModel(loaded)) {
		t.Error("a model with an infinite weight replaced the valid file")
	}
}

func TestCorruptFilesAreRejected(t *testing.T) {
	valid := encodeModel(newSmallModel())
	for i := range valid {
		_, err := nn.Load(bytes.NewReader(valid[:i]))
		expectError(t, err, "truncated")

		mutated := slices.Clone(valid)
		mutated[i] ^= 4
		if model, err := nn.Load(bytes.NewReader(mutated)); err == nil && !bytes.Equal(encodeModel(model), valid) {
			t.Errorf("changing byte %d gave a different model", i)
		}
	}
	rewriteHeader := func(old, replacement string) []byte {
		file := must(modelfile.ReadArchive(bytes.NewReader(valid)))
		file.Metadata["descent"] = string(bytes.Replace([]byte(file.Metadata["descent"]), []byte(old), []byte(replacement), 1))
		return must(file.Encode())
	}
	for expected, file := range map[string][]byte{
		"trailing data":                   append(slices.Clone(valid), 0),
		"not a safetensors file":          []byte("<!DOCTYPE html>"),
		"format version 9":                rewriteHeader(`"version":2`, `"version":9`),
		"but the model needs (50000000, ": rewriteHeader("dense(4)", "dense(50000000)"),
		"exceeds the limit of 256":        rewriteHeader(`"input":[3],"layers":"`, `"input":[1,1,1],"layers":"avgpool(16000,pad=8000) `),
		"or of 200000 operations":         rewriteHeader(`"input":[3],"layers":"`, `"input":[1,1,1],"layers":"`+strings.Repeat("avgpool(255,pad=127) ", 900)),
		"checksum is missing":             bytes.Replace(valid, []byte("descent.crc32"), []byte("descent.crc33"), 1),
		"has custom layers":               rewriteHeader("dense(4)", "custom"),
	} {
		_, err := nn.Load(bytes.NewReader(file))
		expectError(t, err, expected)
	}
}

func TestFailedLoadWeightsLeavesModelUnchanged(t *testing.T) {
	for spec, expected := range map[string]string{
		"dense(4) relu dense(3)":         "2.weight has shape (2, 4) in the file, but the model needs (3, 4)",
		"flatten dense(4) relu dense(2)": "needs 1.weight, but the file has 0.bias, 0.weight, 2.bias, 2.weight",
		"dense(4)":                       `the file has "2.bias"`,
	} {
		model := newModel(nn.Config{}, []int{3}, spec)
		before := model.Weights().Clone()
		expectError(t, model.LoadWeights(bytes.NewReader(encodeModel(newSmallModel()))), expected)
		if !reflect.DeepEqual(model.Weights(), before) {
			t.Errorf("%s: the weights changed", spec)
		}
	}
}

func FuzzLoad(f *testing.F) {
	valid := encodeModel(newSmallModel())
	file := must(modelfile.ReadArchive(bytes.NewReader(valid)))
	f.Add(valid, file.Metadata["descent"])
	f.Add(valid[:20], `{"dtype":"float64","input":[1,4,4],"layers":"residual(conv(1,3,pad=1) batchnorm) avgpool(2) flatten",`+
		`"preparation":{"shape":[1,4,4],"width":1,"target":{"kind":"category"}}}`)
	f.Fuzz(func(t *testing.T, data []byte, header string) {
		// A header with the right checksum reaches more of the loader than mutated bytes can.
		rechecksummed, _ := (&modelfile.Archive{Metadata: map[string]string{"descent": header}, Tensors: file.Tensors}).Encode()
		for _, data := range [][]byte{data, rechecksummed} {
			if model, err := nn.Load(bytes.NewReader(data)); err == nil {
				if _, err := nn.Load(bytes.NewReader(encodeModel(model))); err != nil {
					t.Errorf("a model loads, but not after saving: %v", err)
				}
			}
		}
	})
}
