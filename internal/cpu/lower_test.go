package cpu_test

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/internal/cpu"
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/op/optest"
)

func TestEveryPrimitiveHasALowering(t *testing.T) {
	for _, c := range optest.Cases() {
		t.Run(c.String(), func(t *testing.T) {
			g := &ir.Graph{Dtype: op.Float64}
			for i, input := range c.Inputs {
				v := g.AddInput(input.Shape...)
				if c.IsIntegerInput(i) {
					v.Dtype = op.Int32
				}
			}
			g.Outputs = []*ir.Value{g.Apply(c.Primitive, g.Inputs...)}
			plan, err := cpu.Compile[float64](g)
			if err != nil {
				t.Fatal(err)
			}
			for i, input := range c.Inputs {
				data := slices.Clone(input.Data)
				if c.IsIntegerInput(i) {
					integers := make([]int32, len(data))
					op.Convert(integers, data)
					if err := cpu.PackIntegers(data, integers); err != nil {
						t.Fatal(err)
					}
				}
				plan.BindInput(i, data)
			}
			expected := c.Eval().Data
			got := make([]float64, len(expected))
			plan.BindOutput(0, got)
			if err := plan.Allocate(); err != nil {
				t.Fatal(err)
			}
			err = plan.Run()
			if g.Outputs[0].Dtype == op.Int32 {
				cpu.UnpackIntegers(got, got)
			}
			if err != nil || !floats.EqualApprox(got, expected, 1e-13) {
				t.Errorf("got %v, %v, expected %v", got, err, expected)
			}
		})
	}
}

func TestPrimitiveWithoutLoweringIsAnError(t *testing.T) {
	type unknownPrimitive struct{ op.Elementwise }
	for p, disabledPass := range map[op.Primitive]string{unknownPrimitive{op.Exp}: "", op.Softplus: "decompose"} {
		g := &ir.Graph{}
		g.Outputs = []*ir.Value{g.Apply(p, g.AddInput(3))}
		_, err := cpu.CompileWithout[float32](g, disabledPass)
		if expected := p.String() + " has no CPU lowering"; err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}
