package benchmarks

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// Stored studies contain the results of these probes. A change to their inputs
// needs a new formatVersion.

// Row counts of the probe batches.
const (
	scalingProbeRows = 256
	modelProbeRows   = 16
)

// modelGradientPrecision allows for a ReLU or a maximum that selects another
// branch after a rounding difference, which changes the gradient discontinuously.
const modelGradientPrecision = 1e-3

// probeProblem returns the probes that every method's trials depend on.
func (r *runner) probeProblem(ctx context.Context) ([]probe, error) {
	scaling, err := probeInputScaling(r.Problem.Train, r.Problem.Test)
	if err != nil {
		return nil, err
	}
	weights, err := r.probeInitialWeights()
	if err != nil {
		return nil, err
	}
	model, loss, err := r.probeModelAndLoss(ctx)
	return []probe{scaling, weights, model, loss, r.probeSchedule()}, err
}

// loadProbeBatch returns up to rowCount evenly spaced examples, as a model receives them.
func loadProbeBatch(data *datasets.Set, rowCount int, dtype tensor.Dtype) (inputs, targets *tensor.Dense, err error) {
	rows := make([]int, min(rowCount, data.Len()))
	for i := range rows {
		rows[i] = i * data.Len() / len(rows)
	}
	inputs, err = dense.New(dtype, shapes.Prepend(len(rows), data.Shape()))
	if err != nil {
		return nil, nil, err
	}
	targets, err = dense.New(dtype, shapes.Prepend(len(rows), data.TargetShape()))
	if err != nil {
		return nil, nil, err
	}
	return inputs, targets, data.Fill(inputs, targets, rows)
}

// probeInputScaling covers what [datasets.Set.Fingerprint] omits: it hashes unscaled values.
func probeInputScaling(sets ...*datasets.Set) (probe, error) {
	const maxElements = 1 << 20
	result := probe{Name: "input scaling"}
	for _, data := range sets {
		rowCount := min(scalingProbeRows, 1+maxElements/shapes.Size(data.Shape()))
		inputs, targets, err := loadProbeBatch(data, rowCount, tensor.Float64)
		if err != nil {
			return result, err
		}
		for _, values := range []optim.Vector{viewAsVector(inputs), viewAsVector(targets)} {
			result.addChecksum(values, values, float32Precision)
		}
	}
	return result, nil
}

// probeInitialWeights uses two seeds, to cover how Problem.NewModel uses its argument.
func (r *runner) probeInitialWeights() (probe, error) {
	result := probe{Name: "initial weights"}
	for seed := range uint64(2) {
		model, err := r.Problem.NewModel(seed)
		if err != nil {
			return result, err
		}
		result.addChecksum(model.Weights(), model.Weights(), getPrecision(model.Dtype()))
		for _, buffer := range model.Buffers() {
			result.addChecksum(viewAsVector(buffer.Value), viewAsVector(buffer.Value), getPrecision(model.Dtype()))
		}
	}
	return result, nil
}

// probeModelAndLoss evaluates the model, and a custom loss, with their gradients
// on one batch. Larger weights reach thresholds, such as a clipping limit, that
// only a trained model would.
func (r *runner) probeModelAndLoss(ctx context.Context) (modelProbe, lossProbe probe, err error) {
	modelProbe.Name, lossProbe.Name = "model", "loss"
	model, err := r.Problem.NewModel(0)
	if err != nil {
		return modelProbe, lossProbe, err
	}
	model, err = model.Clone() // The probe overwrites the weights.
	if err != nil {
		return modelProbe, lossProbe, err
	}
	precision, weights := getPrecision(model.Dtype()), model.Weights()
	plan, outputs, err := r.compileModelProbe(model, &modelProbe, &lossProbe)
	if err != nil {
		return modelProbe, lossProbe, err
	}
	// Noise keeps a zero-initialized layer from hiding the layers before it.
	baseWeights := weights.Clone()
	for i, noise := range newRandomSlice(weights.Len(), 1) {
		baseWeights.SetAt(i, weights.At(i)+0.01*noise)
	}
	for _, weightScale := range []float64{1, 3, 10, 30} {
		var results [2][]optim.Vector
		for i, perturbation := range []float64{0, precision} {
			weights.Affine(weightScale, baseWeights, 0)
			perturbVector(weights, perturbation)
			values, err := plan.Run()
			if err := cmp.Or(ctx.Err(), err); err != nil {
				return modelProbe, lossProbe, err
			}
			for _, value := range values {
				results[i] = append(results[i], viewAsVector(value).Clone())
			}
		}
		for i, output := range outputs {
			output.probe.addChecksum(results[0][i], results[1][i], max(precision, output.precision))
		}
	}
	return modelProbe, lossProbe, nil
}

