package migrate

import (
	"math"
	"reflect"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/shapes"
)

// A translator rebuilds stock nodes from this library's ops.
type translator struct {
	graph *graph.Graph
	nodes map[*gorgonia.Node]graph.Node
	// translateVariable creates the node for a stock variable, and applyDropout implements a stock dropout op.
	translateVariable func(n *gorgonia.Node) graph.Node
	applyDropout      func(x graph.Node, p float64) graph.Node
	slices            []importedSlice
}

// An importedSlice is a Slice node with the bounds that its translation uses.
type importedSlice struct {
	node   *gorgonia.Node
	bounds [3]int
}

func (t *translator) translate(n *gorgonia.Node) graph.Node {
	if n == nil {
		return t.graph.Errorf("a Gorgonia node is nil")
	}
	x, isTranslated := t.nodes[n]
	if isTranslated {
		return x
	}
	switch {
	case n.Type() == nil || hasFreedOperand(n):
		x = t.graph.Errorf("Gorgonia has removed a node that is still in use; write Log1p(x) for Log(1+x), and Log1p(-x) for Log(1-x)")
	case n.Dtype() != t.graph.Dtype():
		x = t.graph.Errorf("%s has the element type %v, expected %v", n.Name(), n.Dtype(), t.graph.Dtype())
	case n.IsVar():
		x = t.translateVariable(n)
	default:
		x = t.translateOp(n)
		if x.Size() != shapes.Size(n.Shape()) {
			x = t.graph.Errorf("%v: Gorgonia gives it the shape %v, expected %v", n.Op(), n.Shape(), x.Shape())
		}
		x = x.Reshape(n.Shape()...)
	}
	t.nodes[n] = x
	return x
}

func (t *translator) translateOp(n *gorgonia.Node) graph.Node {
	name, fields := inspectOp(n)
	operands := getOperands(n)
	switch name {
	case "constantScalar", "constantTensor":
		if value := exprgraph.Tensor(n.Value()); value == nil || value.Dims() > 0 {
			return t.graph.Const(value)
		}
		return t.graph.Scalar(reflect.ValueOf(n.Value().Data()).Float())
	case "sizeOp":
		return t.graph.Scalar(float64(append(operands[0].Shape(), 1)[min(readIntFields(fields, "axis")[0], operands[0].Dims())]))
	case "linAlgBinOp":
		if x, ok := t.translateConv2D(n); ok {
			return x
		}
	case "maxPoolOp":
		return t.translateMaxPool(operands[0], fields)
	}
	if x, ok := matchRectify(n); ok {
		return t.translate(x).ReLU()
	}
	in := make([]graph.Node, len(operands))
	for i, child := range operands {
		in[i] = t.translate(child)
	}
	if t.graph.Err() != nil {
		return t.graph.Scalar(0)
	}
	if name == "" {
		return applyCustomOp(t.graph, n, in)
	}
	return t.translateBuiltinOp(n, name, fields, in)
}

