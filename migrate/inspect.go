package migrate

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// getOperands reads the operands of n from its private field. ExprGraph.From looks n
// up in a cache that is stale once Log(1+x) or BinaryXent has removed a node.
func getOperands(n *gorgonia.Node) (all gorgonia.Nodes) {
	for _, child := range reflect.ValueOf(n).Elem().FieldByName("children").Seq2() {
		all = append(all, (*gorgonia.Node)(child.UnsafePointer()))
	}
	return all
}

// hasFreedOperand reports whether Log(1+x) or Log(1-x) has freed an operand of n.
// A freed node is cleared, and may be reused for a node that is newer than n.
func hasFreedOperand(n *gorgonia.Node) bool {
	return slices.ContainsFunc(getOperands(n), func(operand *gorgonia.Node) bool {
		if name, _ := inspectOp(operand); name == "constantScalar" || name == "constantTensor" {
			return false // A constant joins the graph after its first user.
		}
		return operand.Type() == nil || operand.Graph() != n.Graph() || operand.ID() >= n.ID()
	})
}

// inspectOp returns the name and the fields of an op of package gorgonia, or an
// empty name for any other. The stock ops' types are unexported, and some of their
// settings have no accessor.
func inspectOp(n *gorgonia.Node) (name string, fields reflect.Value) {
	if n.Op() == nil {
		return "", fields
	}
	fields = reflect.Indirect(reflect.ValueOf(n.Op()))
	if fields.Type().PkgPath() != reflect.TypeFor[gorgonia.Node]().PkgPath() {
		return "", fields
	}
	return fields.Type().Name(), fields
}

func readIntFields(fields reflect.Value, names ...string) (values []int) {
	for _, name := range names {
		if field := fields.FieldByName(name); field.Kind() == reflect.Slice {
			for _, element := range field.Seq2() {
				values = append(values, int(element.Int()))
			}
		} else {
			values = append(values, int(field.Int()))
		}
	}
	return values
}

func getBinaryOpSymbol(n *gorgonia.Node) string {
	if name, _ := inspectOp(n); name != "elemBinOp" {
		return ""
	}
	return strings.Fields(n.Op().String())[0]
}

// getSliceBounds returns the start, end and step of a Slice node.
func getSliceBounds(n *gorgonia.Node) [3]int {
	span, ok := reflect.ValueOf(n.Op()).Elem().FieldByName("Slice").Interface().(tensor.Slice)
	if !ok {
		return fullAxisBounds
	}
	return [3]int{span.Start(), span.End(), max(span.Step(), 1)}
}

var fullAxisBounds = [3]int{0, math.MaxInt, 1}
