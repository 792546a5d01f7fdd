package migrate

import (
	"reflect"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/optim"
)

// bindGradient returns the memory of the gradient of n, which it first binds to zeros if there is none.
func bindGradient(n *gorgonia.Node) (optim.Vector, error) {
	// Without a dual value, n.Grad returns the value of a node that gorgonia.Grad built.
	bound := reflect.ValueOf(n).Elem().FieldByName("boundTo").Elem()
	if !bound.IsValid() || bound.Type().String() != "*gorgonia.dualValue" {
		gorgonia.WithGrad(exprgraph.Value(dense.Zeros(n.Dtype(), n.Shape())))(n)
	}
	value, err := n.Grad()
	if err != nil {
		return optim.Vector{}, err
	}
	grad := exprgraph.Tensor(value)
	if err := dense.CheckShared(grad, n.Dtype()); err != nil {
		return optim.Vector{}, err
	}
	return dense.Vector(grad), nil
}

// accumulateGradient adds increment to the gradient of n.
func (m *Machine) accumulateGradient(n *gorgonia.Node, increment *tensor.Dense) error {
	grad, err := bindGradient(n)
	if err != nil {
		return err
	}
	if isTraining := dense.Vector(m.trainingFlag).At(0) != 0; !isTraining {
		// A zero gradient means that a solver has consumed the saved one.
		if _, isSaved := m.trainingGrads[n]; !isSaved || grad.Norm() == 0 {
			m.trainingGrads[n] = grad.Clone()
		}
	}
	grad.Add(grad, dense.Vector(increment))
	return nil
}

// discardEvaluationGradients restores the saved gradients, except those that a solver has since consumed.
func (m *Machine) discardEvaluationGradients() {
	for n, saved := range m.trainingGrads {
		if grad, err := bindGradient(n); err == nil && grad.Norm() != 0 {
			grad.Copy(saved)
		}
	}
	clear(m.trainingGrads)
}
