package graph

import (
	"fmt"
	"io"
	"strings"

	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
)

// dotEscaper escapes what would end a Graphviz string, or be read as markup in one.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// WriteDot writes the given nodes, and all that they depend on, in Graphviz's
// DOT language. Variables are drawn as ellipses and ops as boxes.
func WriteDot(w io.Writer, first Node, rest ...Node) error {
	outputs := toExprs(append([]Node{first}, rest...))
	if !first.expr.Builder.CheckOperands("dot", outputs...) {
		return first.Graph().Err()
	}
	var text strings.Builder
	text.WriteString("digraph {\n")
	for _, x := range op.TopologicalSort(outputs...) {
		n := exprgraph.Unwrap(x)
		name, nodeShape := n.Name(), "ellipse"
		if !n.IsVar() {
			name, nodeShape = n.Op().String(), "box"
		}
		label := dotEscaper.Replace(fmt.Sprintf("%s\n%v", name, n.Shape()))
		fmt.Fprintf(&text, "\tn%d [shape=%s, label=\"%s\"]\n", n.ID(), nodeShape, label)
		for _, in := range x.Inputs() {
			fmt.Fprintf(&text, "\tn%d -> n%d\n", exprgraph.Unwrap(in).ID(), n.ID())
		}
	}
	text.WriteString("}\n")
	_, err := io.WriteString(w, text.String())
	return err
}
