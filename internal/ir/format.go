package ir

import (
	"fmt"
	"strings"
)

// String lists the nodes, one per line, and then the outputs. Inputs are named
// x0, x1, … and node outputs v0, v1, … in order, so equal graphs have equal text.
func (g *Graph) String() string {
	names := map[*Value]string{}
	for i, v := range g.Inputs {
		names[v] = fmt.Sprint("x", i)
	}
	formatList := func(values []*Value) string {
		list := make([]string, len(values))
		for i, v := range values {
			if names[v] == "" {
				names[v] = fmt.Sprint("v", len(names)-len(g.Inputs))
			}
			list[i] = names[v]
		}
		return strings.Join(list, " ")
	}
	var text strings.Builder
	for _, n := range g.Nodes {
		line := fmt.Sprintf("%s = %v %s", formatList(n.Outputs), n.Op, formatList(n.Inputs))
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String() + "return " + formatList(g.Outputs)
}
