package datasets_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

func TestInferColumnTypes(t *testing.T) {
	formatColumn := func(cells ...string) string {
		return formatTable("w,y", func(i int) string { return fmt.Sprint(cells[i%len(cells)], ",", i%2) })
	}
	formatNumberedTable := func(header string) string {
		return formatTable(header, func(i int) string { return fmt.Sprintf("%d,%d.5,%d", i+1, i%7, i%2) })
	}
	formatFloats := func(i int) string { return fmt.Sprintf("%d.5,%d.0,%d.25", i, i%7, i) }
	for _, c := range []struct{ table, target, expected string }{
		{formatTable("0,1,2", formatFloats), "2", "value of 2. Numeric columns: 0, 1."},
		{formatTable(",0,1", func(i int) string { return fmt.Sprint(i, ",", i%7, ",", i%2) }), "1", "Numeric columns: 0. Ignored columns: column 1"},
		{formatTable("0,1,kind", func(i int) string { return fmt.Sprintf("%d.5,%d.5,k%d", i, i%7, i%2) }), "3", "Predicting kind"},
		{formatTable("0,1,2", func(i int) string { return fmt.Sprint(i, ",", i%7, ",", i%2) }), "2", "set --header or --no-header"},
		{formatTable("name,2019,2020,2021", func(i int) string { return fmt.Sprint("n", i, ",", formatFloats(i)) }), "4", "value of 2021. Numeric columns: 2019, 2020."},
		{formatTable("10,20,50", formatFloats), "50", "value of 50. Numeric columns: 10, 20."},
		{formatTable("10,20,50", formatFloats), "60", "set --header"},
		{formatTable("2001,2002,0", func(i int) string { return fmt.Sprint(1990+i, ",", 2000+i, ",", i%2) }), "3", "Numeric columns: 1, 2."},

		{formatColumn("-", "-", "1.5"), "y", `line 2, column "w": "-" is not a number`},
		{formatColumn("low", "low", "low", "1.5", "2.5"), "y", `"low" is not a number`},
		{formatColumn("-", "-", "2024-01-31"), "y", `"-" is not a date`},
		{formatColumn("0%", "5%", "15%"), "y", `"0%" is not a number`},
		{formatColumn("0%", "5%", "15%"), "w", `"0%" is not a number; correct it, or set --task`},
		{formatColumn("-", "-", "-", "1.5", "2.5"), "w", `"-" is not a number`},
		{formatColumn("3G", "4G", "5G"), "y", "Categorical columns: w."},
		{formatColumn("A", "B", "1"), "y", "Categorical columns: w."},

		{formatNumberedTable("X,a,y"), "y", "Ignored columns: X (identifier)"},
		{formatNumberedTable("...1,a,y"), "y", "Ignored columns: ...1 (identifier)"},
		{formatNumberedTable("Unnamed: 0.1,a,y"), "y", "Ignored columns: Unnamed: 0.1 (identifier)"},
		{formatNumberedTable("X,Y,z"), "z", "Numeric columns: X, Y."},

		{formatColumn("09:30", "13:05", "1:15 PM"), "y", "Date columns: w."},
		{formatColumn("09:30", "13:00"), "w", "2 classes: 09:30, 13:00."},
		{formatTable(`"a b" "y"`, func(i int) string { return fmt.Sprintf(`"%d" %d.5 "k %d"`, i+1, i%7, i%2) }), "y", "k 0, k 1. Numeric columns: a b."},
		{encodeNPZ(map[string][]byte{"x": encodeNPY("|u1", "3,", []byte{1, 2, 3}), "y": encodeNPY("<U2", "3,", []rune("né\x00\x00a\x00"))}), "", "2 classes: a, né."},
		{encodeNPZ(map[string][]byte{"x": encodeNPY("|u1", "2, 1, 1", []byte{1, 2}), "y": encodeNPY("|S2", "2,", []byte("noa\x00"))}), "", "Predicting label, one of 2 classes: a, no."},

		{formatColumn("AA", "Aa", "aa"), "w", "3 classes: AA, Aa, aa."},
		{formatColumn("Yes", "yes", "no"), "w", `2 classes: no, Yes. Merged spellings: "Yes" and "yes" in w.`},
		{formatColumn("Yes", "YES"), "w", `after merging "Yes" and "YES"`},
		{formatColumn("Yes", "yes", "No", "NO"), "w", `Merged spellings: "Yes" and "yes" in w, "No" and "NO" in w.`},
		{formatColumn("mW", "MW", "Co", "CO", "mPa", "MPa"), "w", "6 classes: CO, Co, MPa, mPa, MW, mW."},
	} {
		data, err := prepareFile(t, c.table, datasets.Options{Target: c.target}, datasets.Split{})
		expectNotes(t, data, err, c.expected)
	}
}

