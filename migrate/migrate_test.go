package migrate_test

import (
	"fmt"
	"hash"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chewxy/hm"
	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/migrate"
	"github.com/descent/descent/optim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A program builds the same stock graph each time.
type program struct {
	g          *G.ExprGraph
	rng        *rand.Rand
	dtype      tensor.Dtype
	learnables G.Nodes
}

func newProgram(dtype tensor.Dtype) *program {
	return &program{g: G.NewGraph(), rng: rand.New(rand.NewPCG(1, 1)), dtype: dtype}
}

func (p *program) newInput(shape ...int) *G.Node {
	data := make([]float64, shapes.Size(shape))
	for i := range data {
		data[i] = p.rng.NormFloat64() / math.Sqrt(float64(len(data))) * 3
	}
	name := fmt.Sprint("v", len(p.g.AllNodes()))
	return G.NewTensor(p.g, p.dtype, len(shape), G.WithShape(shape...), G.WithName(name), G.WithValue(exprgraph.Value(dense.FromFloat64s(p.dtype, data, shape))))
}

func (p *program) newWeight(shape ...int) *G.Node {
	p.learnables = append(p.learnables, p.newInput(shape...))
	return p.learnables[len(p.learnables)-1]
}

func (p *program) buildCrossEntropy(logits *G.Node) *G.Node {
	return must(G.Neg(must(G.Mean(must(G.HadamardProd(must(G.Log(must(G.SoftMax(logits)))), must(G.Square(p.newInput(logits.Shape()...)))))))))
}

func (p *program) buildMLP(rows, inputs, hidden int) *G.Node {
	h := must(G.BroadcastAdd(must(G.Mul(p.newInput(rows, inputs), p.newWeight(inputs, hidden))), p.newWeight(1, hidden), nil, []byte{0}))
	return p.buildCrossEntropy(must(G.Mul(must(G.Rectify(h)), p.newWeight(hidden, 10))))
}

// buildConvNet has the layers of Gorgonia's convnet example.
func (p *program) buildConvNet(rows, side int, dropout float64, channels ...int) *G.Node {
	h := p.newInput(rows, 1, side, side)
	for _, c := range channels {
		h = must(G.Conv2d(h, p.newWeight(c, h.Shape()[1], 3, 3), tensor.Shape{3, 3}, []int{1, 1}, []int{1, 1}, []int{1, 1}))
		h = must(G.MaxPool2D(must(G.Rectify(h)), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
		if dropout > 0 {
			h = must(G.Dropout(h, dropout))
		}
	}
	h = must(G.Reshape(h, tensor.Shape{rows, h.DataSize() / rows}))
	hidden := 5 * channels[len(channels)-1]
	h = must(G.Rectify(must(G.Mul(h, p.newWeight(h.Shape()[1], hidden)))))
	return p.buildCrossEntropy(must(G.Mul(h, p.newWeight(hidden, 10))))
}

func toFloat64s(v G.Value) []float64 { return must(dense.Copy[float64](exprgraph.Tensor(v))) }

func (p *program) collectResults(cost *G.Node) []float64 {
	all := toFloat64s(cost.Value())
	for _, w := range p.learnables {
		all = append(all, toFloat64s(must(w.Grad()))...)
	}
	return all
}

func runMachine(t testing.TB, vm G.VM) {
	t.Helper()
	vm.Reset()
	if err := vm.RunAll(); err != nil {
		t.Fatal(err)
	}
}

func newTapeMachine(p *program, cost *G.Node) G.VM {
	must(G.Grad(cost, p.learnables...))
	return G.NewTapeMachine(p.g, G.BindDualValues(p.learnables...))
}

func TestImportMatchesTheTapeMachine(t *testing.T) {
	sum := func(x *G.Node, err error) *G.Node { return must(G.Sum(must(G.Sin(must(x, err))))) }
	cases := map[string]func(p *program) *G.Node{
		"regression": func(p *program) *G.Node {
			line := must(G.Add(must(G.Mul(p.newInput(7), p.newWeight())), p.newWeight()))
			return must(G.Mean(must(G.Square(must(G.Sub(line, p.newInput(7)))))))
		},
		"mlp":     func(p *program) *G.Node { return p.buildMLP(5, 7, 6) },
		"convnet": func(p *program) *G.Node { return p.buildConvNet(3, 9, 0, 2, 3) },
		"strided": func(p *program) *G.Node {
			return sum(G.Conv2d(p.newWeight(2, 2, 7, 6), p.newWeight(3, 2, 3, 2), tensor.Shape{3, 2}, []int{1, 0}, []int{2, 1}, []int{1, 1}))
		},
		"dilated convolution": func(p *program) *G.Node {
			return sum(G.Conv2d(p.newWeight(2, 2, 9, 8), p.newWeight(3, 2, 3, 2), tensor.Shape{3, 2}, []int{1, 0}, []int{2, 1}, []int{2, 3}))
		},
		"matrix-vector": func(p *program) *G.Node { return sum(G.Mul(p.newWeight(3, 4), p.newWeight(4))) },
		"vector-matrix": func(p *program) *G.Node { return sum(G.Mul(p.newWeight(3), p.newWeight(3, 4))) },
		"dot":           func(p *program) *G.Node { return must(G.Sin(must(G.Mul(p.newWeight(3), p.newWeight(3))))) },
		"batched":       func(p *program) *G.Node { return sum(G.BatchedMatMul(p.newWeight(2, 3, 4), p.newWeight(2, 4, 2))) },
		"transpose":     func(p *program) *G.Node { return sum(G.Mul(must(G.Transpose(p.newWeight(3, 4))), p.newInput(3, 2))) },
		"concat":        func(p *program) *G.Node { return sum(G.Concat(1, p.newWeight(2, 3), p.newWeight(2, 2))) },
		"slice":         func(p *program) *G.Node { return sum(G.Slice(p.newWeight(4, 3), G.S(1, 3))) },
		"mean":          func(p *program) *G.Node { return sum(G.Mean(p.newWeight(4, 3), 1)) },
		"divide": func(p *program) *G.Node {
			return sum(G.BroadcastHadamardDiv(p.newWeight(4, 3), p.newWeight(4, 1), nil, []byte{1}))
		},
		"softmax of a column": func(p *program) *G.Node { return must(G.Add(sum(G.SoftMax(p.newInput(3, 1))), p.newWeight())) },
		"custom op":           func(p *program) *G.Node { return sum(G.ApplyOp(cubeOp{}, p.newWeight(2, 3))) },
	}
	for name, f := range map[string]func(*G.Node) (*G.Node, error){
		"tanh": G.Tanh, "sigmoid": G.Sigmoid, "exp": G.Exp, "abs": G.Abs, "cube": G.Cube, "softplus": G.Softplus, "inverse": G.Inverse,
	} {
		cases[name] = func(p *program) *G.Node { return sum(f(p.newWeight(5))) }
	}
	for name, build := range cases {
		t.Run(name, func(t *testing.T) {
			reference, imported := newProgram(tensor.Float64), newProgram(tensor.Float64)
			referenceCost, importedCost := build(reference), build(imported)
			var referenceRead, importedRead G.Value
			G.Read(referenceCost, &referenceRead)
			G.Read(importedCost, &importedRead)
			runMachine(t, newTapeMachine(reference, referenceCost))
			runMachine(t, must(migrate.Import(importedCost, imported.learnables...)))
			actual, expected := append(imported.collectResults(importedCost), toFloat64s(importedRead)...), append(reference.collectResults(referenceCost), toFloat64s(referenceRead)...)
			if !floats.EqualApprox(actual, expected, 1e-10) {
				t.Errorf("got  %v\nexpected %v", actual, expected)
			}
		})
	}
}

// cubeOp is a custom op whose SymDiff uses stock ops.
type cubeOp struct{ opWithoutGradient }

func (cubeOp) DiffWRT(int) []bool { return []bool{true} }

func (cubeOp) SymDiff(in G.Nodes, _, grad *G.Node) (G.Nodes, error) {
	slope := must(G.Mul(must(G.Square(in[0])), G.NewConstant(3.0)))
	return G.Nodes{must(G.HadamardProd(grad, slope))}, nil
}

type opWithoutGradient struct{}

func (opWithoutGradient) Arity() int { return 1 }
func (opWithoutGradient) Type() hm.Type {
	return hm.NewFnType(hm.TypeVariable('a'), hm.TypeVariable('a'))
}
func (opWithoutGradient) ReturnsPtr() bool      { return false }
func (opWithoutGradient) CallsExtern() bool     { return false }
func (opWithoutGradient) OverwritesInput() int  { return -1 }
func (opWithoutGradient) WriteHash(h hash.Hash) { h.Write([]byte("my cube")) }
func (opWithoutGradient) Hashcode() uint32      { return 3 }
func (opWithoutGradient) String() string        { return "my cube" }

func (opWithoutGradient) InferShape(in ...G.DimSizer) (tensor.Shape, error) {
	return in[0].(tensor.Shape).Clone(), nil
}

func (opWithoutGradient) Do(in ...G.Value) (G.Value, error) {
	return tensor.Cube(in[0].(tensor.Tensor))
}

func TestCustomOpHessian(t *testing.T) {
	p := newProgram(tensor.Float64)
	w := p.newWeight(2)
	cost := must(G.Sum(must(G.ApplyOp(cubeOp{}, w))))
	m := must(migrate.Import(cost))
	actual, point := must(graph.Eval(graph.Hessian(m.Node(cost), m.Node(w))))[0].Float64s(), toFloat64s(w.Value())
	if expected := []float64{6 * point[0], 0, 0, 6 * point[1]}; !floats.EqualApprox(actual, expected, 1e-14) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestDropoutFollowsTrainingMode(t *testing.T) {
	p := newProgram(tensor.Float32)
	x := p.newInput(1000)
	y := must(G.Dropout(x, 0.25))
	m := must(migrate.Import(y))
	countZeros := func() int {
		runMachine(t, m)
		return floats.Count(func(x float64) bool { return x == 0 }, toFloat64s(y.Value()))
	}
	first, second := countZeros(), countZeros()
	m.SetTraining(false)
	if first < 200 || first > 300 || first == second || countZeros() > 0 {
		t.Errorf("dropped %d and %d of 1000 in training, and %d outside it", first, second, countZeros())
	}
}

func TestUnsupportedOpsAndMethodsAreRejected(t *testing.T) {
	for expected, build := range map[string]func(p *program) (*G.Node, error){
		"my cube: the op has no SymDiff": func(p *program) (*G.Node, error) { return G.ApplyOp(opWithoutGradient{}, p.newWeight(2)) },
		"floor":                          func(p *program) (*G.Node, error) { return G.Floor(p.newWeight(2)) },
		"globalAveragePoolOp":            func(p *program) (*G.Node, error) { return G.GlobalAveragePool2D(p.newWeight(2, 2, 2, 2)) },
		"randomOp": func(p *program) (*G.Node, error) {
			return G.Add(p.newWeight(2), G.GaussianRandomNode(p.g, p.dtype, 0, 1, 2))
		},
	} {
		p := newProgram(tensor.Float64)
		cost := must(G.Sum(must(build(p))))
		if _, err := migrate.Import(cost, p.learnables...); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
	for spec, expected := range map[string]string{"nag": "nag evaluates", "newton": "newton evaluates", "eve": "eve needs the cost"} {
		if _, err := migrate.NewSolver(must(optim.Parse(spec)), nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}

func TestSolverMatchesMinimize(t *testing.T) {
	const steps = 5
	var finalWeights [][]float64
	for variant := range 3 {
		p := newProgram(tensor.Float64)
		cost := p.buildMLP(4, 3, 5)
		m := must(migrate.Import(cost, p.learnables...))
		if variant == 0 {
			objective := must(graph.NewObjective(m.Node(cost), m.Node(p.learnables[0]), m.Node(p.learnables[1]), m.Node(p.learnables[2])))
			limits := optim.Limits{MaxSteps: steps}
			if err := objective.Store(must(optim.Minimize(t.Context(), optim.NewEve(0.1), objective, objective.Point(), limits)).W); err != nil {
				t.Fatal(err)
			}
		} else {
			vm, solver := G.VM(m), must(migrate.NewSolver(optim.NewEve(0.1), cost))
			if variant == 2 {
				vm = newTapeMachine(p, cost)
			}
			for range steps {
				runMachine(t, vm)
				if err := solver.Step(G.NodesToValueGrads(p.learnables)); err != nil {
					t.Fatal(err)
				}
			}
		}
		finalWeights = append(finalWeights, toFloat64s(p.learnables[0].Value()))
		if !floats.EqualApprox(finalWeights[variant], finalWeights[0], 1e-9) {
			t.Errorf("variant %d ends at %v, expected %v", variant, finalWeights[variant], finalWeights[0])
		}
	}
}

func BenchmarkTrainingStep(b *testing.B) {
	for name, build := range map[string]func(p *program) *G.Node{
		"mlp":     func(p *program) *G.Node { return p.buildMLP(64, 784, 128) },
		"convnet": func(p *program) *G.Node { return p.buildConvNet(100, 28, 0.2, 32, 64, 128) },
	} {
		for _, machine := range []string{"tape", "imported"} {
			b.Run(name+"/"+machine, func(b *testing.B) {
				p := newProgram(tensor.Float32)
				cost := build(p)
				var vm G.VM = must(migrate.Import(cost, p.learnables...))
				var solver G.Solver = must(migrate.NewSolver(optim.NewAdam(1e-3), cost))
				if machine == "tape" {
					vm, solver = newTapeMachine(p, cost), G.NewAdamSolver()
				}
				for b.Loop() {
					runMachine(b, vm)
					if err := solver.Step(G.NodesToValueGrads(p.learnables)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
