package graph_test

import (
	"regexp"
	"strconv"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
)

func TestProfileTimesEachStep(t *testing.T) {
	x := graph.New(tensor.Float32).Input("x", 400, 400)
	plan, err := graph.Compile(x.MatMul(x).Tanh())
	if err != nil {
		t.Fatal(err)
	}
	_, err = plan.Profile(1)
	expectError(t, err, `input "x" has no value`)

	if err := plan.Set(x, dense.Zeros(tensor.Float32, x.Shape())); err != nil {
		t.Fatal(err)
	}
	profile, err := plan.Profile(50)
	match := regexp.MustCompile(`^matmul +\(400, 400\) +([\d.]+) µs\ntanh +\(400, 400\) +([\d.]+) µs\n$`).FindStringSubmatch(profile)
	if err != nil || match == nil {
		t.Fatalf("got %q, %v, expected a line for matmul and one for tanh", profile, err)
	}
	for _, text := range match[1:] {
		if microseconds, err := strconv.ParseFloat(text, 64); err != nil || microseconds <= 0 {
			t.Errorf("a step took %q µs, expected a positive number", text)
		}
	}
}

func TestSetRejectsAnOutputOfThePlan(t *testing.T) {
	x := graph.New(tensor.Float32).Param("x", dense.Zeros(tensor.Float32, shape{2}))
	plan, err := graph.Compile(graph.Concat(0, x, x.Exp()))
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := plan.Run()
	if err != nil {
		t.Fatal(err)
	}
	expectError(t, plan.Set(x, dense.Wrap(outputs[0].Float32s()[2:], x.Shape())), "cannot read a tensor that it writes")
}
