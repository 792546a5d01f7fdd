package op

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// traceFloatScan is [TraceScan] for floating-point carries and outputs.
func traceFloatScan(carries, inputs []Expr, reverse bool, step func(carries, inputs []Expr) (next, outputs []Expr)) (final, stacked []Expr) {
	b := inputs[0].Builder
	length, err := getStepCount(inputs)
	if b.CheckOperands("scan", slices.Concat(carries, inputs)...) && err != nil {
		b.Fail("scan: %w", err)
	}
	newInvalidList := func(count int) []Expr { return slices.Repeat([]Expr{{Builder: b}}, count) }
	if b.Err() != nil {
		_, outputs := step(newInvalidList(len(carries)), newInvalidList(len(inputs)))
		return newInvalidList(len(carries)), newInvalidList(len(outputs))
	}

	loop, inputVariables := newLoopBuilder(b, length, reverse), make([]Expr, len(inputs))
	for _, x := range carries {
		loop.addCarry(b.newPlaceholder(x.Shape()), x)
	}
	for i, x := range inputs {
		inputVariables[i] = b.newTypedPlaceholder(x.Shape()[1:], x.IsInteger())
		loop.stacked[inputVariables[i]] = x
	}
	var next, outputs []Expr
	loop.stepNodes = b.recordNodes(func() { next, outputs = step(slices.Clone(loop.carries), inputVariables) })
	results := slices.Concat(next, outputs)
	if b.CheckOperands("scan", results...) {
		err = cmp.Or(checkNextCarries(carries, next), loop.checkRandomKeys(results))
		if err == nil {
			results = loop.build(results)
			return slices.Clip(results[:len(carries)]), results[len(carries):]
		}
		b.Fail("scan: %w", err)
	}
	return newInvalidList(len(carries)), newInvalidList(len(outputs))
}

// getStepCount returns the length of the first axis, which all inputs must share.
func getStepCount(inputs []Expr) (int, error) {
	for i, x := range inputs {
		if len(x.Shape()) == 0 {
			return 0, fmt.Errorf("input %d is a scalar, expected a first axis that runs over the steps", i)
		}
		if got, expected := x.Shape()[0], inputs[0].Shape()[0]; got != expected {
			return 0, fmt.Errorf("input %d has %d steps, but input 0 has %d", i, got, expected)
		}
	}
	return inputs[0].Shape()[0], nil
}

func checkNextCarries(carries, next []Expr) error {
	if len(next) != len(carries) {
		return fmt.Errorf("the step returns %d carries, expected %d", len(next), len(carries))
	}
	for i, x := range next {
		if !slices.Equal(x.Shape(), carries[i].Shape()) {
			return fmt.Errorf("the step changes the shape of carry %d from %s to %s", i, shapes.Format(carries[i].Shape()), shapes.Format(x.Shape()))
		}
	}
	return nil
}

// A loopBuilder converts traced expressions to a Scan. Its variables are the traced
// nodes that become arguments of the body: placeholders, or values that were saved.
type loopBuilder struct {
	builder *Builder
	length  int
	reverse bool

	carries, initialCarries []Expr
	// stacked and captured map a variable to its value outside the loop. Any other
	// expression that depends on no carry and no stacked variable is captured too.
	stacked, captured map[Expr]Expr
	// stepNodes holds the nodes that a user's step function added. It is nil for a derived loop.
	stepNodes nodeSet
}

func newLoopBuilder(b *Builder, length int, reverse bool) *loopBuilder {
	return &loopBuilder{builder: b, length: length, reverse: reverse, stacked: map[Expr]Expr{}, captured: map[Expr]Expr{}}
}

func (l *loopBuilder) addCarry(variable, initial Expr) {
	l.carries, l.initialCarries = append(l.carries, variable), append(l.initialCarries, initial)
}

func (l *loopBuilder) isStepVariable(x Expr) bool {
	return isSet(l.stacked[x]) || slices.Contains(l.carries, x)
}

// sortBody returns the expressions between the variables and results, inputs first,
// and the set of those that vary with the step.
func (l *loopBuilder) sortBody(results []Expr) (order []Expr, varies map[Expr]bool) {
	getInputs := func(x Expr) []Expr {
		if !isTraced(x.Node) || l.isStepVariable(x) {
			return nil
		}
		return x.Inputs()
	}
	order, varies = PostOrder(results, getInputs), map[Expr]bool{}
	for _, x := range order {
		varies[x] = l.isStepVariable(x) || slices.ContainsFunc(getInputs(x), func(input Expr) bool { return varies[input] })
	}
	return order, varies
}

