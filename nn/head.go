package nn

import (
	"fmt"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dataset"
)

// A head describes one output of a model.
type head struct {
	outputName  string // It is empty for the output of a model without names.
	outputShape []int  // of one example

	outputActivation outputActivation
	// These are set if the activation is not the last op; see probabilityTrace.
	hasLayersAfterActivation, hasDropoutAfterActivation bool
}

// getOutputWidth returns the length of the output's last axis, or 1 for a scalar.
func (h *head) getOutputWidth() int {
	if len(h.outputShape) == 0 {
		return 1
	}
	return h.outputShape[len(h.outputShape)-1]
}

// getMaxClassCount returns how many classes the outputs can distinguish, along any axis
// that can be the class axis. A single output distinguishes two.
func (h *head) getMaxClassCount() int {
	if len(h.outputShape) >= minSpatialRank {
		return max(2, h.getOutputWidth(), h.outputShape[0])
	}
	return max(2, h.getOutputWidth())
}

// A task is a head with its targets and its loss.
type task struct {
	head
	data       *datasets.Set // Its targets are those of this head only.
	loss       Loss
	lossWeight float64
}

// listTasks returns the outputs that a resolved loss trains on data.
func (m *Model) listTasks(data *datasets.Set, loss Loss) []task {
	if m.inputSchema != nil {
		return m.listNamedTasks(data, loss.(NamedLosses))
	}
	return []task{m.newTask(data, loss)}
}

// newTask returns the task of a model without named outputs.
func (m *Model) newTask(data *datasets.Set, loss Loss) task {
	t := task{head: m.head, data: data, loss: loss, lossWeight: 1}
	t.outputShape = m.inferOutputShape(data)
	return t
}

// wrapError prefixes an error, which may be nil, with the name of the output, if it has one.
func (h *head) wrapError(err error) error {
	if err == nil || h.outputName == "" {
		return err
	}
	return fmt.Errorf("output %q: %w", h.outputName, err)
}

// resolveOutputLoss is resolveLoss for one output, which was last trained with stored, or nil.
func (h *head) resolveOutputLoss(stored Loss, data *datasets.Set, loss Loss) Loss {
	switch {
	case loss != nil && formatLoss(loss) != customSpec:
		return dereference(loss).(Loss)
	case loss != nil:
		return loss
	case stored != nil:
		return stored
	case data.Classes() == nil:
		return SquaredError{}
	case (task{head: *h, data: data}).getClassAxisLength() == 1 || slices.Equal(h.outputShape, data.TargetShape()):
		return BinaryCrossEntropy{}
	}
	return CrossEntropy{}
}

// findClassAxis is the function of that name for the task's shapes and loss.
func (t task) findClassAxis() (isFirst bool, err error) {
	if t.data.Classes() == nil && formatLoss(t.loss) == customSpec {
		return false, nil // Neither the loss nor the metrics use a class axis.
	}
	return findClassAxis(t.loss, t.outputShape, t.data.TargetShape())
}

// getClassAxisLength returns the number of outputs per label.
func (t task) getClassAxisLength() int {
	if isFirst, _ := t.findClassAxis(); isFirst { // validateTargets reports the error.
		return t.outputShape[0]
	}
	return t.getOutputWidth()
}

// hasClassAxis reports whether the targets are labels that index an axis of the output.
func (t task) hasClassAxis() bool {
	return t.data.Classes() != nil && len(t.outputShape) > len(t.data.TargetShape())
}

// isMultiLabel reports whether each output is an independent binary decision.
func (t task) isMultiLabel() bool {
	if len(t.outputShape) == 0 || !slices.Equal(t.outputShape, t.data.TargetShape()) {
		return false
	}
	switch t.loss.(type) {
	case BinaryCrossEntropy:
		return true
	case CrossEntropy:
		return false
	}
	return t.data.Classes() != nil && len(t.data.Classes()) <= 2
}

// hasSoftLabels reports whether the targets are class probabilities, such as one-hot rows.
func (t task) hasSoftLabels() bool {
	_, isCrossEntropy := t.loss.(CrossEntropy)
	return isCrossEntropy && slices.Equal(t.outputShape, t.data.TargetShape())
}

// validateTargets checks that the loss can compare the targets with the output.
func (t task) validateTargets() error {
	if _, err := t.findClassAxis(); err != nil {
		return err
	}
	if _, isNamed := t.loss.(NamedLosses); isNamed {
		return errNamedLosses
	}
	storage, ignoreIndex := (*dataset.Set)(t.data), getIgnoreIndex(t.loss)
	if err := checkIgnoreIndex(ignoreIndex, storage.Classes()); err != nil {
		return err
	}
	classCount := len(storage.Classes())
	if t.needsProbabilities() || classCount > 0 && (ignoreIndex != nil || storage.MayHaveInvalidLabels()) {
		return t.newRangeCheck()(storage.TargetRange(ignoreIndex))
	}
	return t.newRangeCheck()(0, float64(classCount-1))
}

// needsProbabilities reports whether each target must be from 0 to 1.
func (t task) needsProbabilities() bool {
	_, isBinary := t.loss.(BinaryCrossEntropy)
	return isBinary && !t.hasClassAxis()
}

// newRangeCheck returns the function that validates the minimum and the maximum of the targets that the loss does not ignore.
func (t task) newRangeCheck() func(low, high float64) error {
	classCount, outputCount := len(t.data.Classes()), t.getClassAxisLength()
	hasClassAxis, needsProbabilities := t.hasClassAxis(), t.needsProbabilities()
	return func(low, high float64) error {
		switch {
		case classCount > 0 && low < 0:
			return fmt.Errorf("expected class labels of at least 0, got %v; to ignore that label, set the ignore_index of a cross-entropy loss", low)
		case classCount > 0 && high >= float64(classCount):
			return fmt.Errorf("expected class labels below %d, got %v; to ignore that label, set the ignore_index of a cross-entropy loss", classCount, high)
		case hasClassAxis && high >= float64(max(2, outputCount)):
			return fmt.Errorf("the data has %d classes, but the model has %d outputs", int(high)+1, outputCount)
		case needsProbabilities && (low < 0 || high > 1):
			return fmt.Errorf("binary cross-entropy needs targets from 0 to 1, not from %.4g to %.4g", low, high)
		}
		return nil
	}
}
