package optim_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/optim"
	"github.com/descent/descent/optim/optimtest"
)

func parseMethod(t testing.TB, spec string) optim.Method {
	t.Helper()
	method, err := optim.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return method
}

func newOptimizer(t testing.TB, method optim.Method, w []float64) *optim.Optimizer {
	t.Helper()
	o, err := optim.New(method, optim.VectorOf(w))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func takeStep(t testing.TB, o *optim.Optimizer, p optim.Problem) float64 {
	t.Helper()
	loss, err := o.Step(p)
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

func TestConformance(t *testing.T) {
	specs := []string{"sgd(momentum=0.9)", "sgd(momentum=0.5,nesterov)", "rmsprop(centered,momentum=0.5)", "muon(clip=1,weight_decay=0.1,average=0.9)", "lbfgs(average=0.5)"}
	for _, method := range optim.Methods() {
		specs = append(specs, method.Describe().Name)
	}
	groups := func() optim.Method {
		return optim.Groups{{"*.bias", optim.NewEve(0.01)}, {"0.*", optim.NewSOAP(0.01)}, {"*", parseMethod(t, "lion(clip=1)")}}
	}
	if err := optimtest.Check(groups); err != nil {
		t.Error(err)
	}
	for _, spec := range specs {
		t.Run(spec, func(t *testing.T) {
			if err := optimtest.Check(func() optim.Method { return parseMethod(t, spec) }); err != nil {
				t.Error(err)
			}
		})
	}
}

// newChainedRosenbrock returns the objective of the reference trajectories, plus l2/2·|x|².
func newChainedRosenbrock(l2 float64) optim.Func {
	return func(x, grad []float64) (loss float64) {
		for i := range x {
			loss += l2 / 2 * x[i] * x[i]
			grad[i] = l2 * x[i]
		}
		for i := range len(x) - 1 {
			curveResidual, offsetResidual := x[i+1]-x[i]*x[i], 1-x[i]
			loss += curveResidual*curveResidual + 0.01*offsetResidual*offsetResidual
			grad[i] -= 4*curveResidual*x[i] + 0.02*offsetResidual
			grad[i+1] += 2 * curveResidual
		}
		return loss
	}
}

func TestReferenceTrajectories(t *testing.T) {
	const adam = "beta1=0.8,beta2=0.95,eps=0.01"
	specs := map[string]struct {
		spec string
		l2   float64
	}{
		"sgd":              {spec: "sgd"},
		"sgd-weight-decay": {spec: "gd", l2: 0.1},
		"momentum-torch":   {spec: "sgd(momentum=0.8)"},
		"nesterov-torch":   {spec: "sgd(momentum=0.8,nesterov)"},
		"momentum-article": {spec: "momentum(gamma=0.8)"},
		"nag-article":      {spec: "nag(gamma=0.8)"},
		"adagrad":          {spec: "adagrad(eps=0.01)"},
		"rmsprop":          {spec: "rmsprop(alpha=0.9,eps=0.01)"},
		"adadelta":         {spec: "adadelta(rho=0.85,eps=0.001)"},
		"adam":             {spec: "adam(" + adam + ")"},
		"adam-l2":          {spec: "adam(" + adam + ")", l2: 0.1},
		"adamw":            {spec: "adamw(" + adam + ",weight_decay=0.1)"},
		"amsgrad":          {spec: "amsgrad(beta1=0.8,beta2=0.5,eps=0.01)"},
		"adamax":           {spec: "adamax(" + adam + ")"},
		"radam":            {spec: "radam(" + adam + ")"},
		"rprop":            {spec: "rprop"},
		"rmsprop-centered": {spec: "rmsprop(gamma=0.9,eps=0.01,centered,momentum=0.5)"},
		"lion":             {spec: "lion(beta1=0.8,beta2=0.95,weight_decay=0.1)"},
		"adabelief":        {spec: "adabelief(" + adam + ",eps_root=0.001)"},
		"lamb":             {spec: "lamb(" + adam + ",weight_decay=0.1)"},
		"eve-2016":         {spec: "eve(" + adam + ",beta3=0.6,k=0.1,K=0.8)"},
		"eve-2018":         {spec: "eve2018(" + adam + ",beta3=0.6,c=3,floor=-0.25)"},
	}
	for _, file := range []string{"optimizers", "tensors"} {
		var reference struct {
			X0     []float64
			Shapes [][]int
			Cases  []struct {
				Name string
				LR   []float64
				X    [][]float64
			}
		}
		data, err := os.ReadFile("testdata/" + file + ".json")
		if err == nil {
			err = json.Unmarshal(data, &reference)
		}
		if err != nil || len(reference.Cases) == 0 {
			t.Fatal(file, err)
		}
		for _, c := range reference.Cases {
			method, x := parseMethod(t, cmp.Or(specs[c.Name].spec, c.Name)), slices.Clone(reference.X0)
			o, problem := newOptimizer(t, method, x), problemWithShapes{newChainedRosenbrock(specs[c.Name].l2), reference.Shapes}
			for i, expected := range c.X {
				if err := method.Describe().Set("lr", fmt.Sprint(c.LR[i])); err != nil {
					t.Fatal(err)
				}
				takeStep(t, o, problem)
				if distance := floats.Distance(x, expected, 2); !(distance < 1e-11) {
					t.Errorf("%s: step %d differs from the reference by %v", c.Name, i+1, distance)
					break
				}
			}
		}
	}
}

type problemWithShapes struct {
	optim.Func
	shapes [][]int
}

func (w problemWithShapes) Tensors() (all []optim.Tensor) {
	for i, shape := range w.shapes {
		all = append(all, optim.Tensor{Name: fmt.Sprint("t", i), Shape: shape})
	}
	return all
}

func TestMethodsCompose(t *testing.T) {
	linearProblem := problemWithShapes{func(_, grad []float64) float64 { return float64(copy(grad, []float64{1, 1})) }, [][]int{{}, {1}}}
	w := []float64{0, 0}
	o := newOptimizer(t, &optim.Controlled{Method: optim.Groups{{"t1", optim.NewSGD(3)}, {"*", optim.NewLion(1)}}, Average: 0.5}, w)
	takeStep(t, o, linearProblem)
	o.SetRateFactor(2)
	takeStep(t, o, linearProblem)
	// The iterates are (−1, −3) and (−3, −9), with averaging weights ⅓ and ⅔.
	if !floats.EqualApprox(w, []float64{-7.0 / 3, -7}, 1e-15) {
		t.Errorf("the weights are %v", w)
	}
	_, err := newOptimizer(t, optim.Groups{{"t1", optim.NewSGD(1)}}, w).Step(linearProblem)
	if err == nil || !strings.Contains(err.Error(), `no group matches the tensor "t0"`) {
		t.Errorf("got the error %v", err)
	}
}

func TestEverySettingIsValidatedByName(t *testing.T) {
	for _, method := range optim.Methods() {
		d := method.Describe()
		for _, s := range d.Settings {
			_, err := optim.Parse(fmt.Sprintf("%s(%s=-1)", d.Name, s.Name()))
			if s.Name() != "floor" && (err == nil || !strings.Contains(err.Error(), s.Name()+" must be")) {
				t.Errorf("%s with %s of −1 gave the error %v", d.Name, s.Name(), err)
			}
		}
	}
}

func newConstantLoss(loss float64) optim.Func {
	return func(_, grad []float64) float64 {
		grad[0] = 1
		return loss
	}
}

func TestEveFeedback(t *testing.T) {
	branchCoverageLosses := []float64{1, 0.5, 0.49, 0.48, 0.01, 0.02, 5, 0.44}
	perfectFit := []float64{0, 0, 1, 1.05, math.Copysign(0, -1)}
	for _, c := range []struct {
		spec      string
		losses, d []float64
	}{
		{"eve(beta3=0.5)", branchCoverageLosses, []float64{1, 1, 0.55, 0.325, 5.1625, 3.217614, 6.608807, 3.804403}},
		{"eve2018(beta3=0.5)", branchCoverageLosses, []float64{1, 1, 0.55, 0.325, 5.1625, 3.08125, 6.540625, 8.270313}},
		{"eve(beta3=0)", perfectFit, []float64{1, 0.1, 10, 0.1, 10}},
		{"eve2018(beta3=0)", perfectFit, []float64{1, 0.1, 10, 0.1, 10}},
	} {
		o := newOptimizer(t, parseMethod(t, c.spec), []float64{0})
		for i, loss := range c.losses {
			takeStep(t, o, newConstantLoss(loss))
			if d := o.State().Scalars["d"]; !(math.Abs(d-c.d[i]) < 1e-6) {
				t.Errorf("%s on %v: d is %v after step %d, expected %v", c.spec, c.losses, d, i+1, c.d[i])
			}
		}
	}
}

func TestEveRejectsLossBelowFloor(t *testing.T) {
	for _, spec := range []string{"eve", "eve2018"} {
		_, err := newOptimizer(t, parseMethod(t, spec), []float64{0}).Step(newConstantLoss(-1))
		if err == nil || !strings.Contains(err.Error(), "floor") {
			t.Errorf("%s: a loss below the floor gave %v", spec, err)
		}
		takeStep(t, newOptimizer(t, parseMethod(t, spec+"(floor=-1)"), []float64{0}), newConstantLoss(-1))
	}
}

func TestParse(t *testing.T) {
	for text, expected := range map[string]string{
		"Adam ( LR = 1e-2 )":            "adam(lr=0.01,beta1=0.9,beta2=0.999,eps=1e-08)",
		"sgd(0.5,nesterov,momentum=.9)": "sgd(lr=0.5,momentum=0.9,nesterov=true)",
		"gd()":                          "gd(lr=0.1)",
		"eve(K=3,k=2)":                  "eve(lr=0.001,beta1=0.9,beta2=0.999,eps=1e-08,beta3=0.999,k=2,K=3,floor=0)",
	} {
		if actual := parseMethod(t, text).Describe().String(); actual != expected {
			t.Errorf("%q is %s, expected %s", text, actual, expected)
		}
	}
	for text, expected := range map[string]string{
		"":                  "expected one name",
		"adam sgd":          "expected one name",
		"adam(lr=1":         `at "(lr=1"`,
		"adma":              `unknown optimizer "adma"; choose from gd, sgd`,
		"adam(rate=1)":      `adam: unknown setting "rate"; choose from lr, beta1`,
		"adam(lr=-1)":       "adam: lr must be at least 0 and finite, not -1",
		"adam(lr=inf)":      "lr must be",
		"adam(lr=fast)":     `lr must be a number, not "fast"`,
		"adam(lr=0,001)":    `"001" needs the name of a setting`,
		"adam(lr=1,lr=2)":   "lr is given twice",
		"adam(beta2=1)":     "beta2 must be at least 0 and below 1, not 1",
		"rmsprop(eps=0)":    "eps must be at least 1e-37",
		"eve(k=2,K=1)":      "K must be at least 2",
		"sgd(nesterov=yep)": "nesterov must be true or false",
	} {
		if _, err := optim.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q gave the error %v, expected %q", text, err, expected)
		}
	}
}

func TestRestoreRejectsIncompatibleState(t *testing.T) {
	o := newOptimizer(t, parseMethod(t, "adam"), []float64{1, 2})
	takeStep(t, o, newChainedRosenbrock(0))
	float32Optimizer, _ := optim.New(parseMethod(t, "adam"), optim.VectorOf([]float32{1, 2}))
	for expected, other := range map[string]*optim.Optimizer{
		"expected eve":     newOptimizer(t, parseMethod(t, "eve"), []float64{1, 2}),
		"and 3 parameters": newOptimizer(t, parseMethod(t, "adam"), []float64{1, 2, 3}),
		"element type":     float32Optimizer,
	} {
		if err := other.Restore(o.State()); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}

func TestNormAvoidsOverflowAndUnderflow(t *testing.T) {
	for _, scale := range []float32{1e-30, 1, 1e30} {
		v := optim.VectorOf([]float32{3 * scale, 4 * scale})
		if actual := v.Norm() / float64(scale); math.Abs(actual-5) > 1e-6 || !v.IsFinite() {
			t.Errorf("the norm of %v is %v", v, v.Norm())
		}
	}
}

func TestDotIsAccurateForLongFloat32Vectors(t *testing.T) {
	const n = 1 << 22
	v := optim.VectorOf(slices.Repeat([]float32{0.1}, n))
	expected := n * v.At(0) * v.At(0)
	if actual := v.Dot(v); math.Abs(actual/expected-1) > 1e-5 {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

// externalStateMethod keeps state outside the Step, so it is not saved.
type externalStateMethod struct {
	optim.GD
	steps float64
}

func (f *externalStateMethod) Step(s *optim.Step) error {
	f.steps++
	s.Rate /= f.steps
	return f.GD.Step(s)
}

// denormalStateMethod lets its state decay into denormals.
type denormalStateMethod struct{ optim.GD }

func (d *denormalStateMethod) Step(s *optim.Step) error { return s.Descend(d, "m") }
func (d *denormalStateMethod) Update(c *optim.Chunk) {
	m := c.State[0]
	m.Affine(0.9, m, 0)
	m.AddScaled(0.01, c.Grad)
	c.W.Sub(c.W, m)
}

func TestConformanceDetectsFaultyMethods(t *testing.T) {
	for expected, newMethod := range map[string]func() optim.Method{
		"resuming":  func() optim.Method { return &externalStateMethod{GD: *optim.NewGD(0.1)} },
		"denormals": func() optim.Method { return &denormalStateMethod{} },
		"progress":  func() optim.Method { return optim.NewGD(3) },
	} {
		if err := optimtest.Check(newMethod); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an error containing %q", err, expected)
		}
	}
}
