package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/optim"
)

// An Objective is a loss node as an [optim.Problem], with exact curvature. Its
// point is one vector that holds each parameter's elements in turn. It compiles
// each plan when it is first needed, and is not safe for concurrent use.
type Objective struct {
	graph         *Graph
	params, grads []Node
	isParam       map[Node]bool
	offsets       []int // of each parameter in a point, and then the point's length

	values  map[Node]*tensor.Dense
	threads int

	gradientPlan, hvpPlan, hessianPlan *objectivePlan
	sparse                             sparseGradient
	// primalOwner is the Hessian whose primal values hvpPlan holds.
	primalOwner *hessian

	lossValue      optim.Vector
	watched        []Node // the loss first
	watchedValues  []optim.Vector
	watchedOutputs []output // without the loss
	state          objectiveState
}

// An objectivePlan is a plan that reads the parameters, and any tangents, from segments of vectors.
type objectivePlan struct {
	*executable
	params, tangents []*variable
}

// NewObjective returns a scalar as a function of some variables.
func NewObjective(loss Node, params ...Node) (*Objective, error) {
	g := loss.Graph()
	o := &Objective{
		graph: g, params: slices.Clone(params), grads: Grads(loss, params...),
		isParam: map[Node]bool{}, offsets: []int{0}, values: map[Node]*tensor.Dense{},
	}
	if err := g.Err(); err != nil {
		return nil, err
	}
	if len(params) == 0 {
		return nil, errors.New("expected at least 1 parameter, got 0")
	}
	for i, x := range params {
		if err := g.checkVariable(x); err != nil {
			return nil, fmt.Errorf("parameter %d: %w", i, err)
		}
		if o.isParam[x] {
			return nil, fmt.Errorf("parameter %q is given twice", x.Unwrap().Name())
		}
		o.isParam[x] = true
		o.offsets = append(o.offsets, o.offsets[i]+x.Size())
	}
	o.findTables()
	o.lossValue = dense.Vector(dense.Zeros(g.Dtype(), nil))
	o.watched, o.watchedValues = []Node{loss}, []optim.Vector{o.lossValue}
	return o, nil
}

func (o *Objective) compile(outputs, tangents, trainable []Node) (*objectivePlan, error) {
	e, err := newExecutable(outputs, tangents, trainable)
	if err != nil {
		return nil, err
	}
	e.SetThreads(o.threads)
	for x, value := range o.values {
		e.overrideWithTensor(e.byNode[x], value)
	}
	plan := &objectivePlan{executable: e}
	for _, x := range o.params {
		plan.params = append(plan.params, e.byNode[x])
	}
	for _, x := range tangents {
		plan.tangents = append(plan.tangents, e.byNode[x])
	}
	return plan, nil
}

func (o *Objective) forEachPlan(visit func(*objectivePlan)) {
	for _, plan := range []*objectivePlan{o.gradientPlan, o.sparse.plan, o.hvpPlan, o.hessianPlan} {
		if plan != nil {
			visit(plan)
		}
	}
}

// Set is like [Plan.Set], for the variables that are not parameters.
func (o *Objective) Set(variable Node, value *tensor.Dense) error {
	if err := o.graph.checkValue(variable, value); err != nil {
		return err
	}
	if o.isParam[variable] {
		return fmt.Errorf("setting %q: a parameter is read from the point that Eval receives", variable.Unwrap().Name())
	}
	o.values[variable], o.primalOwner = value, nil
	o.forEachPlan(func(plan *objectivePlan) { plan.overrideWithTensor(plan.byNode[variable], value) })
	return nil
}

// Watch returns a tensor in which each later Eval stores the value of a node.
func (o *Objective) Watch(x Node) (*tensor.Dense, error) {
	if !o.graph.getBuilder().CheckOperands("watch", x.expr) {
		return nil, o.graph.Err()
	}
	out, err := newOutput(x)
	if err == nil {
		o.watchedOutputs = append(o.watchedOutputs, out)
		o.watched, o.watchedValues = append(o.watched, x), append(o.watchedValues, out.buffer)
		o.gradientPlan, o.sparse.plan = nil, nil
	}
	return out.tensor, err
}

// SetThreads is like [Plan.SetThreads].
func (o *Objective) SetThreads(n int) {
	o.threads = n
	o.forEachPlan(func(plan *objectivePlan) { plan.SetThreads(n) })
}

// Bytes is like [Plan.Bytes] for the intermediate results of Eval, and of the
// sparse and curvature plans that have been used. It allocates none of that memory.
func (o *Objective) Bytes() (n int) {
	_ = o.compileGradient() // Eval returns the error.
	o.forEachPlan(func(plan *objectivePlan) { n += plan.Bytes() })
	return n
}

