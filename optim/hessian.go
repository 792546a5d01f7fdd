package optim

import (
	"math"
	"slices"
)

// Curvature is a [Problem] that provides its Hessian. For any other problem, the
// Hessian is estimated by finite differences of the gradient.
type Curvature interface {
	Problem
	// HessianAt returns the Hessian at w. It is valid until w or the problem's
	// data changes, or HessianAt is called again.
	HessianAt(w Vector) (Hessian, error)
}

// A Hessian is a matrix of second derivatives, accessed through Hessian-vector products.
type Hessian interface {
	// MulVec stores Hv in hv.
	MulVec(hv, v Vector) error
}

// A DenseHessian can compute all its elements faster than by one product per column.
type DenseHessian interface {
	Hessian
	// Dense returns the elements in row-major order, in a new vector.
	Dense() (Vector, error)
}

// WithHessian returns f with its exact Hessian, which hessian stores in h in row-major order.
func (f Func) WithHessian(hessian func(w, h []float64)) Curvature { return funcWithHessian{f, hessian} }

type funcWithHessian struct {
	Func
	hessian func(w, h []float64)
}

func (f funcWithHessian) HessianAt(w Vector) (Hessian, error) {
	if w.data64 == nil {
		return nil, errNeedsFloat64
	}
	if err := checkHessianFits(w.Len(), 1); err != nil {
		return nil, err
	}
	h := make(explicitHessian, w.Len()*w.Len())
	f.hessian(w.data64, h)
	return h, nil
}

// An explicitHessian stores every element, in row-major order.
type explicitHessian []float64

func (m explicitHessian) Dense() (Vector, error) { return VectorOf(slices.Clone(m)), nil }

func (m explicitHessian) MulVec(hv, v Vector) error {
	for i, n := 0, v.Len(); i < n; i++ {
		hv.SetAt(i, VectorOf(m[i*n:][:n]).Dot(v))
	}
	return nil
}

func hessianAt(p Problem, w Vector) (Hessian, error) {
	if c, ok := p.(Curvature); ok {
		return c.HessianAt(w)
	}
	return &finiteDifferenceHessian{p, w, w.Clone(), w.Clone()}, nil
}

// A finiteDifferenceHessian estimates Hessian-vector products by central differences of the gradient.
type finiteDifferenceHessian struct {
	problem                Problem
	w, point, backwardGrad Vector
}

func (d *finiteDifferenceHessian) MulVec(hv, v Vector) error {
	norm := v.Norm()
	if norm == 0 {
		hv.Clear()
		return nil
	}
	// The step h is relative to the magnitude of the coordinates that v perturbs.
	d.point.Mul(d.w, v)
	h := math.Cbrt(d.w.machineEpsilon()) * max(1, d.point.Norm()/norm) / norm
	for i, grad := range []Vector{hv, d.backwardGrad} {
		d.point.Copy(d.w)
		d.point.AddScaled(float64(1-2*i)*h, v)
		if _, err := d.problem.Eval(d.point, grad); err != nil {
			return err
		}
	}
	hv.Sub(hv, d.backwardGrad)
	hv.Affine(0.5/h, hv, 0)
	return nil
}

// computeSymmetricHessian returns (H + Hᵀ)/2 in float64. w gives the size and element type of h.
func computeSymmetricHessian(h Hessian, w Vector) ([]float64, error) {
	n := w.Len()
	elements, err := computeHessianElements(h, w)
	if err != nil {
		return nil, err
	}
	if !elements.IsFinite() {
		return nil, errHessianNotFinite
	}
	symmetric := make([]float64, n*n)
	for i := range symmetric {
		symmetric[i] = (elements.At(i) + elements.At(i%n*n+i/n)) / 2
	}
	return symmetric, nil
}

func computeHessianElements(h Hessian, w Vector) (Vector, error) {
	if dense, ok := h.(DenseHessian); ok {
		return dense.Dense()
	}
	n := w.Len()
	elements, unit := w.Zeros(n*n), w.Zeros(n)
	for i := range n {
		unit.SetAt(i, 1)
		if err := h.MulVec(elements.Slice(i*n, (i+1)*n), unit); err != nil {
			return Vector{}, err
		}
		unit.SetAt(i, 0)
	}
	return elements, nil
}
