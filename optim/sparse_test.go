package optim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/descent/descent/optim"
)

func ExampleRowGradient() {
	gradient := optim.RowGradient{RowCount: 1_000_000, RowLength: 2}
	err := gradient.AddRows([]int{900, 7, 900}, 1, optim.VectorOf([]float32{1, 2, 3, 4, 5, 6}))
	fmt.Println(gradient.Rows(), gradient.Values(), err)
	// Output: [900 7] [6 8 3 4] <nil>
}

// tableProblem returns fixed tables.
type tableProblem struct {
	problemWithShapes
	tables []optim.RowGradient
}

func (tableProblem) HasSparseGradient() bool { return true }

func (p tableProblem) EvalSparse(_, _ optim.Vector) (float64, []optim.RowGradient, error) {
	return 0, p.tables, nil
}

func TestInvalidRowGradientsAreErrors(t *testing.T) {
	takeTableStep := func(tables ...optim.RowGradient) error {
		o := newOptimizer(t, optim.Groups{{"*", optim.NewSGD(1)}}, make([]float64, 8))
		_, err := o.Step(tableProblem{problemWithShapes{shapes: [][]int{{2, 2}, {4}}}, tables})
		return err
	}
	table, value32, value64 := optim.RowGradient{RowCount: 4, RowLength: 1}, optim.VectorOf([]float32{1}), optim.VectorOf([]float64{1})
	if err := table.AddRows([]int{3}, 1, value32); err != nil {
		t.Fatal(err)
	}
	for expected, err := range map[string]error{
		"row 4 is out of range":       table.AddRows([]int{4}, 1, value32),
		"got 1 values for 2 rows":     table.AddRows([]int{0, 1}, 1, value32),
		"differ in element type":      table.AddRows([]int{0}, 1, value64),
		"differs from the parameters": takeTableStep(table),
		"between the offsets 0 and 8": takeTableStep(optim.RowGradient{RowCount: 3, RowLength: 3}),
		"between the offsets 2 and 8": takeTableStep(optim.RowGradient{RowCount: 2, RowLength: 1}, optim.RowGradient{Offset: 1, RowCount: 1, RowLength: 1}),
		`beyond the tensor "t0"`:      takeTableStep(optim.RowGradient{RowCount: 3, RowLength: 2}),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}
