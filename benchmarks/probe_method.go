package benchmarks

import (
	"context"
	"math"

	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// A method probe takes as many steps as a trial, within these limits.
const (
	maxProbeWeightUpdates = 100_000_000
	minProbeStepLimit     = 10
)

// probeMethod runs a method on a quadratic with the model's tensor layout, and
// records the weights after steps 1, 2, 4 and so on, and after the last.
// An error of the method ends the probe; the trials will report it.
func (r *runner) probeMethod(ctx context.Context, entry Entry, model *nn.Model) (probe, error) {
	result, precision := probe{Name: "method " + entry.Name}, getPrecision(model.Dtype())
	stepLimit := max(minProbeStepLimit, maxProbeWeightUpdates/max(model.Weights().Len(), 1))
	stepCount := min(r.newProgress(entry, r.Problem.Train).TotalSteps, stepLimit)
	var problems [2]*quadraticProblem
	var optimizers [2]*optim.Optimizer
	for i, perturbation := range []float64{0, precision} {
		problems[i] = newQuadraticProblem(model, perturbation)
		optimizer, err := optim.New(entry.New(), problems[i].weights)
		if err != nil {
			return result, err
		}
		optimizer.SetThreads(1)
		optimizers[i] = optimizer
	}
	for step := 1; step <= stepCount && ctx.Err() == nil; step++ {
		for i, problem := range problems {
			problem.step = step
			if _, err := optimizers[i].Step(problem); err != nil {
				return result, nil //nolint:nilerr // The failing step is part of the method's behavior.
			}
		}
		if step&(step-1) == 0 || step == stepCount {
			result.addChecksum(problems[0].weights, problems[1].weights, precision)
		}
	}
	return result, ctx.Err()
}

// A quadraticProblem is a convex function whose minimum moves at each step,
// like that of a mini-batch loss.
type quadraticProblem struct {
	tensors                               []optim.Tensor
	weights, curvature, minimum, residual optim.Vector
	step                                  int
}

func newQuadraticProblem(model *nn.Model, perturbation float64) *quadraticProblem {
	newVector := func(seed uint64, mean, halfWidth float64) optim.Vector {
		v := model.Weights().Clone()
		for i, x := range newRandomSlice(v.Len(), seed) {
			v.SetAt(i, mean+halfWidth*x)
		}
		perturbVector(v, perturbation)
		return v
	}
	p := &quadraticProblem{weights: newVector(1, 0, 0.1), curvature: newVector(2, 0.55, 0.45), minimum: newVector(3, 0, 1)}
	p.residual = p.weights.Clone()
	for _, param := range model.Params() {
		p.tensors = append(p.tensors, optim.Tensor{Name: param.Name, Shape: param.Value.Shape()})
	}
	return p
}

func (p *quadraticProblem) Tensors() []optim.Tensor { return p.tensors }

func (p *quadraticProblem) Eval(w, grad optim.Vector) (float64, error) {
	p.residual.Affine(-0.5-math.Sin(float64(p.step)), p.minimum, 0)
	p.residual.Add(p.residual, w)
	grad.Mul(p.curvature, p.residual)
	return 1 + 0.5*grad.Dot(p.residual), nil
}
