package op

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/descent/descent/internal/shapes"
)

// Solve gives the X for which A·X = B. Its inputs are A, of shape (…, n, n), and B,
// of shape (…, n, k), with the same leading axes. A singular A is an error.
type Solve struct{}

func (Solve) String() string { return "solve" }

func (Solve) InferShape(in [][]int) ([]int, error) {
	a, b := in[0], in[1]
	if len(a) < 2 || a[len(a)-1] != a[len(a)-2] {
		return nil, errors.New("the matrix is not square")
	}
	if len(b) != len(a) || !slices.Equal(a[:len(a)-1], b[:len(b)-1]) {
		return nil, errors.New("the right-hand side does not have a row for each row of the matrix")
	}
	return b, nil
}

func (Solve) Eval(out Array, in []Array) error {
	n, k := out.Shape[len(out.Shape)-2], out.Shape[len(out.Shape)-1]
	var lapack gonum.Implementation
	pivots := make([]int, n)
	copy(out.Data, in[1].Data)
	for matrix := range len(out.Data) / (n * k) {
		lu := slices.Clone(in[0].Data[matrix*n*n:][:n*n])
		lapack.Dgetf2(n, n, lu, n, pivots)
		if err := CheckPivots(lu, n, n, matrix); err != nil {
			return err
		}
		lapack.Dgetrs(blas.NoTrans, n, k, lu, n, pivots, out.Data[matrix*n*k:], k)
	}
	return nil
}

// CheckPivots returns an error if lu, the row-major LU factorization of the n×n matrix at
// an index of a batch, has a pivot that is no larger than its own rounding error. Unlike a
// bound on the condition number, this accepts a matrix whose rows or columns differ in scale.
func CheckPivots(lu []float64, n, stride, matrix int) error {
	const epsilon = 0x1p-52
	for i := range n {
		cancelled := 0.0
		for j := range i {
			cancelled += math.Abs(lu[i*stride+j] * lu[j*stride+i])
		}
		if math.Abs(lu[i*stride+i]) <= float64(n)*epsilon*cancelled && !math.IsInf(cancelled, 0) {
			return fmt.Errorf("matrix %d is singular: column %d is zero or a linear combination of earlier columns", matrix, i)
		}
	}
	return nil
}

func (s Solve) Gradients(in []Expr, out, grad Expr) []Expr {
	rightGrad := in[0].T().Apply(s, grad)
	return []Expr{rightGrad.MatMul(out.T()).neg(), rightGrad}
}

// batch turns the batch axis into more right-hand sides, which share one factorization.
func (s Solve) batch(b batchOperands) Expr {
	if isSet(b.batched[0]) {
		return b.applyPerRow(s)
	}
	return SolveBroadcast(b.in[0], b.batched[1])
}

// SolveBroadcast applies Solve to operands of at least two axes, whose leading axes
// broadcast. A matrix is factorized once for all the right-hand sides along axes that only b has.
func SolveBroadcast(a, b Expr) Expr {
	aShape, bShape := a.Shape(), b.Shape()
	if a.Builder.Err() != nil {
		return Expr{Builder: a.Builder}
	}
	batch, err := shapes.Broadcast(aShape[:len(aShape)-2], bShape[:len(bShape)-2])
	if err != nil {
		return a.Builder.Fail("solve of %s: %w", formatShapes([][]int{aShape, bShape}), err)
	}
	rows, cols := bShape[len(bShape)-2], bShape[len(bShape)-1]
	sharedAxes := len(batch) + 2 - len(aShape)
	repeats, matrixBatch := shapes.Size(batch[:sharedAxes]), batch[sharedAxes:]
	a = a.BroadcastTo(slices.Concat(matrixBatch, aShape[len(aShape)-2:]))
	b = b.BroadcastTo(slices.Concat(batch, []int{rows, cols}))
	if repeats == 1 {
		return a.Apply(Solve{}, b.Reshape(slices.Concat(matrixBatch, []int{rows, cols}))).Reshape(b.Shape())
	}
	swap := Transpose{Order: []int{1, 0, 2}}
	rowCount := shapes.Size(matrixBatch) * rows
	wide := b.Reshape([]int{repeats, rowCount, cols}).Apply(swap).Reshape(slices.Concat(matrixBatch, []int{rows, repeats * cols}))
	return a.Apply(Solve{}, wide).Reshape([]int{rowCount, repeats, cols}).Apply(swap).Reshape(b.Shape())
}
