package optim_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/optimize/functions"

	"github.com/descent/descent/optim"
)

func runMinimize(t *testing.T, spec string, p optim.Problem, start ...float64) optim.Result {
	t.Helper()
	r, err := optim.Minimize(t.Context(), parseMethod(t, spec), p, optim.VectorOf(start), optim.DefaultLimits())
	if err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
	return r
}

// newLeastSquares returns |y − Xw|² with its Hessian.
func newLeastSquares(x *mat.Dense, y []float64) optim.Curvature {
	_, n := x.Dims()
	return optim.Func(func(w, grad []float64) float64 {
		var residual mat.VecDense
		residual.MulVec(x, mat.NewVecDense(n, w))
		residual.SubVec(&residual, mat.NewVecDense(len(y), y))
		mat.NewVecDense(n, grad).MulVec(x.T(), &residual)
		floats.Scale(2, grad)
		return mat.Dot(&residual, &residual)
	}).WithHessian(func(_, h []float64) {
		mat.NewDense(n, n, h).Mul(x.T(), x)
		floats.Scale(2, h)
	})
}

func TestNewtonSolvesLeastSquaresInOneStep(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range [][2]int{{1, 1}, {2, 3}, {9, 4}, {10, 30}, {300, 220}} {
		x, y := mat.NewDense(size[0], size[1], nil), make([]float64, size[0])
		x.Apply(func(i, _ int, _ float64) float64 { y[i] = rng.Float64(); return rng.NormFloat64() }, x)
		var minNormSolution mat.VecDense
		if err := minNormSolution.SolveVec(x, mat.NewVecDense(len(y), y)); err != nil {
			t.Fatal(err)
		}
		for _, spec := range []string{"newton(solver=dense)", "newton(solver=cg)", "newton(plain)", "newton(plain,solver=cg)"} {
			w := make([]float64, size[1])
			takeStep(t, newOptimizer(t, parseMethod(t, spec), w), newLeastSquares(x, y))
			if distance := floats.Distance(w, minNormSolution.RawVector().Data, 2); !(distance < 1e-10) {
				t.Errorf("%s on %v differs from the minimum-norm solution by %v", spec, size, distance)
			}
		}
	}
}

// saddleProblem is x² + (y² − 1)², with a saddle at the origin and minima at y = ±1.
var saddleProblem = optim.Func(func(w, grad []float64) float64 {
	x, y := w[0], w[1]
	grad[0], grad[1] = 2*x, 4*y*(y*y-1)
	return x*x + (y*y-1)*(y*y-1)
})

func TestOnlyPlainNewtonConvergesToSaddle(t *testing.T) {
	for _, solver := range []string{"dense", "cg"} {
		for _, initial := range [][]float64{{1, 0.1}, {1, 0}, {0, 0}} {
			if r := runMinimize(t, "newton(solver="+solver+")", saddleProblem, initial...); r.Loss > 1e-16 || r.Reason != optim.Converged {
				t.Errorf("%s from %v: %s at %v", solver, initial, r.Reason, r.W)
			}
			if r := runMinimize(t, "newton(plain,solver="+solver+")", saddleProblem, initial...); r.W.Norm() > 1e-8 {
				t.Errorf("plain %s from %v: ends at %v, not the saddle", solver, initial, r.W)
			}
		}
	}
}

func TestLineSearchEdgeCases(t *testing.T) {
	for name, c := range map[string]struct {
		f               optim.Func
		start, expected float64
	}{
		"x − log x, which a full step takes below zero": {func(w, grad []float64) float64 {
			grad[0] = 1 - 1/w[0]
			return w[0] - math.Log(w[0])
		}, 30, 1},
		"a Huber loss, with no curvature at the start": {func(w, grad []float64) float64 {
			grad[0] = min(max(w[0], -1), 1)
			return grad[0] * (w[0] - grad[0]/2)
		}, 20, 0},
		"a start at the optimum": {func(w, grad []float64) float64 {
			grad[0] = math.Sinh(w[0])
			return math.Cosh(w[0])
		}, 0, 0},
	} {
		for _, spec := range []string{"newton", "newton(solver=cg)", "lbfgs"} {
			w := []float64{c.start}
			o, last := newOptimizer(t, parseMethod(t, spec), w), math.Inf(1)
			for range 100 { // long past convergence
				loss := takeStep(t, o, c.f)
				if loss > last+1e-14 {
					t.Fatalf("%s on %s: the loss increased from %v to %v", spec, name, last, loss)
				}
				last = loss
			}
			if !(math.Abs(w[0]-c.expected) < 1e-10) {
				t.Errorf("%s on %s: ends at %v", spec, name, w[0])
			}
		}
	}
}

func TestOversizedDenseHessianIsRejected(t *testing.T) {
	_, err := newOptimizer(t, parseMethod(t, "newton(solver=dense)"), make([]float64, 1_000_000)).Step(saddleProblem)
	if err == nil || !strings.Contains(err.Error(), "dense Hessian of 1000000 parameters") {
		t.Errorf("got the error %v", err)
	}
}

func TestEigenvalues(t *testing.T) {
	for _, n := range []int{1, 2, 500} {
		curvature := func(i int) float64 { return -3 + 10*math.Sqrt(float64(i)/float64(n)) }
		actual, err := optim.Eigenvalues(t.Context(), optim.Func(func(w, grad []float64) float64 {
			for i := range w {
				grad[i] = curvature(i) * w[i]
			}
			return floats.Dot(w, grad) / 2
		}), optim.VectorOf(make([]float64, n)))
		if err != nil || math.Abs(actual.Smallest+3)+math.Abs(actual.Largest-curvature(n-1)) > 1e-4 {
			t.Errorf("with %d parameters: %+v, %v", n, actual, err)
		}
	}
}

