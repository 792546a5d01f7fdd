package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
)

type scanFunc func(carries, inputs []node, step graph.StepFunc) (finalCarries, outputs []node)

// unrollScan returns a scanFunc that calls step once for each index.
func unrollScan(reverse bool) scanFunc {
	return func(carries, inputs []node, step graph.StepFunc) (_, stacked []node) {
		length := inputs[0].Shape()[0]
		steps := make([][]node, length)
		for i := range length {
			if reverse {
				i = length - 1 - i
			}
			var stepInputs []node
			for _, x := range inputs {
				stepInputs = append(stepInputs, x.At(i))
			}
			carries, steps[i] = step(carries, stepInputs)
		}
		for j := range steps[0] {
			var values []node
			for _, outputs := range steps {
				values = append(values, outputs[j])
			}
			stacked = append(stacked, graph.Stack(0, values[0], values[1:]...))
		}
		return carries, stacked
	}
}

// A scanCase builds some results from parameters of the given shapes.
type scanCase struct {
	shapes []shape
	build  func(scan scanFunc, p []node) (finalCarries, outputs []node)
}

func buildGatedRecurrence(scan scanFunc, p []node) (_, _ []node) {
	return scan(p[:1], p[1:2], func(h, x []node) (_, _ []node) {
		gate := h[0].MatMul(p[2]).Add(x[0].MatMul(p[2].T())).Add(p[3]).Sigmoid()
		next := gate.Mul(h[0]).Add(x[0].Tanh())
		return []node{next}, []node{next, gate.Sum(1), h[0]}
	})
}

var scanCases = map[string]scanCase{
	"gated":    {[]shape{{2, 3}, {4, 2, 3}, {3, 3}, {3}}, buildGatedRecurrence},
	"one step": {[]shape{{1, 1}, {1, 1, 1}, {1, 1}, {1}}, buildGatedRecurrence},
	"scalars": {[]shape{{}, {5}, {}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(p[:1], p[1:2], func(c, x []node) (_, _ []node) { return []node{c[0].Mul(p[2].Exp()).Add(x[0]).Sin()}, nil })
	}},
	"no carries": {[]shape{{3, 2}, {2}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(nil, p[:1], func(_, x []node) (_, _ []node) { return nil, []node{x[0].Mul(p[1]).Exp()} })
	}},
	"only aliases": {[]shape{{3, 2}, {2}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(nil, p[:1], func(_, x []node) (_, _ []node) { return nil, []node{x[0], p[1], p[1].Graph().Scalar(2)} })
	}},
	"permuted and constant carries": {[]shape{{2}, {2}, {3, 2}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan([]node{p[0], p[1], p[0], p[1], p[1]}, p[2:], func(c, x []node) (_, _ []node) {
			product := c[0].Mul(x[0]).Mul(c[2]).Add(c[3].Mul(c[4]))
			return []node{c[1], product, product, p[0], p[0].Graph().Scalar(3).BroadcastTo(2)}, []node{product, product, c[1]}
		})
	}},
	"dependent captured values": {[]shape{{2}, {3, 2}, {2}}, func(scan scanFunc, p []node) (_, _ []node) {
		derived := p[2].Sin()
		return scan(p[:1], p[1:2], func(c, x []node) (_, _ []node) {
			return []node{c[0].Mul(derived).Add(x[0].Mul(p[2])).Add(p[1].Sum(0)).Tanh()}, nil
		})
	}},
	"stop-gradient": {[]shape{{2}, {2}, {3, 2}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(p[:2], p[2:], func(c, x []node) (_, _ []node) {
			return []node{c[0].Add(x[0]), c[0].Sin().StopGradient().Mul(c[1]).Tanh()}, nil
		})
	}},
	"table and batched matmul": {[]shape{{2, 1, 3}, {4, 3}, {2, 3, 3}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(p[:1], []node{newConstant(p[0], shape{3, 2}, 3, 0, 0, 0, 1, 3)}, func(c, x []node) (_, _ []node) {
			return []node{c[0].MatMul(p[2]).Add(p[1].Gather(0, x[0]).Unsqueeze(1)).Softmax(-1)}, c
		})
	}},
	"images": {[]shape{{1, 2, 2, 2}, {2, 1, 2, 2, 2}, {2, 2, 2, 2}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(p[:1], p[1:2], func(c, x []node) (_, _ []node) {
			convolved := c[0].Conv2D(p[2], graph.Window{Pad: [2]int{1, 1}}).ReLU().MaxPool2D([2]int{2, 2}, graph.Window{Stride: [2]int{1, 1}})
			return []node{convolved.Add(x[0]).Tanh()}, nil
		})
	}},
	"nested": {[]shape{{2}, {3, 2, 2}, {2, 2}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(p[:1], p[1:2], func(outer, rows []node) (_, _ []node) {
			return scan(outer, rows, func(c, x []node) (_, _ []node) {
				next := []node{c[0].MatMul(p[2]).Mul(outer[0]).Add(x[0]).Tanh()}
				return next, next
			})
		})
	}},
	"gradient descent": {[]shape{{3}, {4}, {3, 3}}, func(scan scanFunc, p []node) (_, _ []node) {
		return scan(p[:1], p[1:2], func(w, rate []node) (_, _ []node) {
			loss := w[0].MatMul(p[2]).Tanh().Square().Sum()
			return []node{w[0].Sub(graph.Grad(loss, w[0]).Mul(rate[0]))}, []node{loss}
		})
	}},
	"a key for each step": {[]shape{{5}}, func(scan scanFunc, p []node) (_, _ []node) {
		key := newConstant(p[0], shape{2}, 1, 2)
		sharedMask := graph.Random(key, 1, 5)
		return scan(p, []node{graph.Random(key, 2, 3, 2)}, func(c, keys []node) (_, _ []node) {
			return []node{c[0].Dropout(0.3, keys[0], 1).Add(sharedMask).Sin()}, c
		})
	}},
}

