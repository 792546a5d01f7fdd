package datasets_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/datasets"
)

func TestMatchColumnsByPosition(t *testing.T) {
	row := func(i int) string { return fmt.Sprintf("%d.5,0.%d,%d.5", i%10, i%9, 30+i) }
	p := fitPreparation(t, formatTable("a,b,y", row), "y")
	expectInputs(t, p, "0,1\n5.5,0.25\n", 5.5, 0.25)
	expectInputs(t, p, "0,1\n", 0, 1)
	expectInputs(t, p, "1.5,0.25,40\n2.5,0.5,50\n", 1.5, 0.25, 2.5, 0.5)
	const integersFirst = "1,0.25,40\n2,0.5,50\n"
	expectInputsError(t, p, integersFirst, "set --positional")
	if actual, err := readInputs(p, integersFirst, datasets.Format{Positional: true}); !slices.Equal(actual, []float64{1, 0.25, 2, 0.5}) {
		t.Errorf("with Positional: got %v with error %v", actual, err)
	}
	// A class name cannot be the last input, so these integers are not row numbers.
	classifier := fitPreparation(t, formatTable("a,b,y", func(i int) string { return fmt.Sprint(i, ",", i%9, ",k", i%2) }), "y")
	expectInputs(t, classifier, "1,3,k0\n2,4,k1\n", 1, 3, 2, 4)
	for _, indexed := range []string{"0,5.5,0.25\n1,2.5,0.5\n", "73,5.5,0.25\n18,2.5,0.5\n", ",0,1\n0,5.5,0.25\n"} {
		expectInputsError(t, p, indexed, "row numbers")
	}
	p = fitPreparation(t, formatTable(",a,b,y", func(i int) string { return fmt.Sprint(i, ",", row(i)) }), "y")
	expectInputs(t, p, "0,5.5,0.25\n1,2.5,0.5\n", 5.5, 0.25, 2.5, 0.5)
	expectInputsError(t, p, "5.5,0.25,40\n", "row numbers")
	expectInputs(t, fitPreparation(t, formatTable("2019,2020,2021", row), "2021"), "2020,2019\n1,2\n", 2, 1)
}

func TestPredictChecksCategoriesAndSummaryRows(t *testing.T) {
	p := fitPreparation(t, formatTable("x,quality,y", func(i int) string { return fmt.Sprint(i, ",", []string{"average", "good"}[i%2], ",", i%3) }), "y")
	expectInputsError(t, p, "x,quality\n1,0\n2,1\n", `column "quality" contains 0, 1, but its training categories are average, good`)
	for contents, expected := range map[string]int{"x,quality\n1,A\n2,G\n": 1, "x,quality\n1,A\n2,good\n": 0, "x,quality\n1,\n": 0} {
		warnings := 0
		must(readInputs(p, contents, datasets.Format{Warn: func(string) { warnings++ }}))
		if warnings != expected {
			t.Errorf("%q gives %d warnings, expected %d", contents, warnings, expected)
		}
	}
	expectInputs(t, p, "x,quality\n1,good\n2,average\n", 1, 0, 1, 2, 1, 0)
	for _, rows := range []int{2, 9_999, 10_000} { // on either side of the end of a batch
		expectInputsError(t, p, "x,quality\n"+strings.Repeat("1,good\n", rows)+"9,Total\n", "a row of totals")
	}
}

func TestStreamUsesOneConvention(t *testing.T) {
	const rowCount = 12_000 // more than one batch
	numbers := fitPreparation(t, formatCycledTable("1.5", "2.5"), "y")
	contents := "w;x\n" + strings.Repeat("1.234;1\n", rowCount)
	expectInputsError(t, numbers, contents+"1.234,5;1\n", `"1.234" was read as point, but "1.234,5" on line 12002 contradicts that; set --decimal`)
	expectInputsError(t, numbers, contents+"7;1,5\n", `"1,5" on line 12002`)
	for decimal, expected := range map[string]float64{"comma": 1234, "point": 1.234} {
		if features := must(readInputs(numbers, contents+"1.234,5;1\n", datasets.Format{Decimal: decimal})); features[0] != expected || features[2*rowCount-2] != expected {
			t.Errorf("decimal %s: got %v and %v, expected %v", decimal, features[0], features[2*rowCount-2], expected)
		}
	}
	must(readInputs(numbers, contents+"2.5;1\n", datasets.Format{}))

	dateTable := formatCycledTable("31/01/2024", "01/02/2024")
	contents = "w;x\n" + strings.Repeat("01/02/2024;1\n", rowCount) + "01/31/2024;1\n"
	expectInputsError(t, fitPreparation(t, dateTable, "y"), contents, `on line 12002 contradicts that; set --dates`)
	// Categories that match as typed do not depend on the date order.
	must(readInputs(fitStoredPreparation(t, dateTable, datasets.Options{Target: "y", Categorical: []string{"w"}}), contents, datasets.Format{}))
}

