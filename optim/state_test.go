package optim_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/optim"
)

// quarticProblem is 1 + Σ cᵢ(wᵢ² + wᵢ⁴) over two matrices and a bias.
type quarticProblem struct{}

const quarticLength = 12

func (quarticProblem) Tensors() []optim.Tensor {
	return []optim.Tensor{{Name: "0.weight", Shape: []int{2, 3}}, {Name: "0.bias", Shape: []int{2}}, {Name: "1.weight", Shape: []int{2, 2}}}
}

func (quarticProblem) Eval(w, grad optim.Vector) (float64, error) {
	loss := 1.0
	for i := range w.Len() {
		c, x := 1+float64(i)/4, w.At(i)
		loss += c * (x*x + x*x*x*x)
		grad.SetAt(i, c*(2*x+4*x*x*x))
	}
	return loss, nil
}

// A testRun is an optimizer on quarticProblem, with its point.
type testRun struct {
	*optim.Optimizer
	w optim.Vector
}

func newTestRun(t *testing.T, method optim.Method, prototype optim.Vector, stepCount int) testRun {
	t.Helper()
	w := prototype.Zeros(quarticLength)
	for i := range w.Len() {
		w.SetAt(i, math.Sin(float64(i*i+1))/2)
	}
	o, err := optim.New(method, w)
	if err != nil {
		t.Fatal(err)
	}
	run := testRun{o, w}
	run.takeSteps(t, stepCount)
	return run
}

func (r testRun) takeSteps(t *testing.T, stepCount int) {
	t.Helper()
	for range stepCount {
		takeStep(t, r.Optimizer, quarticProblem{})
	}
}

// formatSnapshot prints the point and the state with enough digits to identify every bit.
func (r testRun) formatSnapshot() string { return fmt.Sprint(r.w, r.State()) }

func checkSnapshot(t *testing.T, context string, run testRun, expected string) {
	t.Helper()
	if actual := run.formatSnapshot(); actual != expected {
		t.Fatalf("%s:\ngot      %s\nexpected %s", context, actual, expected)
	}
}

// forEachMethod runs test on every built-in method and on compositions, in both precisions.
func forEachMethod(t *testing.T, test func(t *testing.T, method optim.Method, prototype optim.Vector)) {
	groups := optim.Groups{{"0.weight", optim.NewProdigy()}, {"*.bias", optim.NewEve(0.01)}, {"*", parseMethod(t, "soap(every=2,clip=1)")}}
	methods := map[string]optim.Method{
		"groups":            groups,
		"nested groups":     optim.Groups{{"0.weight", optim.NewMuon(0.01)}, {"*", groups}},
		"controlled groups": &optim.Controlled{Method: groups, WeightDecay: 0.1, Average: 0.5},
	}
	specs := []string{
		"sgd(momentum=0.9)", "rmsprop(centered,momentum=0.5)", "newton(plain)", "newton(solver=cg)", "lbfgs(history=2,average=0.5)",
		"soap(max_side=2)", "schedulefree(lr=0)", "nag(average=0.9)", "eve(weight_decay=0.1)", "muon(clip=1,weight_decay=0.1,average=0.9)",
	}
	for _, method := range optim.Methods() {
		specs = append(specs, method.Describe().Name)
	}
	for _, spec := range specs {
		methods[spec] = parseMethod(t, spec)
	}
	for name, method := range methods {
		t.Run(name+"/float32", func(t *testing.T) { test(t, method, optim.VectorOf([]float32{0})) })
		t.Run(name+"/float64", func(t *testing.T) { test(t, method, optim.VectorOf([]float64{0})) })
	}
}

func roundTripJSON(state optim.State) (decoded optim.State, err error) {
	data, err := json.Marshal(state)
	if err != nil {
		return decoded, err
	}
	err = json.Unmarshal(data, &decoded)
	return decoded, err
}

func roundTripGob(state optim.State) (decoded optim.State, err error) {
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(state); err != nil {
		return decoded, err
	}
	err = gob.NewDecoder(&buffer).Decode(&decoded)
	return decoded, err
}

func TestEncodedStateResumesExactly(t *testing.T) {
	const totalSteps = 8
	forEachMethod(t, func(t *testing.T, method optim.Method, prototype optim.Vector) {
		expected := newTestRun(t, method, prototype, totalSteps).formatSnapshot()
		for name, roundTrip := range map[string]func(optim.State) (optim.State, error){
			"JSON": roundTripJSON,
			"gob":  roundTripGob,
			"no layout, as in a version 1 checkpoint": func(state optim.State) (optim.State, error) {
				state.Tensors = nil
				return state, nil
			},
		} {
			for _, stepCount := range []int{0, 1, 2, 5} {
				saved, resumed := newTestRun(t, method, prototype, stepCount), newTestRun(t, method, prototype, 3)
				state, err := roundTrip(saved.State())
				if err != nil {
					t.Fatal(err)
				}
				if err := resumed.Restore(state); err != nil {
					t.Fatal(err)
				}
				resumed.w.Copy(saved.w)
				resumed.takeSteps(t, totalSteps-stepCount)
				checkSnapshot(t, fmt.Sprintf("%s after %d steps", name, stepCount), resumed, expected)
			}
		}
	})
}