// buildDerivatives returns the results of c and their derivatives, up to the third.
func (c scanCase) buildDerivatives(scan scanFunc, hasMatrices bool) []node {
	g, rng := graph.New(tensor.Float64), rand.New(rand.NewPCG(1, 2))
	var params []node
	for _, s := range c.shapes {
		params = append(params, g.Param("p", newRandomTensor(rng, tensor.Float64, s)))
	}
	final, outputs := c.build(scan, params)
	results, loss := slices.Concat(final, outputs), g.Scalar(0)
	for i, x := range results {
		loss = loss.Add(x.Shift(float64(i)).Sin().Mean())
	}
	products := graph.HVPs(loss, params, params)
	all := slices.Concat(results, graph.Grads(loss, params...), products, graph.Grads(results[0].Sum(), params...))
	if hasMatrices {
		jacobian := graph.Jacobian(results[len(results)-1], params...)
		all = append(all, jacobian, graph.Grad(jacobian.Square().Sum(), params[0]), graph.Hessian(loss, params...), graph.Grad(products[0].Sum(), params[0]))
	}
	return all
}

func TestScanMatchesUnrolledLoop(t *testing.T) {
	for name, c := range scanCases {
		for reverse, scan := range map[bool]scanFunc{false: graph.Scan, true: graph.ScanReverse} {
			t.Run(fmt.Sprint(name, " reverse=", reverse), func(t *testing.T) {
				nodes := c.buildDerivatives(scan, true)
				compiled, expected := compile(t, nodes...)(), compile(t, c.buildDerivatives(unrollScan(reverse), true)...)()
				if err := gorgonia.NewTapeMachine(nodes[0].Graph().ExprGraph()).RunAll(); err != nil {
					t.Fatal(err)
				}
				for i, x := range nodes {
					expectClose(t, fmt.Sprint("compiled output ", i), compiled[i], expected[i], 1e-12)
					expectClose(t, fmt.Sprint("tape machine output ", i), copyElements(t, exprgraph.Tensor(x.Unwrap().Value())), expected[i], 1e-12)
				}
			})
		}
	}
}

func TestScanInRowBlocksMatchesUnrolledLoop(t *testing.T) {
	c := scanCase{[]shape{{67, 37}, {3, 67, 37}, {37, 37}, {67, 1}}, buildGatedRecurrence}
	got, expected := compile(t, c.buildDerivatives(graph.Scan, false)...)(), compile(t, c.buildDerivatives(unrollScan(false), false)...)()
	expectClose(t, "the results and derivatives", slices.Concat(got...), slices.Concat(expected...), 1e-11)
}

