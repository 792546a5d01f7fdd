package optim_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/optim"
)

// A fault replaces the result of an evaluation.
type fault func(loss float64, grad optim.Vector) (float64, error)

// faultyProblem applies a fault to one evaluation of quarticProblem.
type faultyProblem struct {
	quarticProblem
	fault           fault
	remainingCalls  int // before the fault
	isDeterministic bool
}

func (p *faultyProblem) IsDeterministic() bool { return p.isDeterministic }

func (p *faultyProblem) Eval(w, grad optim.Vector) (float64, error) {
	loss, _ := p.quarticProblem.Eval(w, grad)
	p.remainingCalls--
	if p.remainingCalls == -1 {
		return p.fault(loss, grad)
	}
	return loss, nil
}

func newGradientFault(value float64) fault {
	return func(loss float64, grad optim.Vector) (float64, error) {
		grad.SetAt(grad.Len()-1, value)
		return loss, nil
	}
}

func newLossFault(loss float64, err error) fault {
	return func(float64, optim.Vector) (float64, error) { return loss, err }
}

// checkFailedStep calls failStep after 0 to 2 steps, on a new and on a restored
// optimizer. It returns how many of those calls returned an error.
func checkFailedStep(t *testing.T, method optim.Method, prototype optim.Vector, failStep func(run testRun) error) (failureCount int) {
	t.Helper()
	const totalSteps = 4
	expected := newTestRun(t, method, prototype, totalSteps).formatSnapshot()
	for stepCount := range 3 {
		for _, isRestored := range []bool{false, true} {
			run := newTestRun(t, method, prototype, stepCount)
			if isRestored {
				saved := run
				run = newTestRun(t, method, prototype, 0)
				run.w.Copy(saved.w)
				if err := run.Restore(saved.State()); err != nil {
					t.Fatal(err)
				}
			}
			before := run.formatSnapshot()
			if err := failStep(run); err != nil {
				failureCount++
				checkSnapshot(t, fmt.Sprintf("step %d failed with %q", stepCount+1, err), run, before)
				run.takeSteps(t, totalSteps-stepCount)
				checkSnapshot(t, fmt.Sprintf("continuing after %q", err), run, expected)
			}
		}
	}
	return failureCount
}

func TestFailedEvaluationChangesNothing(t *testing.T) {
	forEachMethod(t, func(t *testing.T, method optim.Method, prototype optim.Vector) {
		for name, c := range map[string]struct {
			fault    fault
			expected error
		}{
			"cancellation": {newLossFault(0, context.Canceled), context.Canceled},
			"NaN loss":     {newLossFault(math.NaN(), nil), optim.ErrNotFinite},
			"NaN gradient": {newGradientFault(math.NaN()), optim.ErrNotFinite},
			"Inf gradient": {newGradientFault(math.Inf(-1)), optim.ErrNotFinite},
		} {
			// Later evaluations belong to line searches and Hessian products.
			for callIndex := 0; ; callIndex++ {
				failureCount := checkFailedStep(t, method, prototype, func(run testRun) error {
					_, err := run.Step(&faultyProblem{fault: c.fault, remainingCalls: callIndex})
					if (err != nil || callIndex == 0) && !errors.Is(err, c.expected) {
						t.Fatalf("%s at call %d gave the error %v", name, callIndex, err)
					}
					return err
				})
				if failureCount == 0 {
					break
				}
			}
		}
	})
}

func TestFailedAllocationChangesNothing(t *testing.T) {
	test := func(t *testing.T, method optim.Method, prototype optim.Vector) {
		for index, failureCount := 0, 1; failureCount > 0; index++ {
			failureCount = checkFailedStep(t, method, prototype, func(run testRun) (err error) {
				optim.FailAllocation(t, index, func() { _, err = run.Step(quarticProblem{}) })
				if err != nil && !errors.Is(err, optim.ErrSimulatedOutOfMemory) {
					t.Fatal(err)
				}
				return err
			})
		}
	}
	forEachMethod(t, test)
	test(t, &twoPassMethod{}, optim.VectorOf([]float64{0}))
}

// twoPassMethod is a custom method that requests a vector after it has moved the point.
type twoPassMethod struct{}

var errNegativeLoss = errors.New("negative loss")

func (*twoPassMethod) Describe() optim.Description { return optim.Description{Name: "twopass"} }

func (m *twoPassMethod) Step(s *optim.Step) error {
	*s.Scalar("calls")++
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	if s.Loss < 0 {
		return errNegativeLoss
	}
	s.Apply(m, "first")
	s.Apply(m, "second")
	return nil
}

func (*twoPassMethod) Update(c *optim.Chunk) {
	c.State[0].Mix(0.5, 0.01, c.Grad)
	c.W.Sub(c.W, c.State[0])
}

