package passes

import (
	"encoding/binary"
	"math"
	"reflect"
	"strconv"

	"github.com/descent/descent/internal/ir"
)

// eliminateCommonSubexpressions merges nodes that have the same inputs and
// structurally equal ops.
func eliminateCommonSubexpressions(g *ir.Graph) {
	type nodeKey struct {
		opType              reflect.Type
		attributesAndInputs string
	}
	firstNodes := make(map[nodeKey]*ir.Node, len(g.Nodes))
	var encoded []byte
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		encoded = appendAttribute(encoded[:0], reflect.ValueOf(n.Op))
		for _, v := range n.Inputs {
			encoded = binary.AppendVarint(encoded, int64(v.ID))
		}
		key := nodeKey{reflect.TypeOf(n.Op), string(encoded)}
		if first, ok := firstNodes[key]; ok {
			return first.Outputs
		}
		firstNodes[key] = n
		return nil
	})
}

// appendAttribute appends an encoding of v that is injective among values of its type.
// Floats are encoded by their bits, which distinguishes −0 from 0, and pointers by address.
func appendAttribute(encoded []byte, v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return binary.AppendVarint(encoded, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(encoded, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(encoded, math.Float64bits(v.Float()))
	}
	switch v.Kind() {
	case reflect.Bool:
		return strconv.AppendBool(encoded, v.Bool())
	case reflect.String:
		return strconv.AppendQuote(encoded, v.String())
	case reflect.Pointer:
		return binary.AppendUvarint(encoded, uint64(v.Pointer()))
	case reflect.Struct:
		for i := range v.NumField() {
			encoded = appendAttribute(encoded, v.Field(i))
		}
		return encoded
	case reflect.Array, reflect.Slice:
		encoded = binary.AppendVarint(encoded, int64(v.Len()))
		for i := range v.Len() {
			encoded = appendAttribute(encoded, v.Index(i))
		}
		return encoded
	}
	panic("passes: cse has no encoding for an attribute of type " + v.Type().String())
}
