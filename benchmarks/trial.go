package benchmarks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// A Trial is one training run.
type Trial struct {
	Method   string `json:"method"`
	Settings string `json:"settings"` // the method's spec, with every setting
	// LearningRate is the rate that tuning set, or 0 without tuning.
	LearningRate float64 `json:"rate,omitempty"`
	BatchSize    int     `json:"batch"`
	Seed         uint64  `json:"seed"`
	// DivergenceReason is not empty if the loss became NaN or Inf, or ended above
	// 100 times the loss of the untrained model on the same data.
	DivergenceReason string `json:"diverged,omitempty"`
	// Curve has about twenty points. A tuning trial has only the final point.
	Curve []Point `json:"curve"`
}

// A Point is a measurement during a trial. Loss and Accuracy are measured on the
// validation set in a tuning trial, and on the test set otherwise.
type Point struct {
	Steps       int     `json:"steps"`
	Epochs      float64 `json:"epochs"`
	Seconds     float64 `json:"seconds"`    // training time on one thread, without evaluation
	TrainLoss   float64 `json:"train_loss"` // mean since the previous point
	Loss        float64 `json:"loss"`
	Accuracy    float64 `json:"accuracy"`
	EveFeedback float64 `json:"d,omitempty"` // Eve's coefficient d, or 0 for other methods
}

func (t *Trial) getLastPoint() Point {
	if len(t.Curve) == 0 {
		return Point{}
	}
	return t.Curve[len(t.Curve)-1]
}

// curvePointCount is the number of evaluations in a final run.
const curvePointCount = 20

// getBatchSize returns the batch size of a method's trials on data.
func (r *runner) getBatchSize(method optim.Description, data *datasets.Set) int {
	if method.FullBatch {
		return data.Len()
	}
	return min(max(r.Problem.Batch, method.BatchSize), data.Len())
}

func (r *runner) runTrial(ctx context.Context, j job) (*Trial, error) {
	problem, entry := r.Problem, r.Methods[j.key.methodIndex]
	method := entry.New()
	if j.learningRate > 0 {
		if err := method.Describe().Set("lr", fmt.Sprint(j.learningRate)); err != nil {
			return nil, err
		}
	}
	description := method.Describe()
	// Seed 0 is reserved for tuning, so the final runs are independent of it.
	trial := &Trial{Method: entry.Name, Settings: description.String(), LearningRate: j.learningRate, Seed: uint64(j.key.trialIndex + 1)}
	trainData, evaluationData, pointCount := problem.Train, problem.Test, curvePointCount
	if j.key.stage == tuningStage {
		trainData, evaluationData, pointCount, trial.Seed = r.tuningTrain, r.tuningValidation, 1, 0
	}
	trial.BatchSize = r.getBatchSize(description, trainData)
	model, err := problem.NewModel(trial.Seed)
	if err != nil {
		return nil, err
	}
	model.SetThreads(1)
	if j.weightPerturbation > 0 {
		perturbVector(model.Weights(), j.weightPerturbation)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	recorder := &curveRecorder{
		trial: trial, epochsPerPoint: float64(problem.Epochs) / float64(pointCount), timerStart: time.Now(),
		evaluateModel: func() (nn.Metrics, error) { return model.Evaluate(ctx, evaluationData, problem.Loss) },
	}
	_, err = nn.Trainer{
		Method: method, Schedule: problem.Schedule, Loss: problem.Loss, L2: problem.L2,
		Batch: trial.BatchSize, Epochs: problem.Epochs, Seed: trial.Seed, Threads: 1,
		OnStep: func(progress nn.Progress) {
			if err := recorder.recordStep(progress); err != nil {
				cancel(err)
			}
		},
	}.Fit(ctx, model, trainData)
	err = cmp.Or(context.Cause(ctx), err)
	if errors.Is(err, optim.ErrNotFinite) {
		trial.DivergenceReason, err = err.Error(), nil
	}
	return trial, err
}

// A curveRecorder appends a point to a trial's curve every epochsPerPoint epochs.
// It excludes the evaluations from the measured time.
type curveRecorder struct {
	trial          *Trial
	epochsPerPoint float64
	evaluateModel  func() (nn.Metrics, error)

	current    Point
	timerStart time.Time
	// lossSum and exampleCount accumulate since the previous point.
	lossSum      float64
	exampleCount int
}

func (c *curveRecorder) recordStep(progress nn.Progress) error {
	batchSize := (progress.Done-1)%c.trial.BatchSize + 1
	c.lossSum += progress.Loss * float64(batchSize)
	c.exampleCount += batchSize
	c.current.Steps++
	epochs := float64(progress.Epoch-1) + float64(progress.Done)/float64(progress.Total)
	const roundingTolerance = 1e-9
	if math.Floor(epochs/c.epochsPerPoint+roundingTolerance) == math.Floor(c.current.Epochs/c.epochsPerPoint+roundingTolerance) {
		return nil
	}
	c.current.Seconds += time.Since(c.timerStart).Seconds()
	metrics, err := c.evaluateModel()
	c.current.Epochs, c.current.TrainLoss, c.current.EveFeedback = epochs, c.lossSum/float64(c.exampleCount), progress.Scalars()["d"]
	c.current.Loss, c.current.Accuracy = metrics.Loss, metrics.Accuracy
	if err == nil && !numeric.IsFinite(c.current.Loss+c.current.TrainLoss) {
		err = fmt.Errorf("after step %d, %w", c.current.Steps, optim.ErrNotFinite)
	}
	if err == nil {
		c.trial.Curve = append(c.trial.Curve, c.current)
	}
	c.lossSum, c.exampleCount, c.timerStart = 0, 0, time.Now()
	return err
}
