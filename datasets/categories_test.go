package datasets_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/datasets"
)

func TestCategoriesKeepTheirSpelling(t *testing.T) {
	for _, categories := range [][]string{
		{"1234567890123456001", "1234567890123456002", "1234567890123456003"},
		{"100000", "10E4", "1E5"},
		{"1.1", "1.10", "1.100", "2,50"},
		{"0", "007", "07", "7"},
		{"31/01/2024", "1 Feb 2024"},
		{"Cl", "Na", "None"},
	} {
		contents := formatCycledTable(categories...)
		target := fitStoredPreparation(t, contents, datasets.Options{Target: "w", Task: "classification"}).Target
		p := fitStoredPreparation(t, contents, datasets.Options{Target: "y", Categorical: []string{"w"}})
		if !slices.Equal(target.Categories, categories) || !slices.Equal(p.Columns[0].Categories, categories) {
			t.Errorf("got classes %q and categories %q, expected %q", target.Categories, p.Columns[0].Categories, categories)
			continue
		}
		for i, category := range categories {
			expected := make([]float64, len(categories)+1)
			expected[i] = 1
			expectInputs(t, p, "w;x\n"+category+";0\n", expected...)
		}
	}
	if c := fitPreparation(t, formatCycledTable("1234567890123456001", "1234567890123456002"), "y").Columns[0]; len(c.Categories) != 2 {
		t.Errorf("got column %+v, expected 2 categories", c)
	}
}

func TestRespelledCategoriesMatch(t *testing.T) {
	p := fitStoredPreparation(t, formatCycledTable("1", "1.0", "2.50", "07", "1234567890123456001", "31/01/2024"),
		datasets.Options{Target: "y", Categorical: []string{"w"}, Ignore: []string{"x"}})
	for cell, expected := range map[string]string{
		"1.0": "[1 0 0 0 0]", "2,5": "[0 1 0 0 0]", "7": "[0 0 1 0 0]", "1234567890123456002": "[0 0 0 0 0]", "2024-01-31": "[0 0 0 0 1]",
	} {
		expectFeatures(t, p, "w;x\n"+cell+";0\n1;0\n", strings.TrimSuffix(expected, "]")+" 1 0 0 0 0]")
	}
}

func TestVersion1ColumnsMatchByValue(t *testing.T) {
	p := decodePreparation(t, []byte(`{"shape":[3],"header":true,"width":2,"target":{"name":"y","position":1,"kind":"category"},
		"columns":[{"name":"w","kind":"category","categories":["100000","a"],"missing":true,
		"scales":[{"deviation":1},{"deviation":1},{"deviation":1}]}]}`))
	expectFeatures(t, p, "w\n1E5\nNa\n<NA>\nA\na\n", "[1 0 0 0 0 1 0 0 0 0 0 0 0 1 0]")
}

func TestCategoryCase(t *testing.T) {
	options := datasets.Options{Target: "y", Ignore: []string{"x"}}
	contents := formatCycledTable("CO", "Co", "Polish", "polish", "US")
	expectFeatures(t, fitStoredPreparation(t, contents, options), "w\nCo\nco\nPOLISH\nus\n", "[0 1 0 0 0 0 0 0 0 0 1 0 0 0 0 1]")
	options.CaseSensitive = true
	expectFeatures(t, fitStoredPreparation(t, contents, options), "w\npolish\nus\n", "[0 0 0 1 0 0 0 0 0 0]")
}
