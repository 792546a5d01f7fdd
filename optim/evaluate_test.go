package optim_test

import (
	"testing"

	"github.com/descent/descent/optim"
)

// countingProblem is quarticProblem with a count of its evaluations.
type countingProblem struct {
	quarticProblem
	isDeterministic bool
	evaluationCount int
}

func (p *countingProblem) IsDeterministic() bool { return p.isDeterministic }

func (p *countingProblem) Eval(w, grad optim.Vector) (float64, error) {
	p.evaluationCount++
	return p.quarticProblem.Eval(w, grad)
}

// repeatedEvaluationMethod evaluates twice at W and never updates it.
type repeatedEvaluationMethod struct{ usesLineSearch bool }

func (m repeatedEvaluationMethod) Describe() optim.Description {
	return optim.Description{Name: "repeated", UsesLineSearch: m.usesLineSearch}
}

func (repeatedEvaluationMethod) Step(s *optim.Step) error {
	s.Scratch(7) // The number of scratch vectors must not affect caching.
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	return s.Evaluate(s.W)
}

func TestEvaluationCache(t *testing.T) {
	const stepCount = 3
	for _, c := range []struct {
		usesLineSearch, isDeterministic bool
		expectedCount                   int
	}{
		{expectedCount: 2 * stepCount},
		{usesLineSearch: true, expectedCount: stepCount},
		{isDeterministic: true, expectedCount: 1},
	} {
		o := newOptimizer(t, repeatedEvaluationMethod{c.usesLineSearch}, make([]float64, quarticLength))
		problem := &countingProblem{isDeterministic: c.isDeterministic}
		for range stepCount {
			takeStep(t, o, problem)
		}
		if problem.evaluationCount != c.expectedCount {
			t.Errorf("%+v: got %d evaluations", c, problem.evaluationCount)
		}
	}
}

func TestLineSearchEvaluationStartsTheNextStep(t *testing.T) {
	const stepCount = 4
	countEvaluations := func(isDeterministic bool) int {
		run := newTestRun(t, optim.NewLBFGS(), optim.VectorOf([]float64{0}), 0)
		problem := &countingProblem{isDeterministic: isDeterministic}
		for range stepCount {
			takeStep(t, run.Optimizer, problem)
		}
		return problem.evaluationCount
	}
	if saved := countEvaluations(false) - countEvaluations(true); saved != stepCount-1 {
		t.Errorf("a deterministic problem saves %d evaluations, expected %d", saved, stepCount-1)
	}
}

// scratchSGD is gradient descent with several scratch vectors.
type scratchSGD struct{ optim.SGD }

func (m *scratchSGD) Step(s *optim.Step) error {
	s.Scratch(7)
	return m.SGD.Step(s)
}

func TestGroupReadsTheCurrentGradient(t *testing.T) {
	w := make([]float64, quarticLength)
	o := newOptimizer(t, optim.Groups{{"*", &scratchSGD{optim.SGD{Rate: 1}}}}, w)
	takeStep(t, o, constantGradientProblem{value: 0})
	takeStep(t, o, constantGradientProblem{value: 1})
	if w[0] != -1 {
		t.Errorf("w[0] = %v after gradients of 0 and 1, expected -1", w[0])
	}
}
