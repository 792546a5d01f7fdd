package optimtest

import (
	"errors"

	"github.com/descent/descent/optim"
)

// A quadraticProblem is offset + scale·Σ cᵢwᵢ²/2, with curvatures c between 1 and 2.
type quadraticProblem struct{ offset, scale float64 }

func (p quadraticProblem) getCurvature(i int) float64 { return p.scale * (1 + float64(i%7)/7) }

func (p quadraticProblem) Eval(w, grad optim.Vector) (float64, error) {
	for i := range w.Len() {
		grad.SetAt(i, p.getCurvature(i)*w.At(i))
	}
	return p.offset + w.Dot(grad)/2, nil
}

func (p quadraticProblem) HessianAt(optim.Vector) (optim.Hessian, error) { return p, nil }

func (p quadraticProblem) MulVec(hv, v optim.Vector) error {
	_, err := p.Eval(v, hv)
	return err
}

var (
	convexProblem       = quadraticProblem{scale: 1}
	zeroGradientProblem = quadraticProblem{}
)

// A problemWithLayout has a matrix, a vector, a scalar and a tensor with an axis of length 1.
type problemWithLayout struct {
	quadraticProblem
	n int
}

func (s problemWithLayout) Tensors() []optim.Tensor {
	const nonMatrixLength, cols = 5, 3
	rows := (s.n - nonMatrixLength) / cols
	if rows < 1 {
		return nil
	}
	return []optim.Tensor{
		{Name: "0.weight", Shape: []int{rows, cols}}, {Name: "0.bias", Shape: []int{s.n - rows*cols - 3}},
		{Name: "gain"}, {Name: "1.weight", Shape: []int{1, 2}},
	}
}

var errEvaluationFailed = errors.New("simulated evaluation error")

type failingProblem struct{ quadraticProblem }

func (failingProblem) Eval(_, _ optim.Vector) (float64, error) { return 0, errEvaluationFailed }
