package nn_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestStepUpdatesRunningStatisticsOnce(t *testing.T) {
	for _, method := range []string{"sgd", "nag", "newton", "lbfgs"} {
		model, g := newModel(float64Config, []int{1}, "batchnorm dense(2)"), graph.New(tensor.Float64)
		nets, x := []*nn.Net{model.Bind(g), model.Bind(g)}, dense.Wrap([]float64{1, 3}, []int{2, 1})
		for _, net := range nets {
			net.Train(g.Const(newRandomTensor(1, 2)))
		}
		input := g.Param("x", x)
		nets[0].Forward(g.Input("unused", 2, 1)) // The loss does not depend on this application.
		loss := nets[0].Forward(input).Add(nets[1].Forward(input.Scale(5))).Shift(-1).Square().Mean()
		objective, optimizer := must(graph.NewObjective(loss, nets[0].Params()...)), must(optim.New(must(optim.Parse(method)), model.Weights()))
		mean, variance := 0.0, 1.0
		for range 2 {
			must(optimizer.Step(objective))
			mean, variance = 0.9*(0.9*mean+0.1*2)+0.1*10, 0.9*(0.9*variance+0.1*2)+0.1*50
		}
		must(objective.Eval(model.Weights(), model.Weights().Clone()))
		for _, value := range []float64{math.NaN(), 1e200} { // The second overflows only the variance.
			x.Float64s()[0] = value
			_, err := optimizer.Step(objective)
			expectError(t, err, "not finite")
		}
		values := copyTensorsByName(model)
		expectClose(t, method, slices.Concat(values["0.running_mean"], values["0.running_var"]), []float64{mean, variance}, 1e-14)
	}
}

func TestStepSkipsManualAndFrozenUpdates(t *testing.T) {
	counter := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		s.Update("count", s.Buffer("count", nn.Constant(0), 1).Shift(1))
		return s.Apply("dense", nn.Dense(1), x)
	})
	for isManual, expected := range map[bool]float64{false: 3, true: 0} {
		model, g := must(float64Config.New([]int{1}, counter, nn.Frozen(counter))), graph.New(tensor.Float64)
		net := model.Bind(g)
		net.Train(g.Const(newRandomTensor(1, 2)))
		objective := must(graph.NewObjective(net.Forward(g.Const(newRandomTensor(2, 3, 1))).Mean(), net.Params()...))
		if isManual {
			net.Updates()
		}
		optimizer := must(optim.New(optim.NewSGD(0.1), model.Weights()))
		for range 3 {
			must(optimizer.Step(objective))
		}
		values := copyTensorsByName(model)
		expectClose(t, "the counts", slices.Concat(values["0.count"], values["1.count"]), []float64{expected, 0}, 0)
	}
}

type lossLog struct {
	Losses        []float64
	RemainingWait int
}

// newGAN returns the state of a small GAN, and the function that takes one step.
func newGAN(method string) (state nn.LoopState, takeStep func(step int)) {
	generator := newModel(nn.Config{}, []int{2}, "dense(5) batchnorm tanh dense(2)")
	discriminator := newModel(nn.Config{Seed: 1}, []int{2}, "dense(5) batchnorm dropout(0.2) tanh dense(1)")
	source, log, offset := rand.NewPCG(1, 2), &lossLog{RemainingWait: 3}, optim.VectorOf([]float32{0})
	noise, key, g := dense.Zeros(tensor.Float32, []int{7, 2}), dense.Zeros(tensor.Float32, []int{2}), graph.New(tensor.Float32)
	generatorNet, discriminatorNet, keyNode := generator.Bind(g), discriminator.Bind(g), g.Param("key", key)
	generatorNet.Train(keyNode)
	discriminatorNet.Train(keyNode)
	realScore, fakeScore := discriminatorNet.Forward(g.Const(newRandomTensor(1, 7, 2))), discriminatorNet.Forward(generatorNet.Forward(g.Param("noise", noise)))
	objectives := map[string]*graph.Objective{
		"discriminator": must(graph.NewObjective(realScore.Neg().Softplus().Add(fakeScore.Softplus()).Mean(), discriminatorNet.Params()...)),
		"generator":     must(graph.NewObjective(fakeScore.Neg().Softplus().Mean(), generatorNet.Params()...)),
	}
	state = nn.LoopState{
		Models: map[string]*nn.Model{"generator": generator, "discriminator": discriminator}, Optimizers: map[string]*optim.Optimizer{},
		Vectors: map[string]optim.Vector{"offset": offset}, Data: map[string]any{"source": source, "log": log},
	}
	for name, model := range state.Models {
		state.Optimizers[name] = must(optim.New(must(optim.Parse(method)), model.Weights()))
	}
	rng := rand.New(source)
	return state, func(step int) {
		key.Float32s()[0] = float32(step)
		for i := range noise.Float32s() {
			noise.Float32s()[i] = float32(rng.NormFloat64() + offset.At(0))
		}
		for _, name := range []string{"discriminator", "generator"} {
			log.Losses = append(log.Losses, must(state.Optimizers[name].Step(objectives[name])))
		}
		offset.SetAt(0, offset.At(0)+0.1)
		log.RemainingWait = max(0, log.RemainingWait-1)
	}
}

