package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/preprocess"
)

var errNoData = errors.New("expected at least 1 example, got none")

// validateDataset checks that the model, with the given metadata, can be trained or evaluated
// on data with loss, which may be nil. It returns data with the metadata's preprocessing.
func (m *Model) validateDataset(metadata *modelMetadata, data *datasets.Set, loss Loss) (*datasets.Set, error) {
	if data == nil || data.Len() == 0 {
		return nil, errNoData
	}
	if err := m.checkInputSchema((*dataset.Set)(data).InputSchema()); err != nil {
		return nil, err
	}
	if _, err := m.specializeDataset(data); err != nil {
		return nil, err
	}
	if err := m.checkTokensAreUnscaled(getPreprocessor(data)); err != nil {
		return nil, err
	}
	loss = m.resolveLoss(metadata, data, loss)
	classes := metadata.classes
	if t := m.newTask(data, loss); t.isMultiLabel() || t.hasSoftLabels() {
		classes = nil // They name the outputs, not the values of a target.
	}
	data, err := alignDataset(data, classes, metadata.preprocessor)
	if err != nil {
		return nil, err
	}
	if m.inputSchema != nil {
		err = m.validateNames(data, loss.(NamedLosses))
	}
	for _, t := range m.listTasks(data, loss) {
		err = cmp.Or(err, t.wrapError(t.validateTargets()))
	}
	if storage := (*dataset.Set)(data); storage.HasProvider() { // validateTargets has read only a sample.
		data = (*datasets.Set)(storage.WithTargetCheck(getIgnoreIndex(loss), m.newTask(data, loss).newRangeCheck()))
	}
	return data, err
}

// checkTokensAreUnscaled rejects data from a file that was scaled as a table or as images,
// if the first layer is an embedding. p may be nil.
func (m *Model) checkTokensAreUnscaled(p *preprocess.Preprocessor) error {
	isNumeric := func(c preprocess.Column) bool { return c.Kind == preprocess.Numeric }
	if !p.HasTarget() || !p.Pixels && !slices.ContainsFunc(p.Columns, isNumeric) || len(m.layers) == 0 {
		return nil
	}
	if inputType, _ := InferInputType(m.layers[0]); inputType != datasets.Tokens {
		return nil
	}
	return errors.New("an embedding takes tokens, but the data is scaled as a table or as images; read NumPy arrays with the input type tokens")
}

// alignDataset checks that the classes of data match expectedClasses, and rescales
// data with preprocessor. Either may be nil.
func alignDataset(data *datasets.Set, expectedClasses []string, preprocessor *preprocess.Preprocessor) (*datasets.Set, error) {
	classes := data.Classes()
	// Integer labels that came from tensors or slices, not from a file, match by index.
	matchesByIndex := areIndexNames(classes) && !getPreprocessor(data).HasTarget() || areIndexNames(expectedClasses) && !preprocessor.HasTarget()
	if count := min(len(classes), len(expectedClasses)); !matchesByIndex && !slices.Equal(classes[:count], expectedClasses[:count]) {
		return nil, fmt.Errorf("the model's classes are %.80q, but the data's are %.80q", strings.Join(expectedClasses, ", "), strings.Join(classes, ", "))
	}
	if preprocessor == nil {
		return data, nil
	}
	return rescaleDataset(data, preprocessor)
}

// areIndexNames reports whether the name of each class is its index.
func areIndexNames(classes []string) bool {
	for i, name := range classes {
		if name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// getPreprocessor returns the preprocessing that produced data, or nil.
func getPreprocessor(data *datasets.Set) *preprocess.Preprocessor {
	return (*dataset.Set)(data).Preprocessor()
}

// rescaleDataset returns data with the scales of preprocessor instead of its own.
func rescaleDataset(data *datasets.Set, preprocessor *preprocess.Preprocessor) (*datasets.Set, error) {
	rescaled, err := (*dataset.Set)(data).Rescale(preprocessor)
	if err != nil {
		return nil, cmp.Or(findColumnMismatch(preprocessor, getPreprocessor(data)), err)
	}
	return (*datasets.Set)(rescaled), nil
}

// findColumnMismatch returns an error that names the first input column that differs, or nil.
func findColumnMismatch(expected, actual *preprocess.Preprocessor) error {
	if actual == nil {
		return nil
	}
	for i := range min(len(expected.Columns), len(actual.Columns)) {
		switch e, a := expected.Columns[i], actual.Columns[i]; {
		case !strings.EqualFold(e.Name, a.Name):
			return fmt.Errorf("input column %d is %q, but the model was trained with %q there; give it the same columns in the same order", i+1, a.Name, e.Name)
		case !slices.Equal(e.Categories, a.Categories):
			return fmt.Errorf("column %q has the categories %.80q, but the model was trained on %.80q", a.Name, strings.Join(a.Categories, ", "), strings.Join(e.Categories, ", "))
		}
	}
	return nil
}

// resolveLoss returns loss or, if it is nil, the default of [Trainer.Loss]. It
// dereferences a pointer to a built-in loss, so that type switches recognize it.
func (m *Model) resolveLoss(metadata *modelMetadata, data *datasets.Set, loss Loss) Loss {
	if m.inputSchema != nil {
		return m.resolveNamedLosses(metadata, data, loss)
	}
	t := m.newTask(data, nil)
	return t.resolveOutputLoss(metadata.loss, data, loss)
}
