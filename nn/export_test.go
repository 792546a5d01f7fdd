package nn

import "github.com/descent/descent/graph"

// TransposeToFileLayout transposes a node of a parameter's shape into the layout of model files.
func TransposeToFileLayout(p Param, x graph.Node) graph.Node {
	if p.fileAxes == nil {
		return x
	}
	return x.Transpose(p.fileAxes...)
}
