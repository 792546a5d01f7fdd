package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestTableSnippet(t *testing.T) {
	t.Chdir(t.TempDir())
	var table strings.Builder
	table.WriteString("species,island,body_mass_g\n")
	for i := range 50 {
		fmt.Fprintf(&table, "Gentoo,Biscoe,%d\nAdelie,Dream,%d\n", 4800+9*i, 3400+9*i)
	}
	check(t, os.WriteFile("penguins.csv", []byte(table.String()), 0o600))
	reader := strings.NewReader("island,body_mass_g\nDream,3500\nBiscoe,5100\n")

	train, test, err := datasets.Open("penguins.csv", "species") // or datasets.Read, then Prepare
	check(t, err)
	model, err := nn.New(train.Shape(), nn.Dense(2))
	check(t, err)
	_, err = nn.Trainer{Method: optim.NewAdam(0.1), Batch: 16, Epochs: 10, Test: test}.Fit(t.Context(), model, train)
	check(t, err)
	check(t, model.Save("penguins.safetensors"))
	model, err = nn.LoadFile("penguins.safetensors")
	check(t, err)
	answers, err := model.AnswerRecords(map[string]string{"island": "Biscoe", "body_mass_g": "5000", "year": "2007"}) // every column that it uses
	check(t, err)
	classes := []string{answers[0].Class}
	for answer, err := range model.AnswerFile(reader, datasets.Format{}) {
		check(t, err)
		classes = append(classes, answer.Class)
	}
	if expected := []string{"Gentoo", "Adelie", "Gentoo"}; !slices.Equal(classes, expected) {
		t.Errorf("predicted %v, expected %v", classes, expected)
	}

	var warnings []string
	format := datasets.Format{Warn: func(message string) { warnings = append(warnings, message) }}
	for _, err := range model.AnswerFile(strings.NewReader("island,body_mass_g\n"+strings.Repeat("Torgersen,3500\nAnvers,5100\n", 10)), format) {
		check(t, err)
	}
	if !strings.Contains(strings.Join(warnings, "\n"), "island") {
		t.Errorf("got warnings %q, expected one about the unseen categories of island", warnings)
	}

	source, err := datasets.Read("penguins.csv", datasets.Options{Target: "species"})
	check(t, err)
	data, err := source.Prepare(datasets.Split{Holdout: 0.2})
	check(t, err)
	preparations := []*datasets.Preparation{data.Train.Preparation(), model.Preparation()}
	if data.Train.Len() != 80 || data.Test.Len() != 20 || slices.Contains(preparations, nil) {
		t.Errorf("got %d training rows, %d test rows and preparations %v", data.Train.Len(), data.Test.Len(), preparations)
	}
}

func TestInMemoryDatasetConstructors(t *testing.T) {
	inputs := [][]float64{{1, 2}, {3, 4}, {5, 6}}
	classification, err := datasets.Classification(inputs, []int{0, 1, 0})
	check(t, err)
	regression, err := datasets.Regression(inputs, [][]float64{{1}, {2}, {3}})
	check(t, err)
	fromTensors, err := datasets.FromTensors(newTensor(slices.Concat(inputs...), 3, 2), newTensor([]float64{1, 2, 3}, 3, 1))
	check(t, err)
	for i, set := range []*datasets.Set{classification, regression, fromTensors} {
		if set.Len() != 3 || !slices.Equal(set.Shape(), []int{2}) {
			t.Errorf("set %d has %d rows of shape %v, expected 3 of (2)", i, set.Len(), set.Shape())
		}
	}
}
