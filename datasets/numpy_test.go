package datasets_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

func encodeNPY(descr, shape string, data any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, shape)
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return must(binary.Append(append(file, header...), binary.LittleEndian, data))
}

func encodeNPZ(arrays map[string][]byte) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, data := range arrays {
		must(must(archive.Create(name + ".npy")).Write(data))
	}
	_ = archive.Close()
	return buffer.String()
}

func TestNumPyMatrices(t *testing.T) {
	rowMajor := encodeNPY("<i2", "3, 2", []int16{1, 10, 2, 30, 4, 20})
	columnMajor := bytes.Replace(encodeNPY("<i2", "3, 2", []int16{1, 2, 4, 10, 30, 20}), []byte("False"), []byte("True "), 1)
	for _, file := range [][]byte{rowMajor, columnMajor} {
		set := must(prepareFile(t, string(file), datasets.Options{Target: "2"}, datasets.Split{})).Train
		if x, y, _ := set.Tensors(tensor.Float64); !slices.Equal(x.Float64s(), []float64{1, 2, 4}) || !slices.Equal(y.Float64s(), []float64{10, 30, 20}) {
			t.Errorf("read %v and %v", x, y)
		}
	}
	pair := encodeNPZ(map[string][]byte{"x": rowMajor, "y": encodeNPY("|u1", "2,", []byte{0, 1})})
	for file, expected := range map[string]string{
		string(rowMajor[:len(rowMajor)-1]):                      "truncated",
		string(encodeNPY("<f8", "99999999999, 9999", []byte{})): "more than the limit",
		string(encodeNPY("|O", "1, 1", []byte{})):               `dtype "O" is not supported`,
		pair:               "3 inputs but 2 targets",
		pair[:len(pair)-9]: "corrupt or truncated",
		encodeNPZ(map[string][]byte{"weights": rowMajor}): "but found weights.npy",
		encodeNPZ(map[string][]byte{"x_train": rowMajor}): "no array named like y_train",
	} {
		_, err := prepareFile(t, file, datasets.Options{Target: "2"}, datasets.Split{})
		expectError(t, err, expected)
	}
}

func FuzzNumPy(f *testing.F) {
	matrix := encodeNPY("<f4", "3, 2", dense.Convert[float32](shapes.Iota(6)))
	f.Add(matrix, encodeNPY("|u1", "3,", []byte{0, 1, 0}))
	f.Add(encodeNPY(">i2", "2, 1, 1, 3", make([]int16, 6)), encodeNPY("|b1", "2, 2", []byte{0, 1, 1, 0}))
	f.Add(matrix, encodeNPY("<U1", "3,", []rune("aba")))
	f.Fuzz(func(t *testing.T, x, y []byte) {
		if regexp.MustCompile(`\d{4}`).Match(slices.Concat(x, y)) {
			return // Large arrays are only slow.
		}
		for _, file := range []string{string(x), encodeNPZ(map[string][]byte{"x": x, "y": y})} {
			if data, err := prepareFile(t, file, datasets.Options{Target: "2"}, datasets.Split{}); err == nil {
				readExamples(t, data.Train)
			}
		}
	})
}

func TestFlattenedRowsFollowTrainingLayout(t *testing.T) {
	pixels := make([]byte, 2*5*2*3)
	for i := range pixels {
		pixels[i] = byte(4 * i)
	}
	file := encodeNPZ(map[string][]byte{"x": encodeNPY("|u1", "2, 5, 2, 3", pixels), "y": encodeNPY("|u1", "2,", []byte{0, 1})})
	set := must(prepareFile(t, file, datasets.Options{}, datasets.Split{})).Train
	expected, _ := readExamples(t, set)
	for _, shape := range []string{"2, 5, 2, 3", "2, 30"} {
		expectInputs(t, reloadPreparation(set.Preparation()), string(encodeNPY("|u1", shape, pixels)), expected...)
	}
}