func openEvaluationTable(t *testing.T, p *datasets.Preparation, contents string) (*datasets.Set, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.csv")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return p.Open(path, datasets.Options{})
}

func TestMissingValueMarkers(t *testing.T) {
	classTable := formatCycledTable("EU", "NA", "SA")
	for contents, expected := range map[string]string{
		classTable:                          `13 of the 40 targets in column "w" are missing-value markers such as "NA"; set --na-values`,
		formatCycledTable("1.5", "2", "na"): `such as "na"`,
		formatCycledTable("a", "b", ""):     "2 classes: a, b.",
		formatCycledTable(append(slices.Repeat([]string{"0", "1"}, 6), "Null")...): "2 classes: 0, 1.",
	} {
		data, err := prepareFile(t, contents, datasets.Options{Target: "w"}, datasets.Split{})
		expectNotes(t, data, err, expected)
	}
	for expectedCount, markers := range map[int][]string{40: {}, 27: {"NA"}} {
		p := fitStoredPreparation(t, classTable, datasets.Options{Target: "w", Format: datasets.Format{NAValues: markers}})
		if count := must(openEvaluationTable(t, p, classTable)).Len(); count != expectedCount {
			t.Errorf("NAValues %q: got %d rows, expected %d", markers, count, expectedCount)
		}
	}

	p := fitStoredPreparation(t, formatCycledTable("1.5", "-999", "2.5", "-", "Null"),
		datasets.Options{Target: "y", Ignore: []string{"x"}, Format: datasets.Format{NAValues: []string{"-999", "-"}}})
	expectFeatures(t, p, "w\n-999.0\n-\nna\n3\n", "[NaN 1 NaN 1 NaN 1 3 0]")
	if features := must(p.Records(map[string]string{"w": "-"}, map[string]string{"w": "-999"})).Float64s(); fmt.Sprint(features) != "[NaN 1 NaN 1]" {
		t.Errorf("got %v for records of markers, expected missing values", features)
	}
}

func TestManyNumberedClasses(t *testing.T) {
	var contents strings.Builder
	contents.WriteString("x,label,count\n")
	for i := range 600 {
		fmt.Fprintf(&contents, "%d,%d,%d\n", i, i%26, i%26)
	}
	for target, expected := range map[string]int{"label": 26, "count": 0} {
		if classCount := len(fitPreparation(t, contents.String(), target).Target.Categories); classCount != expected {
			t.Errorf("target %s: got %d classes, expected %d", target, classCount, expected)
		}
	}
}