func (o *Objective) compileGradient() error {
	if o.gradientPlan != nil {
		return nil
	}
	plan, err := o.compile(slices.Concat(o.grads, o.watched), nil, o.params)
	if err != nil {
		return err
	}
	for i, value := range o.watchedValues {
		plan.bindOutput(len(o.params)+i, value)
	}
	o.gradientPlan = plan
	return nil
}

// Eval implements [optim.Problem]. It works in place, and after the first call
// allocates nothing.
func (o *Objective) Eval(w, grad optim.Vector) (loss float64, err error) {
	err = cmp.Or(o.checkDistinct(w, grad), o.compileGradient())
	if err != nil {
		return 0, err
	}
	o.bindOutputs(o.gradientPlan, grad)
	return o.runGradientPlan(o.gradientPlan, w)
}

// runGradientPlan runs a plan whose outputs are bound, at the point w.
func (o *Objective) runGradientPlan(plan *objectivePlan, w optim.Vector) (loss float64, err error) {
	o.bindInputs(plan, plan.params, w)
	if err := plan.prepareRun(); err != nil {
		return 0, err
	}
	err = plan.Run()
	unstageIntegers(o.watchedOutputs)
	if err == nil {
		err = o.state.recordEvaluation(o.lossValue.At(0))
	}
	return o.lossValue.At(0), err
}

// checkDistinct checks the sizes of an input and an output vector, and that they do not overlap.
func (o *Objective) checkDistinct(input, output optim.Vector) error {
	if err := cmp.Or(o.checkVector(input), o.checkVector(output)); err != nil {
		return err
	}
	if vectorsOverlap(input, output) {
		return errors.New("the output vector overlaps an input vector")
	}
	return nil
}

// vectorsOverlap reports whether two vectors share the memory of an element.
func vectorsOverlap(a, b optim.Vector) bool {
	return slicesOverlap(a.Float32s(), b.Float32s()) || slicesOverlap(a.Float64s(), b.Float64s())
}

func slicesOverlap[T any](a, b []T) bool {
	address := func(element *T) uintptr { return uintptr(unsafe.Pointer(element)) }
	return len(a) > 0 && len(b) > 0 && address(&a[0]) <= address(&b[len(b)-1]) && address(&b[0]) <= address(&a[len(a)-1])
}

func (o *Objective) checkVector(v optim.Vector) error {
	if n := o.offsets[len(o.params)]; v.Len() != n || (v.Float32s() != nil) != (o.lossValue.Float32s() != nil) {
		return fmt.Errorf("expected a vector of %d %v elements", n, o.graph.Dtype())
	}
	return nil
}

// bindInputs binds one variable per parameter to that parameter's segment of v.
func (o *Objective) bindInputs(plan *objectivePlan, variables []*variable, v optim.Vector) {
	for i, variable := range variables {
		plan.overrideValue(variable, o.sliceParam(v, i))
	}
}

// bindOutputs binds the plan's first outputs, one per parameter, to the segments of v.
func (o *Objective) bindOutputs(plan *objectivePlan, v optim.Vector) {
	for i := range o.params {
		plan.bindOutput(i, o.sliceParam(v, i))
	}
}

func (o *Objective) sliceParam(v optim.Vector, i int) optim.Vector {
	return v.Slice(o.offsets[i], o.offsets[i+1])
}

// Tensors implements [optim.Layout].
func (o *Objective) Tensors() (all []optim.Tensor) {
	for _, x := range o.params {
		all = append(all, optim.Tensor{Name: x.Unwrap().Name(), Shape: x.Shape()})
	}
	return all
}

// Point returns a copy of the parameters' current values. An Input counts as zeros.
func (o *Objective) Point() optim.Vector {
	w := o.lossValue.Zeros(o.offsets[len(o.params)])
	o.forEachValue(w, optim.Vector.Copy)
	return w
}

// Store copies a point into the parameters' tensors.
func (o *Objective) Store(w optim.Vector) error {
	err := o.checkVector(w)
	if err == nil {
		o.forEachValue(w, func(segment, value optim.Vector) { value.Copy(segment) })
	}
	return err
}

func (o *Objective) forEachValue(w optim.Vector, visit func(segment, value optim.Vector)) {
	for i, x := range o.params {
		if value := exprgraph.Tensor(x.Unwrap().Value()); value != nil {
			visit(o.sliceParam(w, i), dense.Vector(value))
		}
	}
}
