package datasets_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/internal/dataset"
)

func TestInvalidSlicesAreRejected(t *testing.T) {
	_, err := datasets.Classification([][]float64{{1, 2}, {3}}, []int{0, 1})
	expectError(t, err, "row 1 has 1 values")
	_, err = datasets.Classification([][]float64{}, nil)
	expectError(t, err, "expected at least 1 row")
	_, err = datasets.Regression([][]float64{{1}, {2}}, [][]float64{{1}, {math.NaN()}})
	expectError(t, err, "targets: example 1 contains NaN")
	_, err = datasets.FromTensors(nil, nil)
	expectError(t, err, "nil")
}

func TestSplitIsSeededAndStratified(t *testing.T) {
	var x [][]float64
	var y []int
	for i := range 200 {
		x, y = append(x, []float64{float64(i)}), append(y, min(i%10, 2))
	}
	all, err := datasets.Classification(x, y)
	if err != nil {
		t.Fatal(err)
	}
	var holdouts [][]float64
	for _, seed := range []uint64{1, 1, 2} {
		remaining, holdout, err := all.Shuffle(9).Split(0.25, seed)
		if err != nil {
			t.Fatal(err)
		}
		remainingIDs, _ := readExamples(t, remaining)
		holdoutIDs, classes := readExamples(t, holdout)
		var counts [3]int
		for i, class := range classes {
			counts[int(class)]++
			if int(class) != y[int(holdoutIDs[i])] {
				t.Fatal("an example lost its label")
			}
		}
		union := slices.Sorted(slices.Values(slices.Concat(remainingIDs, holdoutIDs)))
		if counts != [3]int{5, 5, 40} || !slices.Equal(union, slices.Concat(x...)) {
			t.Errorf("held out %v of each class, from %d examples", counts, len(union))
		}
		holdouts = append(holdouts, holdoutIDs)
	}
	if !slices.Equal(holdouts[0], holdouts[1]) || slices.Equal(holdouts[0], holdouts[2]) {
		t.Error("the seed does not decide the split")
	}
	_, _, err = all.Split(0.001, 1)
	expectError(t, err, "leaves one split empty")
}

func TestPartitionedFillEqualsFill(t *testing.T) {
	images, _, _ := sample.MNIST()
	table := must(prepareFile(t, formatTable("x,color,y", func(i int) string { return fmt.Sprintf("%d,c%d,%d.5", i*i, i%19, i) }), datasets.Options{Target: "y"}, datasets.Split{}))
	for _, s := range []*datasets.Set{images.Head(3), table.Train.Head(3)} {
		x, y, _ := s.Tensors(tensor.Float64)
		partitionedX, partitionedY, _ := s.Tensors(tensor.Float64)
		err := s.Fill(x, y, []int{2, 0, 1})
		for partition := range 3 {
			err = errors.Join(err, (*dataset.Set)(s).FillPartition(partitionedX, partitionedY, []int{2, 0, 1}, partition, 3))
		}
		if err != nil || !x.Eq(partitionedX) || !y.Eq(partitionedY) {
			t.Errorf("partitioned fill differs from Fill; error: %v", err)
		}
		expectError(t, (*dataset.Set)(s).FillPartition(x, y, []int{2, 0, 1}, 3, 3), "partition 3 is out of range")
	}
}
