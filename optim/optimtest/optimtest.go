// Package optimtest checks that an [optim.Method] behaves as trainers,
// checkpoints and benchmarks expect.
package optimtest

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/descent/descent/optim"
)

// Check runs a method in float32 and float64, and returns an error that lists
// every failed check. newMethod returns the method with settings that reduce the loss on a
// well-scaled quadratic. A test needs only
//
//	if err := optimtest.Check(func() optim.Method { return NewMine(0.01) }); err != nil {
//		t.Fatal(err)
//	}
func Check(newMethod func() optim.Method) error {
	if err := checkSettings(newMethod); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	var errs []error
	for _, s := range []suite{
		{newMethod, "float32", optim.VectorOf([]float32{0}), 0x1p-126},
		{newMethod, "float64", optim.VectorOf([]float64{0}), 0x1p-1022},
	} {
		for _, c := range []struct {
			name  string
			check func() error
		}{
			{"progress", s.checkProgress},
			{"threads", s.checkThreadIndependence},
			{"resuming", s.checkResume},
			{"zero gradients", s.checkZeroGradients},
			{"failed steps", s.checkFailedSteps},
		} {
			if err := c.check(); err != nil {
				errs = append(errs, fmt.Errorf("%s, %s: %w", c.name, s.dtype, err))
			}
		}
	}
	return errors.Join(errs...)
}

func checkSettings(newMethod func() optim.Method) error {
	d := newMethod().Describe()
	if len(d.Settings) == 0 {
		return optim.Validate(newMethod())
	}
	parsed, err := optim.Parse(d.String(), newMethod())
	if err != nil {
		return err
	}
	if actual := parsed.Describe().String(); actual != d.String() {
		return fmt.Errorf("the spec %v is parsed as %s", d, actual)
	}
	for _, s := range d.Settings {
		if _, err := optim.Parse(fmt.Sprintf("%s(%s=NaN)", d.Name, s.Name()), newMethod()); err == nil {
			return fmt.Errorf("the setting %s does not point to a field of the method; does Describe have a pointer receiver?", s.Name())
		}
	}
	return nil
}

type suite struct {
	newMethod      func() optim.Method
	dtype          string
	prototype      optim.Vector
	smallestNormal float64
}

// A testRun is an optimizer with its point. It keeps its first error, and takes no step after it.
type testRun struct {
	*optim.Optimizer
	w   optim.Vector
	err error
}

func (s suite) newRun(n int) *testRun {
	r := &testRun{w: s.prototype.Zeros(n)}
	for i := range n {
		r.w.SetAt(i, 1+math.Sin(float64(i))/2)
	}
	r.Optimizer, r.err = optim.New(s.newMethod(), r.w)
	return r
}

func (r *testRun) takeSteps(stepCount int, p quadraticProblem) *testRun {
	for i := 0; i < stepCount && r.err == nil; i++ {
		_, r.err = r.Step(problemWithLayout{p, r.w.Len()})
	}
	return r
}

func (r *testRun) checkEqual(other *testRun, message string) error {
	if err := errors.Join(r.err, other.err); err != nil {
		return err
	}
	if !reflect.DeepEqual(r.w, other.w) {
		return errors.New(message)
	}
	return nil
}

func (s suite) checkProgress() error {
	for _, n := range []int{1, 7, 1500} {
		r := s.newRun(n)
		before, _ := convexProblem.Eval(r.w, r.w.Clone())
		if r.takeSteps(50, convexProblem).err != nil {
			return r.err
		}
		if after, _ := convexProblem.Eval(r.w, r.w.Clone()); !(after < before) {
			return fmt.Errorf("with %d parameters, the loss went from %v to %v", n, before, after)
		}
	}
	return nil
}

func (s suite) checkThreadIndependence() error {
	const parallelLength = 100_003
	serial, parallel := s.newRun(parallelLength), s.newRun(parallelLength)
	if serial.err == nil {
		serial.SetThreads(1)
	}
	return serial.takeSteps(3, convexProblem).checkEqual(parallel.takeSteps(3, convexProblem), "the result depends on the number of threads")
}

func (s suite) checkResume() error {
	uninterrupted, resumed := s.newRun(37).takeSteps(4, convexProblem), s.newRun(37)
	if uninterrupted.err != nil {
		return uninterrupted.err
	}
	state := uninterrupted.State()
	resumed.w.Copy(uninterrupted.w)
	uninterrupted.takeSteps(5, convexProblem)
	resumed.err = resumed.Restore(state)
	return uninterrupted.checkEqual(resumed.takeSteps(5, convexProblem), "a restored optimizer takes different steps; is some state kept outside the Step?")
}

func (s suite) checkZeroGradients() error {
	if r := s.newRun(11).takeSteps(3, zeroGradientProblem); r.err != nil || !r.w.IsFinite() {
		return errors.Join(r.err, fmt.Errorf("after steps with a zero gradient, w = %v", r.w))
	}
	r := s.newRun(11).takeSteps(2, convexProblem)
	for range 80 {
		if r.takeSteps(100, zeroGradientProblem).err != nil {
			return r.err
		}
		if !r.w.IsFinite() {
			return fmt.Errorf("w = %v, expected finite values", r.w)
		}
		for name, v := range r.State().Vectors {
			for i := range v.Len() {
				if x := math.Abs(v.At(i)); x > 0 && x < s.smallestNormal {
					return fmt.Errorf("state %q decays into denormals; update it with Mix or MixSquare", name)
				}
			}
		}
	}
	return nil
}

func (s suite) checkFailedSteps() error {
	uninterrupted, interrupted := s.newRun(9).takeSteps(4, convexProblem), s.newRun(9).takeSteps(2, convexProblem)
	if interrupted.err != nil {
		return interrupted.err
	}
	for expected, p := range map[error]optim.Problem{errEvaluationFailed: failingProblem{}, optim.ErrNotFinite: quadraticProblem{math.NaN(), 1}} {
		if _, err := interrupted.Step(p); !errors.Is(err, expected) {
			return fmt.Errorf("a step returned the error %w, expected %w", err, expected)
		}
	}
	return uninterrupted.checkEqual(interrupted.takeSteps(2, convexProblem), "a failed step changes the point or the state")
}
