package identity

import (
	"reflect"
	"testing"

	"github.com/descent/descent/datasets"
)

func TestFindMismatch(t *testing.T) {
	stored := []Field{{"batch", "64"}, {"loss", "mse"}}
	for name, test := range map[string]struct {
		current  []Field
		expected *Mismatch
	}{
		"different order":  {[]Field{{"loss", "mse"}, {"batch", "64"}}, nil},
		"field not stored": {[]Field{{"l2", "0"}, {"batch", "64"}}, nil},
		"different values": {[]Field{{"loss", "mae"}, {"batch", "32"}}, &Mismatch{"loss", "mse", "mae"}},
	} {
		if got := FindMismatch(stored, test.current); !reflect.DeepEqual(got, test.expected) {
			t.Errorf("%s: got %v, expected %v", name, got, test.expected)
		}
	}
}

func TestDescribeDataset(t *testing.T) {
	data, err := datasets.Classification([][]float64{{1}, {2}}, []int{0, 1})
	if err != nil {
		t.Fatal(err)
	}
	for got, expected := range map[string]string{
		DescribeDataset(data, CheckpointFormat): "2 examples with fingerprint " + data.Fingerprint(),
		DescribeDataset(data, StudyFormat):      "2 examples, fingerprint " + data.Fingerprint(),
		DescribeDataset(nil, CheckpointFormat):  "none",
	} {
		if got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestConvertToVersion1ChangesOnlyTheModel(t *testing.T) {
	fields := []Field{{"model", "shared(a,dense(2)) relu"}, {"methods", "shared(x)"}}
	expected := []Field{{"model", "custom relu"}, {"methods", "shared(x)"}}
	if got := ConvertToVersion1(fields, "model"); !reflect.DeepEqual(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
	if GetValue(fields, "model") != "shared(a,dense(2)) relu" {
		t.Errorf("the argument changed to %v", fields)
	}
}
