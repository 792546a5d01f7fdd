package op

import (
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// addResiduals appends to the outputs the values of the body that its gradient reads,
// other than those that are cheap to recompute. The compiler removes the unused ones.
func (s Scan) addResiduals(b *Builder) {
	// A second derivative also differentiates the residuals, which may need further ones.
	for count := 0; count < len(s.Body.Results) && b.Err() == nil; {
		count = len(s.Body.Results)
		s.addGradientOperands(b)
	}
}

func (s Scan) addGradientOperands(b *Builder) {
	// A body without a gradient is no error until it is differentiated, so this builder's error is dropped.
	probe := NewBuilder(b.graph, b.dtype)
	values := s.instantiate(probe)
	isRead := map[Expr]bool{}
	if probe.Err() == nil {
		isRead = findGradientOperands(values, s.Body)
	}
	for i := len(values) - 1; i >= 0; i-- {
		isNode := i >= len(s.Body.Arguments)
		switch x := values[i]; {
		case slices.Contains(s.Body.Results[s.CarryCount:], i):
		case isNode && isRead[x] && isRecomputed(x):
			for _, input := range x.Inputs() {
				isRead[input] = true
			}
		case isNode && isRead[x], i < s.CarryCount && (isRead[x] || probe.Err() != nil):
			s.Body.Results = append(s.Body.Results, i)
		}
	}
}

// findGradientOperands returns the values of an instance of body that the nodes of its gradient read.
func findGradientOperands(values []Expr, body *Body) map[Expr]bool {
	b, isForward, isRead := values[0].Builder, map[Expr]bool{}, map[Expr]bool{}
	for _, x := range values {
		isForward[x] = true
	}
	results, seeds := SelectValues(values, body.Results), []Expr(nil)
	for _, x := range results {
		seeds = append(seeds, b.newPlaceholder(x.Shape()))
	}
	grads := Pullback(results, seeds, values[:len(body.Arguments)])
	if b.Err() != nil {
		return isRead
	}
	getInputs := func(x Expr) []Expr {
		if isForward[x] {
			isRead[x] = true
			return nil
		}
		return x.Inputs()
	}
	PostOrder(grads, getInputs)
	return isRead
}

// isRecomputed reports whether the gradient recomputes x instead of saving it. The sum of
// a matmul and a bias is saved instead of the matmul. A nested scan is recomputed, so that
// memory does not grow with the product of the lengths.
func isRecomputed(x Expr) bool {
	if x.IsInteger() { // The results of a Scan are floating-point numbers.
		return true
	}
	switch p := x.Primitive().(type) {
	case Scalar, Reshape, Broadcast, Transpose, Slice, Pad, Concat, Scan:
		return true
	case Elementwise:
		isMatMul := func(input Expr) bool { return input.Primitive() == MatMul{} }
		cheap := []Elementwise{StopGradient, Neg, Add, Sub, Mul, Less, LessEqual, Equal, NotEqual, Where}
		return slices.Contains(cheap, p) && !slices.ContainsFunc(x.Inputs(), isMatMul)
	}
	return false
}

// Gradients builds a scan in the opposite direction, whose carries are the gradients of the carries.
func (s Scan) Gradients(in []Expr, out, grad Expr) []Expr {
	b := out.Builder
	invalid := slices.Repeat([]Expr{{Builder: b}}, len(in))
	values, results := s.instantiate(b), s.unpackResults(out)
	if b.Err() != nil {
		return invalid
	}
	loop := &gradientLoopBuilder{loopBuilder: newLoopBuilder(b, s.Length, !s.Reverse)}
	for i := s.CarryCount; i < len(in); i++ {
		if s.IsPerStep(i) {
			loop.stacked[values[i]] = in[i]
		} else {
			loop.captured[values[i]] = in[i]
		}
	}
	var seeded, seeds []Expr
	for i, span := range s.listResultSpans() {
		value, resultGrad := values[s.Body.Results[i]], extractSpan(grad, span, results[i].Shape())
		seed := b.newPlaceholder(value.Shape())
		if i < s.CarryCount {
			if !isSet(resultGrad) {
				resultGrad = value.FullLike(0)
			}
			loop.addCarry(seed, resultGrad)
		} else {
			loop.stacked[value] = results[i]
			if !isSet(resultGrad) {
				continue
			}
			loop.stacked[seed] = resultGrad
		}
		seeded, seeds = append(seeded, value), append(seeds, seed)
	}
	grads := Pullback(seeded, seeds, values[:len(in)])
	if b.Err() != nil {
		return invalid
	}

	loop.nextCarries = slices.Clone(grads[:s.CarryCount])
	getters := make([]func() Expr, len(in))
	for i, stepGrad := range grads {
		switch {
		case i < s.CarryCount:
			getters[i] = func() Expr { return loop.finalCarries[i] }
		case s.IsPerStep(i):
			getters[i] = loop.stackSteps(stepGrad)
		default:
			getters[i] = loop.sumSteps(stepGrad)
		}
	}
	if b.Err() != nil {
		return invalid
	}
	all := loop.build(slices.Concat(loop.nextCarries, loop.outputs))
	loop.finalCarries, loop.stackedOutputs = all[:len(loop.carries)], all[len(loop.carries):]
	for i, getGrad := range getters {
		grads[i] = getGrad()
	}
	return grads
}

// extractSpan returns a span of the vector x in the given shape, or a zero Expr if it is
// known to be zero. It looks through the sum of pads that the gradients of slices form.
func extractSpan(x Expr, span Span, shape []int) Expr {
	if x.Node == nil {
		return x
	}
	in := x.Inputs()
	if pad, ok := x.Primitive().(Pad); ok && pad.Step == 1 {
		if pad.Span == span {
			return in[0].Reshape(shape)
		}
		if pad.Start >= span.Start+span.Count || span.Start >= pad.Start+pad.Count {
			return Expr{}
		}
	}
	if x.Primitive() != Add || !haveShapeOf(x, in) {
		return x.Apply(Slice{Span: span}).Reshape(shape)
	}
	left, right := extractSpan(in[0], span, shape), extractSpan(in[1], span, shape)
	switch {
	case !isSet(left):
		return right
	case !isSet(right):
		return left
	}
	return left.add(right)
}

func haveShapeOf(x Expr, operands []Expr) bool {
	return !slices.ContainsFunc(operands, func(operand Expr) bool { return !slices.Equal(operand.Shape(), x.Shape()) })
}

// A gradientLoopBuilder collects the results of the scan that computes a gradient.
// Its methods return functions that may be called once the loop is built.
type gradientLoopBuilder struct {
	*loopBuilder
	nextCarries, outputs         []Expr
	finalCarries, stackedOutputs []Expr
}

// stackSteps returns the values of x at all steps, along a new first axis.
func (l *gradientLoopBuilder) stackSteps(x Expr) func() Expr {
	if x.IsInteger() {
		getHalves := l.stackSteps(splitInteger(x))
		return func() Expr { return joinInteger(getHalves()) }
	}
	if t, ok := x.Primitive().(Transpose); ok && !isSet(l.stacked[x]) {
		getOperand := l.stackSteps(x.Inputs()[0])
		return func() Expr { return getOperand().Apply(Transpose{Order: shapes.Prepend(0, shiftAxes(t.Order))}) }
	}
	index := len(l.outputs)
	l.outputs = append(l.outputs, x)
	return func() Expr { return l.stackedOutputs[index] }
}

// sumSteps returns the sum of x over all steps, which is the gradient of a captured value.
// It moves the sum out of the loop where it can. The gradient of a weight then is one large
// matmul, and the loop does not combine the examples of a batch.
func (l *gradientLoopBuilder) sumSteps(x Expr) func() Expr {
	in := x.Inputs()
	if scalar := findFillScalar(x); scalar != nil && scalar.Primitive() == Scalar(0) {
		return func() Expr { return x }
	}
	switch p := x.Primitive().(type) {
	case Elementwise:
		if p == Add && haveShapeOf(x, in) {
			getLeft, getRight := l.sumSteps(in[0]), l.sumSteps(in[1])
			return func() Expr { return getLeft().add(getRight()) }
		}
	case Reshape, Transpose:
		getOperand := l.sumSteps(in[0])
		return func() Expr { return getOperand().Apply(p) }
	case Sum:
		getOperand := l.stackSteps(in[0])
		return func() Expr {
			return getOperand().Apply(Sum{Axes: shapes.Prepend(0, shiftAxes(p.Axes))}).Reshape(x.Shape())
		}
	case MatMul:
		if len(x.Shape()) == 2 {
			getLeft, getRight, k := l.stackSteps(in[0]), l.stackSteps(in[1]), l.length*in[1].Shape()[0]
			return func() Expr {
				return getLeft().T().Reshape([]int{k, x.Shape()[0]}).T().MatMul(getRight().Reshape([]int{k, x.Shape()[1]}))
			}
		}
	case Scatter:
		if p.Axis == 0 {
			getRows, getIndices, rowCount := l.stackSteps(in[0]), l.stackSteps(in[1]), l.length*in[1].Size()
			return func() Expr {
				return getRows().Reshape(shapes.Prepend(rowCount, x.Shape()[1:])).Apply(p, getIndices().Reshape([]int{rowCount}))
			}
		}
	}
	index, sum := len(l.carries), l.builder.newPlaceholder(x.Shape())
	l.addCarry(sum, x.FullLike(0))
	l.nextCarries = append(l.nextCarries, sum.add(x))
	return func() Expr { return l.finalCarries[index] }
}
