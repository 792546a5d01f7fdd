package op

import (
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// MatMul multiplies the matrices in the last two axes. Other axes broadcast.
type MatMul struct{ allInputsDifferentiable }

func (MatMul) String() string { return "matmul" }

func (MatMul) InferShape(in [][]int) ([]int, error) {
	a, b := in[0], in[1]
	if len(a) < 2 || len(b) < 2 {
		return nil, errors.New("a scalar is not a matrix")
	}
	i, j := len(a)-2, len(b)-2
	if a[i+1] != b[j] {
		return nil, fmt.Errorf("%d columns do not match %d rows", a[i+1], b[j])
	}
	batch, err := shapes.Broadcast(a[:i], b[:j])
	return append(batch, a[i], b[j+1]), err
}

func (MatMul) Eval(out Array, in []Array) error {
	a, b := in[0], in[1]
	row, col := len(out.Shape)-2, len(out.Shape)-1
	for index, y := range out.all() {
		i, j := index[row], index[col]
		for k := range a.Shape[len(a.Shape)-1] {
			index[row], index[col] = i, k
			x := *a.at(index...)
			index[row], index[col] = k, j
			*y += x * *b.at(index...)
		}
	}
	return nil
}

func (MatMul) Gradient(i int, in []Expr, _, grad Expr) Expr {
	if i == 0 {
		return grad.MatMul(in[1].T())
	}
	return in[0].T().MatMul(grad)
}

func (MatMul) batch(b batchOperands) Expr {
	in := b.alignRanks()
	return in[0].MatMul(in[1])
}

// MatMul applies MatMul. A batch of matrices times one matrix becomes a single
// 2-D matmul, so that the gradient of that matrix is a single matmul too.
func (x Expr) MatMul(y Expr) Expr {
	a, b := x.Shape(), y.Shape()
	if len(a) <= 2 || len(b) != 2 || a[len(a)-1] != b[0] {
		return x.Apply(MatMul{}, y)
	}
	return x.Reshape([]int{x.Size() / b[0], b[0]}).Apply(MatMul{}, y).Reshape(shapes.WithAxis(a, len(a)-1, b[1]))
}

// T swaps the last two axes, if there are two.
func (x Expr) T() Expr {
	rank := len(x.Shape())
	if rank < 2 {
		return x
	}
	order := shapes.Iota(rank)
	slices.Reverse(order[rank-2:])
	return x.Apply(Transpose{Order: order})
}