func TestVectorEncodingKeepsExtremeValues(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	state := optim.State{Vectors: map[string]optim.Vector{
		"float32": optim.VectorOf([]float32{float32(negativeZero), math.SmallestNonzeroFloat32, math.MaxFloat32, 0.1}),
		"float64": optim.VectorOf([]float64{negativeZero, math.SmallestNonzeroFloat64, math.MaxFloat64, 0.1}),
	}}
	for _, roundTrip := range []func(optim.State) (optim.State, error){roundTripJSON, roundTripGob} {
		decoded, err := roundTrip(state)
		if err != nil || fmt.Sprint(decoded) != fmt.Sprint(state) || decoded.Vectors["float32"].Float32s() == nil {
			t.Errorf("decoded %v with error %v, expected %v", decoded, err, state)
		}
	}
	if err := json.Unmarshal([]byte(`{"float32":[1],"float64":[1]}`), new(optim.Vector)); err == nil {
		t.Error("a vector with two element types was accepted")
	}
}

// listCorruptions returns functions that each invalidate one entry of state, by that entry's name.
func listCorruptions(state optim.State, prototype optim.Vector) map[string][]func(optim.State) {
	corruptions := map[string][]func(optim.State){
		"extra vector": {func(s optim.State) { s.Vectors["extra vector"] = prototype.Zeros(quarticLength) }},
		"extra scalar": {func(s optim.State) { s.Scalars["extra scalar"] = 1 }},
	}
	otherPrecision := optim.VectorOf([]float32{0})
	if prototype.Float32s() != nil {
		otherPrecision = optim.VectorOf([]float64{0})
	}
	for name, v := range state.Vectors {
		corruptions[name] = []func(optim.State){
			func(s optim.State) { delete(s.Vectors, name) },
			func(s optim.State) { s.Vectors[name] = optim.Vector{} },
			func(s optim.State) { s.Vectors[name] = v.Zeros(v.Len() + 1) },
			func(s optim.State) { s.Vectors[name] = otherPrecision.Zeros(v.Len()) },
			func(s optim.State) { s.Vectors[name].SetAt(0, math.Inf(1)) },
		}
	}
	for name := range state.Scalars {
		corruptions[name] = append(corruptions[name],
			func(s optim.State) { s.Scalars[name] = math.NaN() }, func(s optim.State) { delete(s.Scalars, name) })
	}
	return corruptions
}

func TestRestoreRejectsCorruptState(t *testing.T) {
	forEachMethod(t, func(t *testing.T, method optim.Method, prototype optim.Vector) {
		source, target := newTestRun(t, method, prototype, 3), newTestRun(t, method, prototype, 1)
		expected := target.formatSnapshot()
		for name, corruptions := range listCorruptions(source.State(), prototype) {
			for i, corrupt := range corruptions {
				state := source.State()
				corrupt(state)
				if err := target.Restore(state); err == nil || !strings.Contains(err.Error(), name) {
					t.Errorf("corruption %d of %q gave the error %v", i, name, err)
				}
				checkSnapshot(t, "after a rejected state", target, expected)
			}
		}
	})
}

func TestStepRejectsStateThatRestoreCannotCheck(t *testing.T) {
	prototype := optim.VectorOf([]float64{0})
	for name, method := range map[string]optim.Method{"2/m": optim.NewMuon(0.01), "second": &twoPassMethod{}} {
		run := newTestRun(t, method, prototype, 2)
		state := run.State()
		state.Tensors, state.Vectors[name] = nil, prototype.Zeros(1)
		if err := run.Restore(state); err != nil {
			t.Fatal(err)
		}
		expected := run.formatSnapshot()
		if _, err := run.Step(quarticProblem{}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("a short vector %q gave the error %v", name, err)
		}
		checkSnapshot(t, name, run, expected)
	}
}

func TestRestoreRejectsInvalidPairCount(t *testing.T) {
	run := newTestRun(t, optim.NewLBFGS(), optim.VectorOf([]float64{0}), 2)
	for _, pairCount := range []float64{-1, 1.5, 3, 1e300} {
		state := run.State()
		state.Scalars["pairs"] = pairCount
		if err := run.Restore(state); err == nil {
			t.Errorf("pairs = %v was accepted with 2 stored pairs", pairCount)
		}
	}
}

func TestStateDoesNotShareItsLayout(t *testing.T) {
	run := newTestRun(t, optim.NewMuon(0.01), optim.VectorOf([]float64{0}), 1)
	run.State().Tensors[0].Shape[0] = 0
	if shape := run.State().Tensors[0].Shape; !slices.Equal(shape, []int{2, 3}) {
		t.Errorf("shape = %v, expected [2 3]", shape)
	}
}