func TestOneHotTargetsAreClasses(t *testing.T) {
	const classCount = 26
	for _, exampleShape := range []string{"2", "1, 2"} {
		arrays := map[string][]byte{}
		for split, rowCount := range map[string]int{"train": classCount - 1, "test": classCount} { // Training lacks the last class.
			x, y := make([]float64, 2*rowCount), make([]float64, rowCount*classCount)
			for row := range rowCount {
				x[2*row], y[row*classCount+row] = float64(row)+0.5, 1
			}
			arrays["x_"+split] = encodeNPY("<f8", fmt.Sprint(rowCount, ", ", exampleShape), x)
			arrays["y_"+split] = encodeNPY("<f8", fmt.Sprint(rowCount, ", ", classCount), y)
		}
		data := must(prepareFile(t, encodeNPZ(arrays), datasets.Options{}, datasets.Split{}))
		if _, y := readExamples(t, data.Test); len(data.Train.Classes()) != classCount || y[classCount-1] != classCount-1 {
			t.Errorf("shape %s: got classes %v and test targets %v", exampleShape, data.Train.Classes(), y)
		}
		_, err := prepareFile(t, encodeNPZ(arrays), datasets.Options{Task: "regression"}, datasets.Split{})
		expectError(t, err, "one-hot row of 26 classes")
	}
}

func TestLargeIntegerLabelsStayDistinct(t *testing.T) {
	file := encodeNPZ(map[string][]byte{
		"x": encodeNPY("<f8", "4, 1", []float64{1, 2, 3, 4}), "y": encodeNPY("<i8", "4,", []int64{1 << 53, 1<<53 + 1, 1 << 53, 1<<53 + 1}),
	})
	classes := must(prepareFile(t, file, datasets.Options{}, datasets.Split{})).Train.Classes()
	if actual, expected := strings.Join(classes, " "), "9007199254740992 9007199254740993"; actual != expected {
		t.Errorf("got classes %q, expected %q", actual, expected)
	}
}

func TestValidationArrays(t *testing.T) {
	arrays := map[string][]byte{"extra": nil}
	addSplit := func(split string, n int) {
		x := make([]float64, n)
		for i := range x {
			x[i] = math.Mod(float64(i), 2)
		}
		arrays["x_"+split], arrays["y_"+split] = encodeNPY("<f8", fmt.Sprint(n, ", 1"), x), encodeNPY("<f8", fmt.Sprint(n, ","), x)
	}
	addSplit("train", 6)
	addSplit("val", 3)
	data, err := prepareFile(t, encodeNPZ(arrays), datasets.Options{}, datasets.Split{})
	expectNotes(t, data, err, "Unused arrays: extra.")
	if data.Test.Len() != 3 {
		t.Errorf("the test set has %d examples, not the 3 of x_val", data.Test.Len())
	}
	addSplit("test", 2)
	data = must(prepareFile(t, encodeNPZ(arrays), datasets.Options{}, datasets.Split{Validation: 0.2}))
	if actual := []int{data.Train.Len(), data.Validation.Len(), data.Test.Len()}; !slices.Equal(actual, []int{6, 3, 2}) {
		t.Errorf("the splits have %v examples", actual)
	}
}

func TestIntegerLabelArrayWithManyClasses(t *testing.T) {
	x, integers, reals := make([]float64, 600), make([]int64, 600), make([]float64, 600)
	for i := range x {
		x[i], integers[i], reals[i] = float64(i), int64(i%30), float64(i%30)
	}
	for expected, y := range map[int][]byte{30: encodeNPY("<i8", "600,", integers), 0: encodeNPY("<f8", "600,", reals)} {
		p := fitPreparation(t, encodeNPZ(map[string][]byte{"x": encodeNPY("<f8", "600, 1", x), "y": y}), "")
		if actual := len(p.Target.Categories); actual != expected {
			t.Errorf("got %d classes, expected %d", actual, expected)
		}
	}
}
