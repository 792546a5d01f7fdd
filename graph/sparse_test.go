package graph_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/optim"
)

// A lookupProblem has three tables and two dense parameters, one of which is also gathered.
type lookupProblem struct {
	*graph.Objective
	indices        optim.Vector
	rowCount       int
	denseEvalCount int
}

func newLookupProblem(t *testing.T, dtype tensor.Dtype, rowCount, rowLength, indexCount int) *lookupProblem {
	t.Helper()
	g, rng := graph.New(dtype), rand.New(rand.NewPCG(1, 2))
	newParam := func(name string, s ...int) node { return g.Param(name, newRandomTensor(rng, dtype, s)) }
	weight, shared, bias := newParam("weight", rowLength), newParam("table.shared", rowCount, rowLength), newParam("table.bias", rowCount)
	tied, cube := newParam("tied", rowCount, 1), newParam("table.cube", rowCount, 1, rowLength)
	indices := dense.Zeros(dtype, []int{3, indexCount})
	tokens := g.Param("indices", indices)
	first, second, third := tokens.At(0), tokens.At(1).ToInt(), tokens.At(2)
	features := shared.Gather(0, first).Mul(shared.Gather(0, second)).Add(shared.Gather(0, third)).Mul(weight).
		Add(cube.Gather(0, first).Reshape(-1, rowLength)).Add(bias.Gather(0, second).Reshape(-1, 1)).Add(tied.Gather(0, third))
	objective, err := graph.NewObjective(features.Tanh().Square().Mean().Add(tied.Square().Mean()), weight, shared, bias, tied, cube)
	if err != nil {
		t.Fatal(err)
	}
	return &lookupProblem{Objective: objective, indices: dense.Vector(indices), rowCount: rowCount}
}

func (p *lookupProblem) Eval(w, grad optim.Vector) (float64, error) {
	p.denseEvalCount++
	return p.Objective.Eval(w, grad)
}

func (p *lookupProblem) sampleIndices(seed int) {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range p.indices.Len() {
		p.indices.SetAt(i, float64(rng.IntN(p.rowCount)))
	}
}

// denseProblem hides the methods of optim.SparseProblem.
type denseProblem struct {
	optim.Problem
	optim.Layout
}

func parseMethod(t *testing.T, spec string) optim.Method {
	t.Helper()
	method, err := optim.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return method
}

func newGroups(t *testing.T, tableSpec, otherSpec string) optim.Groups {
	t.Helper()
	return optim.Groups{{Pattern: "table.*", Method: parseMethod(t, tableSpec)}, {Pattern: "*", Method: parseMethod(t, otherSpec)}}
}

// train takes steps on problem, which is p or wraps it, and returns the optimizer and its point.
func (p *lookupProblem) train(t *testing.T, method optim.Method, problem optim.Problem, threadCount int) (*optim.Optimizer, optim.Vector) {
	t.Helper()
	w := p.Point()
	o, err := optim.New(method, w)
	if err != nil {
		t.Fatal(err)
	}
	o.SetThreads(threadCount)
	p.SetThreads(threadCount)
	for step := range 3 {
		p.sampleIndices(step)
		if _, err := o.Step(problem); err != nil {
			t.Fatal(err)
		}
	}
	return o, w
}

func TestSparseStepsHaveTheBitsOfDenseSteps(t *testing.T) {
	methods := []optim.Method{
		newGroups(t, "adagrad(clip=1e-3)", "adam"), newGroups(t, "adafactor", "sgd"), newGroups(t, "sgd(momentum=0.9,clip=1e-3)", "gd"),
		&optim.Controlled{Method: newGroups(t, "sgd", "lion"), Clip: 1e-3, WeightDecay: 0.1},
	}
	for _, spec := range []string{"gd", "sgd", "adagrad", "sgd(clip=1e-3)", "sgd(weight_decay=0.1)", "adagrad(average=0.5)"} {
		methods = append(methods, parseMethod(t, spec))
	}
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		// The last two sizes have rows longer than a chunk, and enough work for several threads.
		for _, size := range [][3]int{{1, 1, 1}, {7, 3, 20}, {701, 5, 9}, {9, 1100, 3}, {900, 37, 400}} {
			p := newLookupProblem(t, dtype, size[0], size[1], size[2])
			for _, method := range methods {
				denseOptimizer, expected := p.train(t, method, denseProblem{p, p}, 1)
				p.denseEvalCount = 0
				sparseOptimizer, actual := p.train(t, method, p, 3)
				if !reflect.DeepEqual(actual, expected) || !reflect.DeepEqual(sparseOptimizer.State(), denseOptimizer.State()) {
					t.Errorf("%v, %v, size %v: the sparse and dense steps differ", method.Describe(), dtype, size)
				}
				if p.denseEvalCount != 0 {
					t.Errorf("%v computed %d dense gradients, expected 0", method.Describe(), p.denseEvalCount)
				}
			}
		}
	}
}

