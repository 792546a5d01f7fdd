package passes

import (
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// expectRewrite runs the named pass of the pipeline on g, and compares the listing,
// with "; " between lines and without the windows of pools.
func expectRewrite(t *testing.T, passName string, g *ir.Graph, outputs []*ir.Value, expected string) {
	t.Helper()
	i := slices.IndexFunc(Pipeline, func(p Pass) bool { return p.Name == passName })
	if i < 0 {
		t.Fatalf("the pipeline has no pass %q", passName)
	}
	g.Outputs = outputs
	Pipeline[i].Run(g)
	got := strings.NewReplacer("\n", "; ", "{[4 4] [2 2] [2 2] [0 0]}", "").Replace(g.String())
	if got != expected {
		t.Errorf("got\n%s\nexpected\n%s", got, expected)
	}
}

var (
	poolWindow    = op.Window{Image: [2]int{4, 4}, Size: [2]int{2, 2}, Stride: [2]int{2, 2}}
	channelsLast  = op.Transpose{Order: []int{0, 2, 3, 1}}
	channelsFirst = op.Transpose{Order: []int{0, 3, 1, 2}}
)