func TestRecordsAreIndependent(t *testing.T) {
	for _, c := range []struct {
		trainingCells, records []string
		expected               []float64
	}{
		{[]string{"1.5", "2.5"}, []string{"1.234", "1.234,5"}, []float64{1.234, 1234.5}},
		{[]string{"1,5", "2,5"}, []string{"1,234", "2.5"}, []float64{1.234, 2.5}},
		{[]string{"31/01/2024", "01/02/2024"}, []string{"01/02/2024", "01/31/2024"}, []float64{19754, 19753}},
	} {
		p := fitPreparation(t, formatCycledTable(c.trainingCells...), "y")
		features := must(p.Records(map[string]string{"w": c.records[0], "x": "1"}, map[string]string{"w": c.records[1], "x": "1"})).Float64s()
		if actual := []float64{features[0], features[p.Shape[0]]}; !slices.Equal(actual, c.expected) {
			t.Errorf("records %q: got %v, expected %v", c.records, actual, c.expected)
		}
	}
	_, err := fitPreparation(t, formatCycledTable("1.234,5", "2,5"), "y").Records(map[string]string{"w": "1.234", "x": "1"})
	expectError(t, err, "could have a thousands separator or a decimal mark")
}

func TestEmptyRowsKeepPredictionsAligned(t *testing.T) {
	twoColumns := fitPreparation(t, formatCycledTable("1.5", "2.5"), "y")
	for contents, expected := range map[string]string{
		"w,x\n1,2\n,\nNA,NA\n\n3,4\n":       "[1 2 NaN NaN NaN NaN 3 4]",
		",\nw,x\n,\n1,2\n\n\n":              "[NaN NaN 1 2]",
		"w\tx\r\n1\t2\r\n\t\r\n":            "[1 2 NaN NaN]",
		"w,x\n1,2\n,\n,\n,\n":               "[1 2]",
		",\n5.5,2\n\"\",\"\"\n,\n\n1.5,4\n": "[NaN NaN 5.5 2 NaN NaN NaN NaN 1.5 4]",
	} {
		expectFeatures(t, twoColumns, contents, expected)
	}
	expectInputsError(t, twoColumns, "w,x,note\n1,2,a\n1,2,Total\n,,\n", "a row of totals")
	if features := must(readInputs(twoColumns, "w,x\n"+strings.Repeat(",\n", 25_000)+"1,2\n", datasets.Format{})); len(features) != 2*25_001 {
		t.Errorf("got %d rows, expected 25001", len(features)/2)
	}
	oneColumn := fitPreparation(t, formatTable("x,y", func(i int) string { return fmt.Sprint(i, ",", i%2) }), "y")
	for contents, expected := range map[string]string{
		"x\n1\n\n3\n\n\n":          "[1 NaN 3]",
		"x\n1\n\"\"\n\"\"\n":       "[1 NaN NaN]",
		"x\r\r\n1\r\r\n3\r\r\n":    "[1 3]",
		"\n\nx\r\n\r\n1\r\n\r\n\n": "[NaN 1]",
	} {
		expectFeatures(t, oneColumn, contents, expected)
	}
}

func TestSemicolonFileDoesNotInheritDecimalPoint(t *testing.T) {
	p := fitPreparation(t, formatCycledTable("1.5", "2.5"), "y")
	expectInputsError(t, p, "w;x\n50,125;1\n", "set --decimal")
	expectInputs(t, p, "w;x\n50,125;1,5\n", 50.125, 1.5)
	expectInputs(t, p, "w,x\n\"50,125\",1\n", 50125, 1)
}
