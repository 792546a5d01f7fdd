package datasets_test

import (
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
)

func encodeIDX(code byte, shape []int32, data any) []byte {
	file, _ := binary.Append([]byte{0, 0, code, byte(len(shape))}, binary.BigEndian, shape)
	file, _ = binary.Append(file, binary.BigEndian, data)
	return file
}

var (
	idxImages = encodeIDX(8, []int32{2, 1, 3}, []byte{0, 51, 255, 102, 0, 0})
	idxLabels = encodeIDX(8, []int32{2}, []byte{2, 0})
)

func newIDXDirectory(idxImages, idxLabels []byte) fstest.MapFS {
	return fstest.MapFS{"train-images-idx3-ubyte": {Data: idxImages}, "train-labels-idx1-ubyte": {Data: idxLabels}}
}

func TestIDXFileNameVariants(t *testing.T) {
	for name, directory := range map[string]fstest.MapFS{
		"plain":   {"train-images-idx3-ubyte": {Data: idxImages}, "train-labels-idx1-ubyte": {Data: idxLabels}},
		"gzipped": {"train-images-idx3-ubyte.gz": {Data: encodeGzip(idxImages)}, "train-labels-idx1-ubyte.gz": {Data: encodeGzip(idxLabels)}},
		"unpacked by a browser, and by hand": {
			"Train-Images.idx3-ubyte": {Data: idxImages}, "train-images-idx3-ubyte.gz": {Data: idxImages},
			"._train-images-idx3-ubyte": {}, "train-labels.idx1-ubyte": {Data: idxLabels},
		},
		"other types": {
			"my-train-images-idx3-ubyte": {Data: encodeIDX(0x0e, []int32{2, 1, 3}, []float64{0, 0.2, 1, 0.4, 0, 0})},
			"my-train-labels-idx1-ubyte": {Data: encodeIDX(0x0c, []int32{2}, []int32{2, 0})},
		},
	} {
		train, err := prepareFS(directory)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		x, y := readExamples(t, train)
		if !slices.Equal(x, []float64{0, 0.2, 1, 0.4, 0, 0}) || !slices.Equal(y, []float64{2, 0}) ||
			!slices.Equal(train.Shape(), []int{1, 1, 3}) || len(train.Classes()) != 3 {
			t.Errorf("%s: read %v of shape %v, and %v", name, x, train.Shape(), y)
		}
	}
}

func TestCorruptIDXIsRejected(t *testing.T) {
	corrupt := encodeGzip(idxImages)
	corrupt[len(corrupt)-6]++
	for _, c := range []struct {
		idxImages, idxLabels []byte
		expected             string
	}{
		{nil, idxLabels, "idx3-ubyte: the file is truncated"},
		{idxImages[:len(idxImages)-1], idxLabels, "truncated"},
		{encodeGzip(idxImages)[:20], idxLabels, "truncated"},
		{corrupt, idxLabels, "checksum"},
		{append(slices.Clone(idxImages), 0), idxLabels, "more data than the 2 examples"},
		{[]byte("<html>404"), idxLabels, `not an IDX file: it starts with "<htm"`},
		{encodeIDX(8, []int32{1 << 30, 1 << 30}, []byte{}), idxLabels, "more than the limit"},
		{encodeIDX(8, []int32{-1, 3}, []byte{}), idxLabels, "more than the limit"},
		{encodeIDX(8, []int32{0, 3}, []byte{}), idxLabels, "shorter than 1"},
		{idxImages, encodeIDX(8, []int32{3}, []byte{1, 2, 3}), "2 inputs but 3 targets"},
		{idxLabels, idxImages, "idx1-ubyte: expected 1 label per example, got 3"},
		{idxImages, encodeIDX(9, []int32{2}, []int8{0, -1}), "got label -1"},
	} {
		_, err := prepareFS(newIDXDirectory(c.idxImages, c.idxLabels))
		expectError(t, err, c.expected)
	}
	_, err := prepareFS(fstest.MapFS{"train-images-idx3-ubyte": {Data: idxImages}})
	expectError(t, err, "train-labels-idx1-ubyte is missing")
}

func TestCorruptSizeBoundsAllocation(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := prepareFS(newIDXDirectory(idxImages, encodeIDX(0x0d, []int32{1 << 24}, []float32{1})))
	runtime.ReadMemStats(&after)
	expectError(t, err, "truncated")
	if allocatedBytes := after.TotalAlloc - before.TotalAlloc; allocatedBytes > 16<<20 {
		t.Errorf("a file of 12 bytes cost %d", allocatedBytes)
	}
}

func FuzzIDX(f *testing.F) {
	f.Add(idxImages, idxLabels)
	f.Add(encodeGzip(idxImages), encodeIDX(0x0d, []int32{2}, []float32{1, 0}))
	f.Fuzz(func(t *testing.T, idxImages, idxLabels []byte) {
		if s, err := prepareFS(newIDXDirectory(idxImages, idxLabels)); err == nil {
			if _, y := readExamples(t, s); len(y) != s.Len() {
				t.Errorf("%d labels for %d examples", len(y), s.Len())
			}
		}
	})
}

func TestSampleMNIST(t *testing.T) {
	train, test, err := sample.MNIST()
	if err != nil {
		t.Fatal(err)
	}
	x, y := readExamples(t, test)
	if train.Len() != 10000 || test.Len() != 2000 || !slices.Equal(y[:5], []float64{7, 2, 1, 0, 4}) {
		t.Errorf("%d and %d images, starting with %v", train.Len(), test.Len(), y[:5])
	}
	numbers, err := datasets.Classification([][]float64{x}, []int{0})
	if err != nil {
		t.Fatal(err)
	}
	mean, stdDev := test.Moments()
	if m, d := numbers.Moments(); math.Abs(m-mean)+math.Abs(d-stdDev) > 1e-10 || math.Abs(mean-0.12) > 0.01 {
		t.Errorf("moments are %v and %v as pixels, but %v and %v as numbers", mean, stdDev, m, d)
	}
}
