package datasets_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
)

func encodeGzip(data []byte) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = w.Write(data)
	_ = w.Close()
	return buffer.Bytes()
}

func readExamples(t testing.TB, s *datasets.Set) (inputs, targets []float64) {
	t.Helper()
	x, y, err := s.Tensors(tensor.Float64)
	if err != nil {
		t.Fatal(err)
	}
	return x.Float64s(), y.Float64s()
}

func expectError(t testing.TB, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %q, expected %q", err, expected)
	}
}

func prepareFS(directory fstest.MapFS) (*datasets.Set, error) {
	source, err := datasets.ReadFS(directory, datasets.Options{})
	if err != nil {
		return nil, err
	}
	data, err := source.Prepare(datasets.Split{})
	if err != nil {
		return nil, err
	}
	return data.Train, nil
}

func reloadPreparation(p *datasets.Preparation) (loaded *datasets.Preparation) {
	must(0, json.Unmarshal(must(json.Marshal(p)), &loaded))
	return loaded
}

// formatTable returns a header and 40 rows.
func formatTable(header string, row func(i int) string) string {
	for i := range 40 {
		header += "\n" + row(i)
	}
	return header + "\n"
}

func fitPreparation(t *testing.T, contents, target string) *datasets.Preparation {
	t.Helper()
	return must(prepareFile(t, contents, datasets.Options{Target: target}, datasets.Split{})).Train.Preparation()
}

func readInputs(p *datasets.Preparation, contents string, format datasets.Format) (all []float64, err error) {
	for batch, err := range p.Inputs(strings.NewReader(contents), format) {
		if err != nil {
			return nil, err
		}
		all = append(all, batch.Float64s()...)
	}
	return all, nil
}

func expectInputs(t *testing.T, p *datasets.Preparation, contents string, expected ...float64) {
	t.Helper()
	if actual, err := readInputs(p, contents, datasets.Format{}); err != nil || len(actual) != len(expected) || !floats.EqualApprox(actual, expected, 1e-12) {
		t.Errorf("%q gives %v, %v; expected %v", contents, actual, err, expected)
	}
}

func expectInputsError(t *testing.T, p *datasets.Preparation, contents, expected string) {
	t.Helper()
	_, err := readInputs(p, contents, datasets.Format{})
	expectError(t, err, expected)
}

// expectNotes checks that the notes, or else the error, include a text.
func expectNotes(t *testing.T, data *datasets.Data, err error, expected string) {
	t.Helper()
	if err != nil {
		expectError(t, err, expected)
	} else if actual := strings.Join(data.Notes, " "); !strings.Contains(actual, expected) {
		t.Errorf("got the notes %q, expected %q", actual, expected)
	}
}

// formatCycledTable returns 40 rows whose column w cycles through cells, beside an input x and a target y.
func formatCycledTable(cells ...string) string {
	return formatTable("w;x;y", func(i int) string { return fmt.Sprint(cells[i%len(cells)], ";", i, ";", i%2) })
}

// fitStoredPreparation returns a preparation after a round trip through JSON, as in a model file.
func fitStoredPreparation(t *testing.T, contents string, options datasets.Options) *datasets.Preparation {
	t.Helper()
	data, err := prepareFile(t, contents, options, datasets.Split{})
	if err != nil {
		t.Fatal(err)
	}
	return decodePreparation(t, must(json.Marshal(data.Train.Preparation())))
}

func decodePreparation(t *testing.T, text []byte) (p *datasets.Preparation) {
	t.Helper()
	if err := json.Unmarshal(text, &p); err != nil {
		t.Fatal(err)
	}
	return p
}

// expectFeatures is like expectInputs, but NaN equals NaN.
func expectFeatures(t *testing.T, p *datasets.Preparation, contents, expected string) {
	t.Helper()
	if features, err := readInputs(p, contents, datasets.Format{}); err != nil || fmt.Sprint(features) != expected {
		t.Errorf("%q: got %v with error %v, expected %s", contents, features, err, expected)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func prepareFile(t testing.TB, contents string, options datasets.Options, split datasets.Split) (*datasets.Data, error) {
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := datasets.Read(path, options)
	if err != nil {
		return nil, err
	}
	return source.Prepare(split)
}