// A probeOutput assigns the checksum of one output of a plan to a probe.
type probeOutput struct {
	probe     *probe
	precision float64 // 0 for that of the element type
}

func (r *runner) compileModelProbe(model *nn.Model, modelProbe, lossProbe *probe) (*graph.Plan, []probeOutput, error) {
	dtype := model.Dtype()
	inputs, targets, err := loadProbeBatch(r.Problem.Train, min(modelProbeRows, r.Problem.Batch), dtype)
	if err != nil {
		return nil, nil, err
	}
	var nodes []graph.Node
	var outputs []probeOutput
	addOutput := func(output probeOutput, parts ...graph.Node) {
		for i, part := range parts {
			parts[i] = part.Reshape(part.Size())
		}
		if len(parts) > 0 {
			nodes, outputs = append(nodes, graph.Concat(0, parts[0], parts[1:]...)), append(outputs, output)
		}
	}
	g := graph.New(dtype)
	net, x := model.Bind(g), g.Param("input", inputs)
	addOutput(probeOutput{probe: modelProbe}, net.Forward(x))

	net.Train(g.Param("key", dense.FromFloat64s(dtype, []float64{1, 2}, []int{2})))
	y := net.Forward(x)
	if err := g.Err(); err != nil {
		return nil, nil, err
	}
	addOutput(probeOutput{probe: modelProbe}, y)
	for _, update := range net.Updates() {
		addOutput(probeOutput{probe: modelProbe}, update.Next)
	}
	cotangent := g.Const(dense.FromFloat64s(dtype, newRandomSlice(y.Size(), 2), y.Shape()))
	addOutput(probeOutput{modelProbe, modelGradientPrecision}, graph.Grads(y.Mul(cotangent).Sum(), net.Params()...)...)

	if loss := r.Problem.Loss; isCustomLoss(loss) {
		mean := loss.Mean(y, g.Param("target", targets))
		addOutput(probeOutput{probe: lossProbe}, mean)
		addOutput(probeOutput{probe: lossProbe}, graph.Grad(mean, y))
	}
	plan, err := graph.Compile(nodes...)
	return plan, outputs, err
}

// probeSchedule covers the factor at every step of every trial, and the plateau
// factor for every number of epochs without improvement.
func (r *runner) probeSchedule() probe {
	result := probe{Name: "schedule"}
	schedule := optim.Schedules{r.Problem.Schedule}
	if r.Problem.Schedule == nil {
		return result
	}
	addSequence := func(length int, getValue func(int) float64) {
		values := make([]float64, length)
		for i := range values {
			values[i] = getValue(i)
		}
		result.addChecksum(optim.VectorOf(values), optim.VectorOf(values), float64Precision)
	}
	var progresses []optim.Progress
	for _, entry := range r.Methods {
		for _, data := range []*datasets.Set{r.Problem.Train, r.tuningTrain} {
			if data != nil && !slices.Contains(progresses, r.newProgress(entry, data)) {
				progresses = append(progresses, r.newProgress(entry, data))
			}
		}
	}
	for _, progress := range progresses {
		addSequence(progress.TotalSteps, func(step int) float64 {
			progress.Step = step
			return schedule.Factor(progress)
		})
	}
	addSequence(r.Problem.Epochs, schedule.PlateauFactor)
	return result
}

// newProgress returns the progress at the start of a trial of entry on data.
func (r *runner) newProgress(entry Entry, data *datasets.Set) optim.Progress {
	stepsPerEpoch := (data.Len()-1)/r.getBatchSize(entry.New().Describe(), data) + 1
	return optim.Progress{StepsPerEpoch: stepsPerEpoch, TotalSteps: stepsPerEpoch * min(r.Problem.Epochs, math.MaxInt/stepsPerEpoch)}
}