func TestMinimizeTerminationStatus(t *testing.T) {
	limits := optim.DefaultLimits()
	limits.MaxSteps, limits.RecordPath = 200, true
	for spec, expected := range map[string]optim.Reason{
		"gd": optim.Converged, "gd(1e-3)": optim.StepLimit, "gd(0)": optim.Stalled, "gd(9)": optim.Diverged,
	} {
		initial := []float64{1, 0.5}
		r, err := optim.Minimize(t.Context(), parseMethod(t, spec), saddleProblem, optim.VectorOf(initial), limits)
		if r.Reason != expected || errors.Is(err, optim.ErrNotFinite) != (expected == optim.Diverged) ||
			len(r.Path) != r.Steps+1 || r.Evaluations > r.Steps+2 || !r.W.IsFinite() || initial[0] != 1 {
			t.Errorf("%s: %s after %d steps, %d points and %d evaluations, with error %v", spec, r.Reason, r.Steps, len(r.Path), r.Evaluations, err)
		}
	}
}

type testFunction interface {
	Func(x []float64) float64
	Grad(grad, x []float64)
	Minima() []functions.Minimum
}

// Run with -v to see the evaluation counts beside gonum's.
func TestMoréGarbowHillstrom(t *testing.T) {
	for _, c := range []struct {
		name  string
		f     testFunction
		start []float64
	}{
		{"Beale", functions.Beale{}, []float64{1, 1}},
		{"Biggs EXP6", functions.BiggsEXP6{}, []float64{1, 2, 1, 1, 1, 1}},
		{"Box 3-D", functions.Box3D{}, []float64{0, 10, 20}},
		{"Brown badly scaled", functions.BrownBadlyScaled{}, []float64{1, 1}},
		{"Brown and Dennis", functions.BrownAndDennis{}, []float64{25, 5, -5, -1}},
		{"Powell singular", functions.ExtendedPowellSingular{}, []float64{3, -1, 0, 3}},
		{"Rosenbrock", functions.ExtendedRosenbrock{}, []float64{-1.2, 1}},
		{"Gaussian", functions.Gaussian{}, []float64{0.4, 1, 0}},
		{"Gulf", functions.GulfResearchAndDevelopment{}, []float64{5, 2.5, 0.15}},
		{"Helical valley", functions.HelicalValley{}, []float64{-1, 0, 0}},
		{"Penalty I", functions.PenaltyI{}, []float64{1, 2, 3, 4}},
		{"Penalty II", functions.PenaltyII{}, []float64{0.5, 0.5, 0.5, 0.5}},
		{"Powell badly scaled", functions.PowellBadlyScaled{}, []float64{0, 1}},
		{"Trigonometric", functions.Trigonometric{}, slices.Repeat([]float64{0.1}, 10)},
		{"Variably dimensioned", functions.VariablyDimensioned{}, []float64{0.75, 0.5, 0.25, 0}},
		{"Watson", functions.Watson{}, make([]float64, 6)},
		{"Wood", functions.Wood{}, []float64{-3, -1, -3, -1}},
	} {
		n := len(c.start)
		gonumProblem := optimize.Problem{Func: c.f.Func, Grad: c.f.Grad, Hess: func(h *mat.SymDense, x []float64) {
			jacobian := mat.NewDense(n, n, nil)
			fd.Jacobian(jacobian, c.f.Grad, x, &fd.JacobianSettings{Formula: fd.Central})
			h.CopySym(mat.NewSymDense(n, jacobian.RawMatrix().Data))
		}}
		if exact, ok := c.f.(interface {
			Hess(*mat.SymDense, []float64)
		}); ok {
			gonumProblem.Hess = exact.Hess
		}
		problem := optim.Func(func(w, grad []float64) float64 {
			c.f.Grad(grad, w)
			return c.f.Func(w)
		}).WithHessian(func(w, h []float64) {
			symmetric := mat.NewSymDense(n, nil)
			gonumProblem.Hess(symmetric, w)
			mat.NewDense(n, n, h).Copy(symmetric)
		})

		var counts []any
		for _, m := range []struct {
			spec  string
			gonum optimize.Method
		}{{"newton", &optimize.Newton{}}, {"lbfgs", &optimize.LBFGS{Store: 10}}} {
			r := runMinimize(t, m.spec, problem, c.start...)
			if !slices.ContainsFunc(c.f.Minima(), func(known functions.Minimum) bool {
				return len(known.X) == n && math.Abs(r.Loss-known.F) < 1e-10*(1+known.F)
			}) {
				t.Errorf("%s on %s: %s at a loss of %v, which is not a known minimum", m.spec, c.name, r.Reason, r.Loss)
			}
			gonumResult, err := optimize.Minimize(gonumProblem, c.start, &optimize.Settings{GradientThreshold: 1e-8}, m.gonum)
			counts = append(counts, r.Evaluations, fmt.Sprint(gonumResult.FuncEvaluations, map[bool]string{true: "*"}[err != nil]))
		}
		t.Logf("| %s | %v | %v | %v | %v |", append([]any{c.name}, counts...)...)
	}
}