func TestScanDifferentiatesCapturedScalar(t *testing.T) {
	g := graph.New(tensor.Float64)
	factor := g.Scalar(2)
	final, _ := graph.Scan([]node{g.Scalar(1)}, []node{factor.BroadcastTo(3)}, func(c, _ []node) (_, _ []node) { return []node{c[0].Mul(factor)}, nil })
	expectClose(t, "the derivative of x³ at 2", eval(t, graph.Grad(final[0], factor)), []float64{12}, 0)
}

func TestScanPlanDoesNotGrowWithLength(t *testing.T) {
	measure := func(length int) (nodeCount, stepCount, bytes int) {
		nodes := scanCase{[]shape{{4, 4}, {length, 4, 4}, {4, 4}, {4}}, buildGatedRecurrence}.buildDerivatives(graph.Scan, false)
		plan, err := graph.Compile(nodes...)
		if err != nil {
			t.Fatal(err)
		}
		plan.SetThreads(1)
		if allocations := testing.AllocsPerRun(5, func() { _, err = plan.Run() }); allocations > 0 || err != nil {
			t.Errorf("a run of %d steps has %v allocations and the error %v", length, allocations, err)
		}
		return len(nodes[0].Graph().ExprGraph().AllNodes()), strings.Count(plan.String(), "\n"), plan.Bytes()
	}
	nodeCount, stepCount, bytes := measure(300)
	longNodeCount, longStepCount, longBytes := measure(3000)
	if longNodeCount != nodeCount || longStepCount != stepCount || longBytes > 11*bytes {
		t.Errorf("300 steps have %d nodes, %d plan steps and %d bytes; 3000 have %d, %d and %d", nodeCount, stepCount, bytes, longNodeCount, longStepCount, longBytes)
	}
}

func TestScanErrorsNameTheCause(t *testing.T) {
	addInput := func(c, x []node) (_, _ []node) { return []node{c[0].Add(x[0])}, c }
	for expected, build := range map[string]func(carries, inputs []node) (_, _ []node){
		"at least 1 input":    func(c, _ []node) (_, _ []node) { return graph.Scan(c, nil, addInput) },
		"function is nil":     func(c, x []node) (_, _ []node) { return graph.Scan(c, x, nil) },
		"input 0 is a scalar": func(c, x []node) (_, _ []node) { return graph.Scan(c, []node{x[0].Sum()}, addInput) },
		"input 1 has 2 steps": func(c, x []node) (_, _ []node) { return graph.Scan(c, append(x, c[0]), addInput) },
		"returns 1 carries":   func(c, x []node) (_, _ []node) { return graph.Scan(append(c, c[0]), x, addInput) },
		"from () to (2)":      func(c, x []node) (_, _ []node) { return graph.Scan([]node{c[0].Sum()}, x, addInput) },
		"do not broadcast":    func(c, x []node) (_, _ []node) { return graph.Scan(c, []node{x[0].T()}, addInput) },
		"different graphs": func(c, x []node) (_, _ []node) {
			return graph.Scan(c, x, func(c, _ []node) (_, _ []node) { return c, []node{graph.New(tensor.Float64).Scalar(1)} })
		},
		"same at every step": func(c, x []node) (_, _ []node) {
			key := c[0]
			return graph.Scan(c, x, func(c, _ []node) (_, _ []node) { return []node{c[0].Dropout(0.5, key, 1)}, nil })
		},
		"a key that is the same": func(c, x []node) (_, _ []node) {
			return graph.Scan(c, x, func(key, _ []node) (_, _ []node) { return key, []node{graph.Random(key[0], 1, 3)} })
		},
		"used outside": func(c, x []node) (escaped, _ []node) {
			graph.Scan(c, x, func(c, _ []node) (_, _ []node) {
				escaped = []node{c[0].Exp()}
				return c, nil
			})
			return escaped, nil
		},
		"index 7": func(c, x []node) (_, _ []node) {
			return graph.Scan(c, x, func(c, x []node) (_, _ []node) { return []node{c[0].Gather(0, x[0])}, nil })
		},
	} {
		carry := graph.New(tensor.Float64).Scalar(1).BroadcastTo(2)
		final, _ := build([]node{carry}, []node{newConstant(carry, shape{3, 2}, 0, 1, 7, 0, 1, 1)})
		_, err := graph.Eval(final[0])
		expectError(t, err, expected)
	}
}