func TestConstantUpToRounding(t *testing.T) {
	for _, cells := range [][]string{
		{"0.3", "0.30000000000000004"}, {"0.3", "0.30000001192092896"}, {"0.99999994", "1", "1.0000001"}, {"0", "5.551115123125783e-17"},
	} {
		data, err := prepareFile(t, formatCycledTable(cells...), datasets.Options{Target: "y"}, datasets.Split{})
		expectNotes(t, data, err, "w (constant)")
		_, err = prepareFile(t, formatCycledTable(cells...), datasets.Options{Target: "w"}, datasets.Split{})
		expectError(t, err, "constant up to rounding")
		if scale := fitStoredPreparation(t, formatCycledTable(cells...), datasets.Options{Target: "w", Task: "regression"}).Target.Scales[0]; scale.StdDev != 1 {
			t.Errorf("cells %q: got target scale %+v, expected a standard deviation of 1", cells, scale)
		}
		if z := fitPreparation(t, formatCycledTable(append(cells, "")...), "y").Columns[0].Scales[0].Apply(0.31); z != 0 {
			t.Errorf("cells %q with missing values: got feature %v, expected 0", cells, z)
		}
	}
	for _, cells := range [][]string{
		{"1760000000", "1760000001"}, {"1760000000.5", "1760000010.5"}, {"1.6e-19", "3.2e-19"}, {"47.6062095", "47.6062105"}, {"1000000.1", "1000000.2"},
	} {
		data := must(prepareFile(t, formatCycledTable(cells...), datasets.Options{Target: "y"}, datasets.Split{}))
		x, _, _ := data.Train.Tensors(tensor.Float64)
		if z := data.Train.Preparation().Columns[0].Scales[0].Apply(x.Float64s()[0]); math.Abs(z+1) > 1e-3 {
			t.Errorf("cells %q: got feature %v, expected -1", cells, z)
		}
	}
	scales := fitPreparation(t, formatCycledTable("2024-01-01", "2024-01-08", "2024-03-04"), "y").Columns[0].Scales // Mondays
	if scales[1].Apply(0.5) != 0.5 || scales[3].Apply(0.5) != 0 || scales[4].Apply(0.5) != 0 {
		t.Errorf("got scales %+v, expected only the weekly phase to be constant", scales)
	}
}

func TestColumnAndTaskOverrides(t *testing.T) {
	table := "PassengerId,rank,year,comment,same,grade,price\n"
	for i := range 60 {
		table += fmt.Sprintf("%d,%d,%d,note %d of many,1,%d,%d\n", i+1, i, 1960+i, i, i%3, i*i)
	}
	for _, c := range []struct {
		options  datasets.Options
		expected string
	}{
		{datasets.Options{Target: "grade"}, "Predicting grade, one of 3 classes: 0, 1, 2. Numeric columns: rank, year, price. " +
			"Ignored columns: PassengerId (identifier), comment (free text or identifier), same (constant)."},
		{
			datasets.Options{Target: "7", Ignore: []string{"Rank", "comment", "same"}, Numeric: []string{"passengerid"}, Categorical: []string{"grade"}},
			"Predicting the value of price. Numeric columns: PassengerId, year. Categorical columns: grade. Ignored columns: rank (requested), comment (requested), same (requested).",
		},
		{datasets.Options{Target: "grade", Task: "regression"}, "Predicting the value of grade."},
	} {
		if actual := strings.Join(must(prepareFile(t, table, c.options, datasets.Split{})).Notes, " "); !strings.HasPrefix(actual, c.expected) {
			t.Errorf("got  %s\nexpected %s", actual, c.expected)
		}
	}
}

func TestFitUsesOnlyTrainingRows(t *testing.T) {
	table := "x,color,y\n"
	for i := range 40 {
		table += fmt.Sprintf("%d,c%d,%d.5\n", 1_000_000_000+i*i, i%15, i)
	}
	data := must(prepareFile(t, table, datasets.Options{Target: "y"}, datasets.Split{Holdout: 0.5, Validation: 0.25}))
	x, y, _ := data.Train.Tensors(tensor.Float32)
	if err := data.Train.Fill(x, y, shapes.Iota(data.Train.Len())); err != nil {
		t.Fatal(err)
	}
	width := x.Shape()[1]
	var sums [4]float64
	for i, target := range y.Float32s() {
		feature := x.Float32s()[i*width]
		floats.Add(sums[:], dense.Convert[float64]([]float32{feature, feature * feature, target, target * target}))
	}
	if !floats.EqualApprox(sums[:], []float64{0, 15, 0, 15}, 1e-5) || width-1 >= 15 {
		t.Errorf("the 15 training rows have the sums %v, and %d of the 15 colors", sums, width-1)
	}
}
