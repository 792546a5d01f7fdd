package nn_test

import (
	"bytes"
	"fmt"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/nn"
)

func TestMisspelledInputNameIsExplained(t *testing.T) {
	for _, forward := range []nn.NamedForward{
		func(s *nn.Scope, in nn.Nodes) nn.Nodes {
			return nn.Nodes{"y": s.Apply("fc", nn.Dense(1), in["missing"])}
		},
		func(_ *nn.Scope, in nn.Nodes) nn.Nodes { return nn.Nodes{"y": in["missing"].Tanh()} },
	} {
		_, err := nn.NewNamed(map[string]tensor.Shape{"x": {2}}, forward)
		expectError(t, err, "a map of Nodes returns for a missing name")
	}
}

func TestLoadOfNamedModelRefersToNewNamed(t *testing.T) {
	model := must(nn.NewNamed(map[string]tensor.Shape{"x": {2}}, func(s *nn.Scope, in nn.Nodes) nn.Nodes {
		return nn.Nodes{"y": s.Apply("fc", nn.Dense(1), in["x"])}
	}))
	_, err := nn.Load(bytes.NewReader(encodeModel(model)))
	expectError(t, err, "build it with NewNamed")
}

func TestMissingTensorErrorListsOnlyStoredKeys(t *testing.T) {
	file := encodeModel(newModel(nn.Config{}, []int{2}, "dense(2)"))
	model := newModel(nn.Config{}, []int{2}, "dense(2) relu dense(1)")
	err := model.LoadWeightsWith(bytes.NewReader(file), nn.LoadOptions{Rename: map[string]string{"0": "1"}, SkipHead: true})
	expected := `after renaming, the model "dense(2) relu dense(1)" needs 0.weight, but the file has 1.bias, 1.weight`
	if err == nil || err.Error() != expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
}

func TestEmbeddingRejectsStandardizedTable(t *testing.T) {
	data := readTable(t, "token,y", "y", func(i int) string { return fmt.Sprintf("%d,%d", i%5, i%2) })
	_, err := newModel(nn.Config{}, data.Shape(), "embedding(5,2) flatten dense(2)").Evaluate(t.Context(), data, nil)
	expectError(t, err, "an embedding takes tokens")
}
