package datasets_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/preprocess"
)

const cleanTable = `id,size,town,day,kind
1,1234.5,Zürich,2024-01-31,cat
2,NA,Rome,2024-02-01,dog
3,-0.25,Zürich,2024-03-04,cat
4,7.125,,2024-12-25,
5,2000,Rome,2024-06-07,dog
6,3,,2024-06-08,dog
`

func replaceInCleanTable(pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(cleanTable)
}

func reformatDates(template string) string {
	return regexp.MustCompile(`(\d{4})-(\d\d)-(\d\d)`).ReplaceAllString(cleanTable, template)
}

func TestTableDialectsYieldEqualExamples(t *testing.T) {
	encodeDay := func(days float64) []float64 {
		year, week := 2*math.Pi*days/365.2425, 2*math.Pi*days/7
		return []float64{days, math.Sin(year), math.Cos(year), math.Sin(week), math.Cos(week)}
	}
	expected := fmt.Sprintf("%.9g", slices.Concat( // size and its missing indicator, Rome, Zürich and their missing indicator, the day
		[]float64{1234.5, 0, 0, 1, 0}, encodeDay(19753), []float64{math.NaN(), 1, 1, 0, 0}, encodeDay(19754), []float64{-0.25, 0, 0, 1, 0}, encodeDay(19786),
		[]float64{2000, 0, 1, 0, 0}, encodeDay(19881), []float64{3, 0, 0, 0, 1}, encodeDay(19882),
	))
	for name, contents := range map[string]string{
		"clean":               cleanTable,
		"gzipped":             string(encodeGzip([]byte(cleanTable))),
		"tabs":                replaceInCleanTable(",", "\t"),
		"decimal commas":      replaceInCleanTable(",", ";", ".", ","),
		"thousands points":    replaceInCleanTable("1234.5", "1.234,5", "2000", "2.000", ",", ";", ".", ","),
		"thousands commas":    replaceInCleanTable("1234.5", `"1,234.5"`, "2000", `"2,000"`),
		"Windows":             "\ufeff" + replaceInCleanTable("\n", "\r\n"),
		"old Mac":             strings.TrimSuffix(replaceInCleanTable("\n", "\r"), "\r"),
		"UTF-16":              must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaceInCleanTable(",", "\t"))),
		"quotes and spaces":   regexp.MustCompile(`[^,\n]+`).ReplaceAllString(cleanTable, ` "$0" `),
		"empty rows":          replaceInCleanTable("dog\n", "dog\n\n  \n,,,,\n"),
		"an empty column":     replaceInCleanTable("\n", ",\n"),
		"a title":             "Pets, by kind\nkind:,all\n\n" + cleanTable,
		"a padded title":      "sep=,\nPets,,,,\n,,,,\n" + cleanTable,
		"letter case":         replaceInCleanTable("size,town,day,kind", "Size, TOWN ,day,KIND", "3,-0.25,Zürich", "3,-0.25,zu\u0308rich"),
		"other numbers":       replaceInCleanTable("NA", "n/a", "-0.25", "−2.5e-1", "2000", "+2000.0"),
		"day first":           reformatDates("$3/$2/$1"),
		"month first":         reformatDates("$2/$3/$1"),
		"dotted dates":        reformatDates("$3.$2.$1 00:00"),
		"names of the months": replaceInCleanTable("2024-01-31", "31 Jan 2024", "2024-02-01", `"February 1, 2024"`),
	} {
		data, err := prepareFile(t, contents, datasets.Options{Target: "kind"}, datasets.Split{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		x, y, _ := data.Train.Tensors(tensor.Float64)
		if actual := fmt.Sprintf("%.9g", x.Float64s()); actual != expected || !slices.Equal(y.Float64s(), []float64{0, 1, 0, 1, 1}) {
			t.Errorf("%s: read %s and %v, expected %s", name, actual, y, expected)
		}
	}
}

func TestInvalidTableErrors(t *testing.T) {
	var weights strings.Builder
	for i := range 30 {
		fmt.Fprintf(&weights, "%d kg,%d\n", i, i%2)
	}
	for contents, expected := range map[string]string{
		replaceInCleanTable("2000", "lots"):             `line 6, column "size": "lots" is not a number`,
		replaceInCleanTable("2000", "inf"):              `"inf" is not a number`,
		replaceInCleanTable("2024-06-07", "soon"):       `line 6, column "day": "soon" is not a date`,
		replaceInCleanTable("2000", `"2,5"`):            `"2,5" has a different format than "1234.5" on line 2`,
		replaceInCleanTable("kind\n", "kind\n,cm,,,\n"): `line 2, column "size": "cm" is not a number`,
		replaceInCleanTable("town", "SIZE"):             `two columns are named "size"`,
		replaceInCleanTable("kind", "sort"):             `there is no column "kind"; the columns are "id, size, town, day, sort"`,
		replaceInCleanTable("Zürich", "Z\xfcrich"):      "not valid UTF-8",
		cleanTable + "Total,9,,,\n":                     "a row of totals",
		cleanTable + "7,12":                             "line 8 has 2 cells, but the table has 5 columns",
		cleanTable + `7,1,"Rome`:                        "line 8 has an unterminated quote",
		string(encodeGzip([]byte(cleanTable))[:60]):     "truncated",
		"a,kind\n01/02/2024,x\n03/02/2024,y\n":          "set --dates to dmy or mdy",
		"a;kind\n1.234;x\n2;y\n":                        "set --decimal to point or comma",
		"a,kind\n" + weights.String():                   `"0 kg" is not a number`,
		"a,kind\n":                                      "no rows",
		"":                                              "empty",
		"<!DOCTYPE html>\n<p>a,b":                       "a web page",
		string(encodeGzip([]byte(cleanTable + strings.Repeat(strings.Repeat(" ", 99_999)+"\n", 400)))): "decompress it first",
	} {
		_, err := prepareFile(t, contents, datasets.Options{Target: "kind"}, datasets.Split{})
		expectError(t, err, expected)
	}
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{cleanTable, reformatDates("$3/$2/$1 1:30 PM"), replaceInCleanTable(",", ";", ".", ","), "1,2\n3,\"4\"\"\"\r5,6", "a\n1\n"} {
		f.Add(seed, "kind")
		f.Add(seed, "2")
	}
	f.Fuzz(func(t *testing.T, contents, target string) {
		data, err := prepareFile(t, contents, datasets.Options{Target: target}, datasets.Split{})
		if err != nil {
			return
		}
		p := data.Train.Preparation()
		if err := (*preprocess.Preprocessor)(p).Validate(); err != nil {
			t.Fatal(err)
		}
		for batch, err := range p.Inputs(strings.NewReader(contents), datasets.Format{}) {
			if err == nil && !slices.Equal(batch.Shape()[1:], p.Shape) {
				t.Errorf("a batch has shape %v, for inputs of shape %v", batch.Shape(), p.Shape)
			}
		}
	})
}
