package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// trainingFlags are the settings of an nn.Trainer.
type trainingFlags struct {
	Optimizer      string    `placeholder:"SPEC" help:"A method with any settings; see 'train list'. The default is adam."`
	Batch          batchSize `placeholder:"N|full" help:"The batch size. The default is 64 for most data, or 2000 for newton, lbfgs and rprop."`
	Epochs         *int      `placeholder:"N" help:"The number of epochs. The default depends on the data, and is 10 for MNIST."`
	Schedule       string    `placeholder:"SPEC" help:"Scale the learning rate, as in 'warmup(100) cosine'; see 'train list'."`
	Loss           string    `placeholder:"SPEC" help:"The loss. The default is cross-entropy for classes, and otherwise squared."`
	Augment        string    `placeholder:"SPEC" help:"Transform training images at random, as in 'crop(pad=4) flip'; see 'train list'."`
	LabelSmoothing float64   `placeholder:"FRACTION" help:"Smooth the labels of cross-entropy."`
	ClassWeights   string    `placeholder:"balanced|LIST" help:"Weight the classes in a cross-entropy loss: inversely to their frequencies, or by a list such as 1,5."`
	L2             float64   `name:"l2" placeholder:"LAMBDA" help:"Add LAMBDA/2 times the sum of squared weights, excluding biases."`
	WeightDecay    float64   `placeholder:"LAMBDA" help:"Shrink all weights by the rate times LAMBDA at each step."`
	Clip           float64   `placeholder:"NORM" help:"Clip the gradient to this L2 norm."`
	Average        float64   `placeholder:"DECAY" help:"Keep a moving average of the weights as the model."`
	Validation     *float64  `placeholder:"FRACTION" help:"Report the loss on this part of the training data. The default is 0.15 where the best epoch is kept or training stops early, and otherwise none."`
	Patience       int       `placeholder:"N" help:"Stop this many epochs after the best one."`
	KeepBest       bool      `help:"Save the weights of the best epoch."`
	Seed           uint64    `placeholder:"N" help:"The seed of the initial weights, dropout, splits and the order of the data."`
	NoShuffle      bool      `help:"Take the examples in their stored order."`
	Threads        int       `placeholder:"N" help:"The maximum number of threads. Results do not depend on it."`
}

// A batchSize is zero if the flag is absent.
type batchSize int

const (
	defaultValidation = 0.15
	// A full batch is one step an epoch, so it gets more epochs, until its loss converges.
	fullBatchEpochs    = 100
	fullBatchTolerance = 1e-5
	// With early stopping, a table gets this multiple of the default epoch count.
	earlyStoppingEpochFactor = 10
)

func (b *batchSize) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if strings.EqualFold(string(text), "full") {
		n = nn.FullBatch
	} else if err != nil || n < 1 {
		return fmt.Errorf("expected a positive integer or full, got %q", text)
	}
	*b = batchSize(n)
	return nil
}

// buildTrainer returns the settings that do not depend on the data.
func (f trainingFlags) buildTrainer(c *console) (t nn.Trainer, err error) {
	t = nn.Trainer{
		Batch: int(f.Batch), L2: f.L2, Patience: f.Patience, KeepBest: f.KeepBest,
		Seed: f.Seed, NoShuffle: f.NoShuffle, Threads: f.Threads,
	}
	if t.Method, err = f.parseMethod(); err != nil {
		return t, err
	}
	if d := t.Method.Describe(); t.Batch == 0 {
		t.Batch = d.BatchSize
	} else if d.FullBatch && t.Batch != nn.FullBatch {
		c.printNote("%s takes the whole training set at each step, and ignores --batch; sgd uses mini-batches.", d.Name)
	}
	if f.Schedule != "" {
		if t.Schedule, err = optim.ParseSchedule(f.Schedule); err != nil {
			return t, err
		}
	}
	if t.Augmentation, err = nn.ParseAugmentation(f.Augment); err != nil {
		return t, err
	}
	t.Loss, err = f.parseLoss()
	return t, err
}

func (f trainingFlags) parseMethod() (optim.Method, error) {
	method, err := optim.Parse(cmp.Or(f.Optimizer, "adam"))
	if err != nil || f.Clip == 0 && f.WeightDecay == 0 && f.Average == 0 {
		return method, err
	}
	controlled, ok := method.(*optim.Controlled)
	if !ok {
		controlled = &optim.Controlled{Method: method}
	}
	for name, value := range map[string]float64{"clip": f.Clip, "weight_decay": f.WeightDecay, "average": f.Average} {
		if value != 0 {
			err = cmp.Or(err, controlled.Describe().Set(name, fmt.Sprint(value)))
		}
	}
	return controlled, cmp.Or(err, optim.Validate(controlled))
}

func (f trainingFlags) parseLoss() (nn.Loss, error) {
	switch {
	case f.LabelSmoothing != 0 && f.Loss != "" && f.Loss != (nn.CrossEntropy{}).String():
		return nil, errors.New("--label-smoothing requires --loss cross-entropy, without arguments")
	case f.LabelSmoothing != 0:
		return nn.CrossEntropy{Smoothing: f.LabelSmoothing}, nil
	case f.Loss != "":
		return nn.ParseLoss(f.Loss)
	}
	return nil, nil
}

// usesDefaultEarlyStopping reports whether early stopping is enabled by default. Tables vary
// too much for any one number of epochs.
func (f trainingFlags) usesDefaultEarlyStopping(isTable bool) bool {
	return isTable && f.Optimizer == "" && f.Epochs == nil && f.Schedule == "" && f.Patience == 0
}

// chooseValidationFraction returns the fraction of a source to validate on.
func (f trainingFlags) chooseValidationFraction(source *datasets.Source) float64 {
	const minRowCount = 100 // A smaller table needs all its rows for training.
	switch {
	case f.Validation != nil:
		return *f.Validation
	case f.Patience > 0 || f.KeepBest || f.usesDefaultEarlyStopping(source.IsTable()) && source.Len() >= minRowCount:
		return defaultValidation
	}
	return 0
}

// applyDataDefaults adds the settings that depend on the data.
func (f trainingFlags) applyDataDefaults(t *nn.Trainer, data *loadedData) {
	defaults := nn.ChooseDefaults(data.Train)
	t.Test, t.Validation, t.Batch = data.Test, data.Validation, cmp.Or(t.Batch, defaults.Batch)
	if t.Method.Describe().FullBatch {
		t.Batch = nn.FullBatch
	}
	switch {
	case f.Epochs != nil:
		t.Epochs = *f.Epochs
	case f.usesDefaultEarlyStopping(data.isTable) && data.Validation != nil:
		t.Epochs, t.Patience, t.KeepBest = min(earlyStoppingEpochFactor*defaults.Epochs, 500), max(5, defaults.Epochs/5), true
	case t.Batch >= data.Train.Len() && t.Batch != defaults.Batch:
		t.Epochs, t.Tolerance = fullBatchEpochs, fullBatchTolerance
	default:
		t.Epochs = defaults.Epochs
	}
}