func (t *translator) translateBuiltinOp(n *gorgonia.Node, name string, fields reflect.Value, in []graph.Node) graph.Node {
	switch name {
	case "elemUnaryOp":
		if isComplementOfLogSoftmax(n) {
			return t.graph.Errorf("Log(1-p) has log-probabilities for p, because Gorgonia's Log(p) and BinaryXent turn a SoftMax p into LogSoftMax; use Sigmoid outputs, or a cross-entropy with only Log(p)")
		}
		if f, ok := unaryOps[n.Op().String()]; ok {
			return f(in[0])
		}
	case "elemBinOp":
		x, y := in[0], in[1]
		if x.Size() == y.Size() { // Gorgonia treats a column as a vector, which must not broadcast.
			y = y.Reshape(x.Shape()...)
		}
		if f, ok := binaryOps[getBinaryOpSymbol(n)]; ok {
			return f(x, y)
		}
	case "linAlgBinOp":
		return translateLinAlgOp(fields, in[0], in[1])
	case "Iop", "reshapeOp":
		return in[0]
	case "sumOp":
		return in[0].Sum(readIntFields(fields, "along")...)
	case "maxOp":
		return in[0].Max(readIntFields(fields, "along")...)
	case "transposeOp":
		return in[0].Transpose(readIntFields(fields, "pattern")...)
	case "concatOp":
		return graph.Concat(readIntFields(fields, "axis")[0], in[0], in[1:]...)
	case "sliceOp":
		t.slices = append(t.slices, importedSlice{n, getSliceBounds(n)})
		return translateSlice(n, readIntFields(fields, "along")[0], in[0])
	case "repeatOp":
		return translateRepeat(in[0], readIntFields(fields, "along")[0], n.Shape())
	case "softmaxOp":
		axis := readIntFields(fields, "axis")[0]
		if axis == -1 && n.Shape().IsColVec() { // Gorgonia treats a column as a vector.
			axis = 0
		}
		if fields.FieldByName("isLog").Bool() {
			return in[0].LogSoftmax(axis)
		}
		return in[0].Softmax(axis)
	case "dropoutOp":
		return t.applyDropout(in[0], fields.FieldByName("probability").Float())
	}
	return t.graph.Errorf("the Gorgonia op %s, %v, cannot be imported", name, n.Op())
}

var unaryOps = map[string]func(graph.Node) graph.Node{
	"abs": graph.Node.Abs, "sin": graph.Node.Sin, "cos": graph.Node.Cos, "exp": graph.Node.Exp, "ln": graph.Node.Log,
	"neg": graph.Node.Neg, "square": graph.Node.Square, "sqrt": graph.Node.Sqrt, "tanh": graph.Node.Tanh,
	"sigmoid": graph.Node.Sigmoid, "log1p": graph.Node.Log1p, "expm1": graph.Node.Expm1, "softplus": graph.Node.Softplus,
	"log2":    func(x graph.Node) graph.Node { return x.Log().Scale(math.Log2E) },
	"inv":     func(x graph.Node) graph.Node { return x.Pow(-1) },
	"invSqrt": func(x graph.Node) graph.Node { return x.Sqrt().Pow(-1) },
	"cube":    func(x graph.Node) graph.Node { return x.Pow(3) },
	// Gorgonia's sign of zero is 1.
	"sign": func(x graph.Node) graph.Node { return graph.Where(x, x.Sign(), x.Graph().Scalar(1)) },
}

var binaryOps = map[string]func(x, y graph.Node) graph.Node{
	"+": graph.Node.Add, "-": graph.Node.Sub, "⊙": graph.Node.Mul, "÷": graph.Node.Div, "^": graph.Node.Power,
	"<": graph.Node.Less, ">": graph.Node.Greater, "<=": graph.Node.LessEqual, ">=": graph.Node.GreaterEqual,
	"==": graph.Node.Equal, "!=": graph.Node.NotEqual,
}

// matchRectify recognizes Rectify, which is x ⊙ (x ≥ 0).
func matchRectify(n *gorgonia.Node) (x *gorgonia.Node, ok bool) {
	if getBinaryOpSymbol(n) != "⊙" || hasFreedOperand(n) {
		return nil, false
	}
	factors := getOperands(n)
	if getBinaryOpSymbol(factors[1]) != ">=" || hasFreedOperand(factors[1]) {
		return nil, false
	}
	compared := getOperands(factors[1])
	name, _ := inspectOp(compared[1])
	return factors[0], compared[0] == factors[0] && name == "constantScalar" && reflect.ValueOf(compared[1].Value().Data()).IsZero()
}

// isComplementOfLogSoftmax recognizes Log1p(−LogSoftMax(x)), which is what
// Log(1 − p) becomes once Log(p) has rewritten the softmax p in place.
func isComplementOfLogSoftmax(n *gorgonia.Node) bool {
	for _, expected := range []string{"log1p", "neg"} {
		if name, _ := inspectOp(n); name != "elemUnaryOp" || n.Op().String() != expected {
			return false
		}
		n = getOperands(n)[0]
	}
	name, fields := inspectOp(n)
	return name == "softmaxOp" && fields.FieldByName("isLog").Bool()
}

