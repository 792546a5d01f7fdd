package op

import (
	"iter"
	"slices"
)

// Pullback returns, for each of wrt, the sum over the outputs of seedᵀ times the
// output's Jacobian. All must be valid, and each seed has the shape of its output.
//
// The gradients are accumulated in a local map. Gorgonia's own pass caches them on
// the nodes, which makes any later differentiation of the graph wrong.
func Pullback(outputs, seeds, wrt []Expr) []Expr {
	order := TopologicalSort(outputs...)
	requiresGrad := findRequiresGrad(order, wrt)
	isRequired := func(x Expr) bool { return requiresGrad[x] }

	gradients := map[Expr]Expr{}
	accumulate := func(x, grad Expr) {
		if sum, ok := gradients[x]; ok {
			grad = sum.add(grad)
		}
		gradients[x] = grad
	}
	for i, y := range outputs {
		accumulate(y, seeds[i].ToFloat())
	}
	for _, y := range slices.Backward(order) {
		grad, reached := gradients[y]
		if !reached {
			continue
		}
		in := y.Inputs()
		for i, inputGrad := range InputGradients(y.Primitive(), in, y, grad, isRequired) {
			accumulate(in[i], inputGrad)
		}
	}

	results := make([]Expr, len(wrt))
	for i, x := range wrt {
		grad, reached := gradients[x]
		if !reached {
			grad = x.FullLike(0)
		}
		results[i] = grad
	}
	return results
}

// IsDifferentiable reports whether a gradient flows from p's output to the input at an index.
func IsDifferentiable(p Primitive, input int) bool {
	if _, ok := p.(JointlyDifferentiable); ok {
		return true
	}
	d, ok := p.(Differentiable)
	return ok && d.IsDifferentiable(input)
}

// InputGradients yields the index of each differentiable input of p for which
// isRequired is true, with its gradient, in the shape of that input.
func InputGradients(p Primitive, in []Expr, out, grad Expr, isRequired func(input Expr) bool) iter.Seq2[int, Expr] {
	buildGradient := func(i int) Expr { return p.(Differentiable).Gradient(i, in, out, grad).sumTo(in[i].Shape()) }
	if joint, ok := p.(JointlyDifferentiable); ok && slices.ContainsFunc(in, isRequired) {
		grads := joint.Gradients(in, out, grad)
		buildGradient = func(i int) Expr { return grads[i] }
	}
	return func(yield func(int, Expr) bool) {
		for i, x := range in {
			if IsDifferentiable(p, i) && isRequired(x) && !yield(i, buildGradient(i)) {
				return
			}
		}
	}
}

// findRequiresGrad returns wrt and the nodes of order from which a gradient flows to them.
func findRequiresGrad(order, wrt []Expr) map[Expr]bool {
	requiresGrad := map[Expr]bool{}
	for _, x := range wrt {
		requiresGrad[x] = true
	}
	for _, y := range order {
		for i, x := range y.Inputs() {
			if requiresGrad[x] && IsDifferentiable(y.Primitive(), i) {
				requiresGrad[y] = true
			}
		}
	}
	return requiresGrad
}