func describeLoop(state nn.LoopState) []any {
	return []any{
		encodeModel(state.Models["generator"]), encodeModel(state.Models["discriminator"]), state.Optimizers["generator"].State(),
		state.Vectors["offset"].Clone(), *state.Data["source"].(*rand.PCG), *state.Data["log"].(*lossLog),
	}
}

func TestLoopResumesBitForBit(t *testing.T) {
	for _, method := range []string{"adam", "newton", "lbfgs", "sgd(average=0.9)"} {
		runLoop := func(path string, stepCount int) []any {
			state, takeStep := newGAN(method)
			for step := must(state.Resume(path)); step < stepCount; step++ {
				takeStep(step)
			}
			if err := state.Save(path, stepCount); err != nil {
				t.Fatal(err)
			}
			return describeLoop(state)
		}
		path := filepath.Join(t.TempDir(), "gan")
		for _, stepCount := range []int{0, 3} {
			runLoop(path, stepCount)
		}
		if !reflect.DeepEqual(runLoop(path, 5), runLoop(path+"2", 5)) {
			t.Errorf("%s: the resumed loop differs from the uninterrupted one", method)
		}
	}
}

func TestFailedLoopResumeChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gan")
	saved, takeStep := newGAN("adam")
	takeStep(0)
	if err := saved.Save(path, 1); err != nil {
		t.Fatal(err)
	}
	for expected, modifyState := range map[string]func(nn.LoopState){
		"vector.offset: its length, 1,": func(s nn.LoopState) { s.Vectors["offset"] = optim.VectorOf([]float32{1, 2}) },
		"expected data.extra, data.log": func(s nn.LoopState) { s.Data["extra"] = new(1) },
		`model.generator: it was "dense(5) batchnorm tanh`: func(s nn.LoopState) {
			s.Models["generator"] = newModel(nn.Config{}, []int{2}, "dense(5) batchnorm relu dense(2)")
		},
		"optimizer.generator: the state is for the method adam": func(s nn.LoopState) {
			s.Optimizers["generator"] = must(optim.New(optim.NewSGD(1), s.Models["generator"].Weights()))
		},
	} {
		state, _ := newGAN("adam")
		modifyState(state)
		before := describeLoop(state)
		_, err := state.Resume(path)
		expectError(t, err, expected)
		if !reflect.DeepEqual(describeLoop(state), before) {
			t.Errorf("%s: the state changed", expected)
		}
	}
	original := must(os.ReadFile(path))
	for expected, value := range map[string]any{"non-nil pointer": 1, "field count of": &[]struct{ Sum, count int }{}, "src of rand.Rand": rand.New(rand.NewPCG(1, 2))} {
		expectError(t, nn.LoopState{Data: map[string]any{"value": value}}.Save(path, 2), expected)
	}
	if !slices.Equal(must(os.ReadFile(path)), original) {
		t.Error("a failed save changed the file")
	}
	saved.Models["generator"].Weights().SetAt(0, math.NaN())
	if stepCount := must(saved.Resume(path)); stepCount != 1 || !saved.Models["generator"].Weights().IsFinite() {
		t.Errorf("resuming a diverged model gave step %d and weights %v", stepCount, saved.Models["generator"].Weights())
	}
}