// The kinds of linAlgBinOp, in Gorgonia's order.
const (
	matrixMatrix = iota
	matrixVector
	vectorDot
	outerProduct
)

func translateLinAlgOp(fields reflect.Value, a, b graph.Node) graph.Node {
	if fields.FieldByName("transA").Bool() {
		a = a.T()
	}
	if fields.FieldByName("transB").Bool() {
		b = b.T()
	}
	switch fields.FieldByName("āBinaryOperator").Uint() {
	case matrixVector:
		b = b.Reshape(-1)
	case vectorDot:
		a, b = a.Reshape(-1), b.Reshape(-1)
	case outerProduct:
		a, b = a.Reshape(-1, 1), b.Reshape(1, -1)
	}
	return a.MatMul(b)
}

func translateSlice(n *gorgonia.Node, axis int, x graph.Node) graph.Node {
	bounds := getSliceBounds(n)
	if bounds == fullAxisBounds {
		return x
	}
	return x.SliceStep(axis, bounds[0], min(bounds[1], append(x.Shape(), 1)[min(axis, len(x.Shape()))]), bounds[2])
}

// translateRepeat repeats each element along an axis, to fill a shape.
func translateRepeat(x graph.Node, axis int, shape []int) graph.Node {
	outer, inner := shapes.Size(shape[:axis]), shapes.Size(shape[axis+1:])
	length := x.Size() / (outer * inner)
	if length <= 1 {
		return x.Reshape(slices.Replace(slices.Clone(shape), axis, axis+1, 1)...).BroadcastTo(shape...)
	}
	return x.Reshape(outer, length, 1, inner).BroadcastTo(outer, length, shape[axis]/length, inner)
}

// translateConv2D matches the im2col matrix product that Conv2d builds: the reshaped
// patches times the transposed filter matrix.
func (t *translator) translateConv2D(n *gorgonia.Node) (_ graph.Node, ok bool) {
	_, fields := inspectOp(n)
	factors := getOperands(n)
	if name, _ := inspectOp(factors[0]); name != "reshapeOp" || fields.FieldByName("āBinaryOperator").Uint() != matrixMatrix ||
		fields.FieldByName("transA").Bool() || !fields.FieldByName("transB").Bool() {
		return graph.Node{}, false
	}
	if hasFreedOperand(factors[0]) {
		return graph.Node{}, false
	}
	patches := getOperands(factors[0])[0]
	name, fields := inspectOp(patches)
	if name != "im2colOp" || hasFreedOperand(patches) || factors[0].Shape()[1] != patches.Shape()[3] {
		return graph.Node{}, false
	}
	size := readIntFields(fields, "h", "w")
	filter := t.translate(factors[1]).Reshape(factors[1].Shape()[0], -1, size[0], size[1])
	window := graph.Window{
		Stride:   [2]int(readIntFields(fields, "strideH", "strideW")),
		Pad:      [2]int(readIntFields(fields, "padH", "padW")),
		Dilation: [2]int(readIntFields(fields, "dilationH", "dilationW")),
	}
	return t.translate(getOperands(patches)[0]).Conv2D(filter, window).Transpose(0, 2, 3, 1), true
}

func (t *translator) translateMaxPool(input *gorgonia.Node, fields reflect.Value) graph.Node {
	size, pad := [2]int(readIntFields(fields, "h", "w")), readIntFields(fields, "padNorth", "padWest")
	if !slices.Equal(pad, readIntFields(fields, "padSouth", "padEast")) {
		return t.graph.Errorf("MaxPool2D with uneven padding cannot be imported")
	}
	window := graph.Window{Stride: [2]int(readIntFields(fields, "strideH", "strideW")), Pad: [2]int(pad)}
	return t.translate(input).MaxPool2D(size, window)
}