func TestLaterGroupFailureChangesNothing(t *testing.T) {
	for _, c := range []struct {
		last     optim.Method
		fault    fault
		expected string
	}{
		{optim.NewEve(0.01), newLossFault(-1, nil), "floor"},
		{parseMethod(t, "eve2018(weight_decay=0.1)"), newLossFault(-1, nil), "floor"},
		{&twoPassMethod{}, newLossFault(-1, nil), errNegativeLoss.Error()},
		{optim.NewSOAP(0.01), newGradientFault(1e30), "overflows"},
		{optim.NewAdam(0.01), newGradientFault(1e30), "overflows"},
		{optim.NewAdafactor(0.01), newGradientFault(1e30), "overflows"},
	} {
		groups := optim.Groups{{"0.*", optim.NewNAdam(0.01)}, {"*", c.last}}
		for _, method := range []optim.Method{c.last, groups, &optim.Controlled{Method: groups, WeightDecay: 0.1, Average: 0.5}} {
			checkFailedStep(t, method, optim.VectorOf([]float32{0}), func(run testRun) error {
				_, err := run.Step(&faultyProblem{fault: c.fault})
				if err == nil || !strings.Contains(err.Error(), c.expected) {
					t.Fatalf("%v gave the error %v, expected %q", method.Describe(), err, c.expected)
				}
				return err
			})
		}
	}
}

func TestHugeGradientIsAcceptedIfNeverSquared(t *testing.T) {
	clipped := optim.Groups{{"*", parseMethod(t, "adam(clip=1)")}}
	for _, method := range []optim.Method{optim.NewSGD(1e-31), optim.NewLion(0.1), clipped} {
		run := newTestRun(t, method, optim.VectorOf([]float32{0}), 0)
		before := run.w.At(quarticLength - 1)
		if _, err := run.Step(&faultyProblem{fault: newGradientFault(1e30)}); err != nil || !(run.w.At(quarticLength-1) < before) {
			t.Errorf("%v gave the point %v and the error %v", method.Describe(), run.w, err)
		}
	}
}

func TestGradientCheckCoversEveryThread(t *testing.T) {
	w := make([]float64, 300_001)
	o := newOptimizer(t, optim.NewSGD(1), w)
	o.SetThreads(4)
	for _, index := range []int{0, len(w) / 2, len(w) - 1} {
		_, err := o.Step(optim.Func(func(_, grad []float64) float64 {
			clear(grad)
			grad[index] = math.NaN()
			return 1
		}))
		if !errors.Is(err, optim.ErrNotFinite) || w[index] != 0 {
			t.Errorf("a NaN at index %d gave the weight %v and the error %v", index, w[index], err)
		}
	}
}

func TestInvalidRateChangesNothing(t *testing.T) {
	for _, factor := range []float64{math.NaN(), math.Inf(1), -1} {
		if checkFailedStep(t, optim.NewAdam(0.01), optim.VectorOf([]float64{0}), func(run testRun) error {
			run.SetRateFactor(factor)
			defer run.SetRateFactor(1)
			_, err := run.Step(quarticProblem{})
			return err
		}) == 0 {
			t.Errorf("a rate factor of %v was accepted", factor)
		}
	}
}

func TestFailedEvaluationIsNotCached(t *testing.T) {
	run := newTestRun(t, optim.NewAdam(0.01), optim.VectorOf([]float64{0}), 0)
	problem := &faultyProblem{fault: newLossFault(math.NaN(), nil), isDeterministic: true}
	if _, err := run.Step(problem); err == nil {
		t.Fatal("a NaN loss was accepted")
	}
	takeStep(t, run.Optimizer, problem)
}

// constantGradientProblem has the layout of quarticProblem and the same value in every gradient element.
type constantGradientProblem struct {
	quarticProblem
	value float64
}

func (p constantGradientProblem) Eval(_, grad optim.Vector) (float64, error) {
	grad.Affine(0, grad, p.value)
	return 1, nil
}

func TestWeightDecayUsesEachGroupsRate(t *testing.T) {
	groups := optim.Groups{{"0.*", optim.NewSGD(0.1)}, {"*", optim.NewMuon(0.01)}}
	run := newTestRun(t, &optim.Controlled{Method: groups, WeightDecay: 0.5}, optim.VectorOf([]float64{0}), 0)
	expected := run.w.Clone().Float64s()
	floats.Scale(1-0.1*0.5, expected[:8])
	floats.Scale(1-0.01*0.5, expected[8:])
	takeStep(t, run.Optimizer, constantGradientProblem{})
	if !floats.EqualApprox(run.w.Float64s(), expected, 1e-15) {
		t.Errorf("w = %v, expected %v", run.w, expected)
	}
}

func TestNestedControlsCombine(t *testing.T) {
	w := []float64{1}
	method := &optim.Controlled{Method: parseMethod(t, "sgd(0.1,weight_decay=1)"), Clip: 2, WeightDecay: 2}
	takeStep(t, newOptimizer(t, method, w), optim.Func(func(_, grad []float64) float64 {
		grad[0] = 100
		return 1
	}))
	if expected := 1 - 0.1*3 - 0.1*2; math.Abs(w[0]-expected) > 1e-15 {
		t.Errorf("w = %v, expected %v", w[0], expected)
	}
	if err := optim.Validate(&optim.Controlled{Method: parseMethod(t, "sgd(average=0.9)"), Average: 0.5}); err == nil {
		t.Error("two nested averages were accepted")
	}
}

func TestAveragingEnabledMidRunStartsFromThePoint(t *testing.T) {
	method := &optim.Controlled{Method: optim.NewSGD(0.01)}
	run := newTestRun(t, method, optim.VectorOf([]float64{0}), 2)
	expected := run.w.Clone().Float64s()
	method.Average = 0.5
	takeStep(t, run.Optimizer, constantGradientProblem{})
	if !floats.EqualApprox(run.w.Float64s(), expected, 1e-15) {
		t.Errorf("a zero gradient moved w from %v to %v", expected, run.w)
	}
}