// checkRandomKeys returns an error if results depend on a Random of the step function whose key does not vary with the step.
func (l *loopBuilder) checkRandomKeys(results []Expr) error {
	changing := *l // A carry that the step returns unchanged does not vary.
	changing.carries = nil
	for i, x := range l.carries {
		if i >= len(results) || results[i] != x {
			changing.carries = append(changing.carries, x)
		}
	}
	_, varies := changing.sortBody(results)
	getInputs := func(x Expr) []Expr {
		if !l.stepNodes[x.Node] {
			return nil
		}
		return x.Inputs()
	}
	for _, x := range PostOrder(results, getInputs) {
		if _, isRandom := x.Primitive().(Random); isRandom && l.stepNodes[x.Node] && !varies[x] {
			return errors.New("the step draws random numbers from a key that is the same at every step; pass the numbers, or a key for each step, as an input")
		}
	}
	return nil
}

// hoist returns the value outside the loop of x, which does not vary with the step.
func (l *loopBuilder) hoist(x Expr) Expr {
	if isSet(l.captured[x]) {
		return l.captured[x]
	}
	if !isTraced(x.Node) {
		return x
	}
	hoisted, inputs := x, x.Inputs()
	for i, input := range inputs {
		inputs[i] = l.hoist(input)
	}
	if !slices.Equal(inputs, x.Inputs()) {
		hoisted = l.builder.Apply(x.Primitive(), inputs...)
	}
	l.captured[x] = hoisted
	return hoisted
}

// build adds the loop whose body returns results: the next carries, and then the outputs.
// It returns the final carries and the stacked outputs.
func (l *loopBuilder) build(results []Expr) []Expr {
	order, varies := l.sortBody(results)
	bodyResults, resultIndices := slices.Clone(results[:len(l.carries)]), map[Expr]int{}
	for _, x := range results[len(l.carries):] {
		if _, ok := resultIndices[x]; !ok && varies[x] && !isSet(l.stacked[x]) {
			resultIndices[x], bodyResults = len(bodyResults), append(bodyResults, x)
		}
	}
	var loopResults []Expr
	if len(bodyResults) > 0 {
		scan, operands := l.extractScan(order, varies, bodyResults)
		scan.addResiduals(l.builder)
		loopResults = scan.unpackResults(l.builder.Apply(scan, operands...))
	}
	all := slices.Clone(loopResults[:len(l.carries)])
	for _, x := range results[len(l.carries):] {
		switch {
		case isSet(l.stacked[x]):
			all = append(all, l.stacked[x])
		case varies[x]:
			all = append(all, loopResults[resultIndices[x]])
		default:
			all = append(all, l.hoist(x).BroadcastTo(shapes.Prepend(l.length, x.Shape())))
		}
	}
	return all
}

// extractScan returns the Scan whose body computes results, and its operands. order and varies are from sortBody.
func (l *loopBuilder) extractScan(order []Expr, varies map[Expr]bool, results []Expr) (scan Scan, operands []Expr) {
	body, indices := new(Body), map[Expr]int{}
	addArgument := func(x, operand Expr) {
		if x.IsInteger() {
			body.IntegerArguments = append(body.IntegerArguments, len(operands))
		}
		indices[x], body.Arguments, operands = len(operands), append(body.Arguments, x.Shape()), append(operands, operand)
	}
	for i, x := range l.carries {
		addArgument(x, l.initialCarries[i])
	}
	var nodes, used []Expr
	for _, x := range order {
		if isSet(l.stacked[x]) {
			addArgument(x, l.stacked[x])
		} else if varies[x] && !l.isStepVariable(x) {
			nodes, used = append(nodes, x), append(used, x.Inputs()...)
		}
	}
	signature := LoopSignature{Length: l.length, CarryCount: len(l.carries), InputCount: len(operands) - len(l.carries), Reverse: l.reverse}
	// Constant numbers stay in the body, where they can be simplified. One that
	// precedes the step function is captured, because it may need a gradient.
	var constants []Expr
	for _, x := range append(used, results...) {
		if _, isArgument := indices[x]; isArgument || varies[x] {
			continue
		}
		if scalar := findFillScalar(x); scalar != nil && (l.stepNodes == nil || l.stepNodes[scalar]) {
			constants = append(constants, x)
		} else {
			addArgument(x, l.hoist(x))
		}
	}
	lookUpIndices := func(list []Expr) (found []int) {
		for _, x := range list {
			found = append(found, indices[x])
		}
		return found
	}
	for _, x := range append(TopologicalSort(constants...), nodes...) {
		indices[x] = len(operands) + len(body.Nodes)
		body.Nodes = append(body.Nodes, BodyNode{x.Primitive(), lookUpIndices(x.Inputs()), x.Shape()})
	}
	body.Results = lookUpIndices(results)
	return Scan{signature, body}, operands
}

// findFillScalar returns the node of the Scalar that x is or broadcasts, or nil.
func findFillScalar(x Expr) Node {
	switch x.Primitive().(type) {
	case Scalar:
		return x.Node
	case Broadcast:
		return findFillScalar(x.Inputs()[0])
	}
	return nil
}
