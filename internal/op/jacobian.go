package op

import (
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// Jacobians returns the derivative of a valid y with respect to each of wrt,
// with a first axis that runs over y's elements.
//
// It builds the pullback of one seed, and then vectorizes the nodes that depend on
// that seed over the standard basis, as JAX's vmap does. The graph therefore does not
// grow with the size of y, and the work that the rows share is not repeated.
func Jacobians(y Expr, wrt []Expr) []Expr {
	b, rowCount := y.Builder, y.Size()
	indices := make([]float64, rowCount)
	for i := range indices {
		indices[i] = float64(i)
	}
	basis := b.Apply(NewConstant(b.dtype, indices, []int{rowCount})).Apply(OneHot{rowCount})
	seed := y.FullLike(0)
	grads := Pullback([]Expr{y}, []Expr{seed}, wrt)
	batched := map[Expr]Expr{seed: basis.Reshape(shapes.Prepend(rowCount, y.Shape()))}
	if b.Err() != nil {
		return grads
	}
	return vectorize(grads, batched, rowCount)
}

// vectorize returns valid outputs with a new first axis of the given size. batched maps
// each node that varies along that axis to its replacement, and vectorize adds to it.
func vectorize(outputs []Expr, batched map[Expr]Expr, size int) []Expr {
	for _, x := range TopologicalSort(outputs...) {
		operands := batchOperands{size: size, in: x.Inputs(), outShape: x.Shape()}
		for _, input := range operands.in {
			operands.batched = append(operands.batched, batched[input])
		}
		if !slices.ContainsFunc(operands.batched, isSet) {
			continue
		}
		if p, ok := x.Primitive().(batchable); ok && operands.fitsBatchingRule(x.Primitive()) {
			batched[x] = p.batch(operands)
		} else {
			batched[x] = operands.applyPerRow(x.Primitive())
		}
	}
	results := make([]Expr, len(outputs))
	for i, x := range outputs {
		results[i] = batched[x]
		if !isSet(results[i]) {
			results[i] = x.BroadcastTo(shapes.Prepend(size, x.Shape()))
		}
	}
	return results
}

// A batchable primitive has a batching rule, which applies it along a new first axis.
// A gradient is linear in its seed, so only primitives that are linear in some input
// need a rule, and only one factor of a product ever has the batch axis.
type batchable interface{ batch(b batchOperands) Expr }

// batchOperands is the argument of a batching rule.
type batchOperands struct {
	size     int    // the length of the batch axis
	in       []Expr // the node's inputs
	batched  []Expr // each input with the batch axis, or a zero Expr if it does not vary
	outShape []int  // the node's shape, without the batch axis
}

func isSet(x Expr) bool { return x.Builder != nil }

// fitsBatchingRule reports whether the batching rule of p covers the operands. It may not
// if they come from a user's gradient rule, which need not be linear in its seed.
func (b batchOperands) fitsBatchingRule(p Primitive) bool {
	switch p.(type) {
	case Gather, Scatter, MaxPoolGather, MaxPoolScatter:
		return !isSet(b.batched[1])
	case Conv:
		return !isSet(b.batched[0]) || !isSet(b.batched[1])
	}
	return true
}

// alignRanks returns the operands, reshaped so that they broadcast as the inputs do.
func (b batchOperands) alignRanks() []Expr {
	in := slices.Clone(b.in)
	for i, x := range b.batched {
		if isSet(x) {
			in[i] = x.Reshape(shapes.Prepend(b.size, shapes.PadRank(b.in[i].Shape(), len(b.outShape))))
		}
	}
	return in
}

// applyToFirst applies p to the batched first input and the other, unbatched inputs.
func (b batchOperands) applyToFirst(p Primitive) Expr { return b.batched[0].Apply(p, b.in[1:]...) }

// applyPerRow batches any primitive, with nodes for each index of the batch axis.
func (b batchOperands) applyPerRow(p Primitive) Expr {
	results := make([]Expr, b.size)
	for row := range results {
		in := slices.Clone(b.in)
		for i, x := range b.batched {
			if isSet(x) {
				in[i] = x.Apply(Slice{Span: Span{Start: row, Count: 1, Step: 1}}).Reshape(in[i].Shape())
			}
		}
		results[row] = in[0].Apply(p, in[1:]...).Reshape(shapes.Prepend(1, b.outShape))
	}
	return results[0].Apply(Concat{}, results[1:]...)
}

// mergeBatchAxis merges the batch axis of a batched 4-D tensor into one of its other axes.
func mergeBatchAxis(x Expr, axis int) Expr {
	shape := x.Shape()
	if len(shape) == 0 { // x is invalid.
		return x
	}
	return x.Apply(Transpose{Order: moveBatchAxis(axis)}).Reshape(shapes.WithAxis(shape[1:], axis, shape[0]*shape[1+axis]))
}

// splitBatchAxis is the inverse of mergeBatchAxis, for the node's output.
func (b batchOperands) splitBatchAxis(x Expr, axis int) Expr {
	return x.Reshape(slices.Insert(slices.Clone(b.outShape), axis, b.size)).Apply(Transpose{Order: shapes.Invert(moveBatchAxis(axis))})
}

// moveBatchAxis returns the permutation that moves the first of five axes to an index.
func moveBatchAxis(index int) []int { return slices.Insert([]int{1, 2, 3, 4}, index, 0) }

// shiftAxes returns the indices of axes after the batch axis is prepended.
func shiftAxes(axes []int) []int {
	axes = slices.Clone(axes)
	for i := range axes {
		axes[i]++
	}
	return axes
}