func TestTablesAreTheParametersThatAreOnlyGathered(t *testing.T) {
	p := newLookupProblem(t, tensor.Float64, 10, 2, 1)
	p.indices.Copy(optim.VectorOf([]float64{4, 7, 4}))
	w := p.Point()
	_, tables, err := p.EvalSparse(w, w.Clone())
	if err != nil {
		t.Fatal(err)
	}
	var actual [][4]int
	for _, table := range tables {
		actual = append(actual, [4]int{table.Offset, table.RowCount, table.RowLength, len(table.Rows())})
	}
	if expected := [][4]int{{2, 10, 2, 2}, {22, 10, 1, 1}, {42, 10, 2, 1}}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("the tables have the offsets, shapes and row counts %v, expected %v", actual, expected)
	}
	p.indices.SetAt(1, 10)
	_, _, err = p.EvalSparse(w, w.Clone())
	expectError(t, err, "index 10")
}

func TestFailedVerifiedStepChangesNothing(t *testing.T) {
	errRejected := errors.New("rejected")
	for _, method := range []optim.Method{
		parseMethod(t, "sgd"), parseMethod(t, "adagrad(clip=1)"), parseMethod(t, "lazyadam"), parseMethod(t, "adam"),
		parseMethod(t, "lazyadam(weight_decay=0.1)"), parseMethod(t, "adagrad(average=0.5)"),
		newGroups(t, "lazyadam", "eve"), newGroups(t, "muon", "adagrad"), newGroups(t, "sgd(weight_decay=0.1)", "sgd"),
	} {
		p := newLookupProblem(t, tensor.Float32, 50, 3, 8)
		o, w := p.train(t, method, p, 1)
		expectedPoint, expectedState := w.Clone(), o.State()
		expectFailure := func(expected error, verify func() error) {
			p.sampleIndices(8)
			_, err := o.StepVerified(p, verify)
			if !errors.Is(err, expected) || !reflect.DeepEqual(w, expectedPoint) || !reflect.DeepEqual(o.State(), expectedState) {
				t.Errorf("%v: got the error %v, expected %v with an unchanged point and state", method.Describe(), err, expected)
			}
		}
		expectFailure(errRejected, func() error {
			p.sampleIndices(9) // This evaluation overwrites the rows of the step.
			_, _, err := p.EvalSparse(w, w.Clone())
			return errors.Join(err, errRejected)
		})
		o.SetRateFactor(1e60)
		expectFailure(optim.ErrNotFinite, nil)
	}
}

func TestVerifiedStepDetectsOverflowInTableRows(t *testing.T) {
	p := newLookupProblem(t, tensor.Float32, 50, 3, 8)
	w := p.Point()
	o, err := optim.New(newGroups(t, "sgd(lr=1e60)", "sgd"), w)
	if err == nil {
		_, err = o.StepVerified(p, nil)
	}
	if !errors.Is(err, optim.ErrNotFinite) || !reflect.DeepEqual(w, p.Point()) {
		t.Errorf("got the error %v, expected ErrNotFinite and an unchanged point", err)
	}
}

func TestVerifiedStepReadsOnlyTheRowsOfTheBatch(t *testing.T) {
	for _, method := range []optim.Method{
		parseMethod(t, "sgd"), parseMethod(t, "adagrad(clip=1e-3)"), parseMethod(t, "lazyadam"), newGroups(t, "lazyadam", "adam"),
	} {
		p := newLookupProblem(t, tensor.Float64, 50, 3, 8)
		o, w := p.train(t, method, p, 1)
		p.indices.Clear()
		w.SetAt(w.Len()-1, math.NaN()) // It is in the last row of a table.
		if _, err := o.StepVerified(p, nil); err != nil {
			t.Errorf("%v: %v", method.Describe(), err)
		}
	}
}

func TestMinimizeKeepsTheMeaningOfLazyAdam(t *testing.T) {
	p := newLookupProblem(t, tensor.Float64, 20, 3, 4)
	p.sampleIndices(0)
	method, expected := parseMethod(t, "lazyadam(lr=0.1,eps=0.01)"), p.Point()
	o, err := optim.New(method, expected)
	for i := 0; i < 3 && err == nil; i++ {
		_, err = o.Step(p)
	}
	result, minimizeErr := optim.Minimize(t.Context(), method, p, p.Point(), optim.Limits{MaxSteps: 3})
	if err != nil || minimizeErr != nil || !reflect.DeepEqual(result.W, expected) {
		t.Errorf("Minimize differs from 3 steps; the errors are %v and %v", minimizeErr, err)
	}
	result, err = optim.Minimize(t.Context(), parseMethod(t, "gd"), p, p.Point(), optim.Limits{MaxSteps: 3})
	if err != nil || result.Evaluations != 4 {
		t.Errorf("gd made %d evaluations, expected 4; the error is %v", result.Evaluations, err)
	}
}
