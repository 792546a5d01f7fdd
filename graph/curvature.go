package graph

import (
	"cmp"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/optim"
)

// maxDenseHessianElements bounds the total size of the values in a plan for the whole
// Hessian. A larger Hessian is computed one column at a time.
const maxDenseHessianElements = 1 << 26

// HessianAt implements [optim.Curvature]. The work that all products at one
// point share is done once, by the first of them.
func (o *Objective) HessianAt(w optim.Vector) (optim.Hessian, error) {
	if err := o.checkVector(w); err != nil {
		return nil, err
	}
	h := &hessian{objective: o, w: w}
	elements := 0.0
	for _, x := range op.TopologicalSort(toExprs(o.grads)...) {
		elements += float64(x.Size())
	}
	if elements*float64(w.Len()) <= maxDenseHessianElements {
		return denseHessian{h}, nil
	}
	return h, nil
}

type hessian struct {
	objective *Objective
	w         optim.Vector
}

func (o *Objective) compileHVP() (err error) {
	if o.hvpPlan != nil {
		return nil
	}
	tangents := make([]Node, len(o.params))
	for i, x := range o.params {
		// With values on these variables, the graph still runs on the tape machine.
		tangents[i] = o.graph.Param("tangent", dense.Zeros(o.graph.Dtype(), x.Shape()))
	}
	o.hvpPlan, err = o.compile(pullback("HVP", o.grads, tangents, o.params), tangents, nil)
	return err
}

func (h *hessian) MulVec(hv, v optim.Vector) error {
	o := h.objective
	err := cmp.Or(o.checkDistinct(v, hv), o.checkDistinct(h.w, hv), o.compileHVP())
	if err != nil {
		return err
	}
	plan := o.hvpPlan
	o.bindInputs(plan, plan.params, h.w)
	o.bindInputs(plan, plan.tangents, v)
	o.bindOutputs(plan, hv)
	if err := plan.prepareRun(); err != nil {
		return err
	}
	if o.primalOwner == h {
		return plan.RunTangent()
	}
	o.primalOwner = nil
	err = plan.Run()
	if err == nil {
		o.primalOwner = h
	}
	return err
}

// A denseHessian can also compute all its columns at once.
type denseHessian struct{ *hessian }

func (h denseHessian) Dense() (optim.Vector, error) {
	o := h.objective
	if o.hessianPlan == nil {
		plan, err := o.compile([]Node{Jacobian(concatFlattened(o.grads), o.params...)}, nil, nil)
		if err != nil {
			return optim.Vector{}, err
		}
		o.hessianPlan = plan
	}
	plan := o.hessianPlan
	o.bindInputs(plan, plan.params, h.w)
	if err := plan.prepareRun(); err != nil {
		return optim.Vector{}, err
	}
	matrix := h.w.Zeros(h.w.Len() * h.w.Len())
	plan.bindOutput(0, matrix)
	return matrix, plan.Run()
}
