package benchmarks

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/descent/descent/internal/identity"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// Names of the identity fields that are read individually.
const (
	trainingDataField = "training data"
	modelField        = "model"
)

// describeStudy returns the part of the study's identity that is compared as
// text. Stored studies contain these strings, so their wording cannot change.
func (r *runner) describeStudy(model *nn.Model) []identity.Field {
	problem := r.Problem
	loss, schedule := "the default", "none"
	if problem.Loss != nil {
		loss = describeLoss(problem.Loss)
	}
	if problem.Schedule != nil {
		schedule = optim.Schedules{problem.Schedule}.String()
	}
	var methods []string
	for _, entry := range r.Methods {
		method := fmt.Sprintf("%s = %v", entry.Name, entry.New().Describe())
		if rates := r.listLearningRates(entry); len(rates) > 0 {
			method += fmt.Sprintf(", tuned from %v to %v", rates[0], rates[len(rates)-1])
		}
		methods = append(methods, method)
	}
	weights := model.Weights()
	return []identity.Field{
		{Name: trainingDataField, Value: identity.DescribeDataset(problem.Train, identity.StudyFormat)},
		{Name: "test data", Value: identity.DescribeDataset(problem.Test, identity.StudyFormat)},
		{Name: modelField, Value: model.String()},
		// Five digits hide rounding differences between processors.
		{Name: "weights", Value: fmt.Sprintf("%d %v, of length %.5g at seed 0", weights.Len(), model.Dtype(), weights.Norm())},
		{Name: "standardized", Value: fmt.Sprint(model.IsStandardized())},
		{Name: "loss", Value: loss},
		{Name: "l2", Value: fmt.Sprint(problem.L2)},
		{Name: "schedule", Value: schedule},
		{Name: "batch", Value: fmt.Sprint(problem.Batch)},
		{Name: "epochs", Value: fmt.Sprint(problem.Epochs)},
		{Name: "seeds", Value: fmt.Sprint(r.Seeds)},
		{Name: "tuning trials", Value: fmt.Sprint(r.Trials)},
		{Name: "methods", Value: strings.Join(methods, "\n")},
	}
}

func describeLoss(loss nn.Loss) string {
	if stringer, ok := loss.(fmt.Stringer); ok {
		return stringer.String()
	}
	return fmt.Sprintf("%T", loss)
}

func hashIdentity(fields []identity.Field) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, fields)))
}

// diffIdentities describes the first line of a value that differs, or returns "".
func diffIdentities(stored, current []identity.Field) string {
	if slices.Equal(stored, current) {
		return ""
	}
	mismatch := identity.FindMismatch(stored, current)
	if mismatch == nil {
		return "the identity in " + studyFile + " has missing, extra or reordered fields"
	}
	storedLines, currentLines := strings.Split(mismatch.Stored, "\n"), strings.Split(mismatch.Current, "\n")
	for len(storedLines) > 0 && len(currentLines) > 0 && storedLines[0] == currentLines[0] {
		storedLines, currentLines = storedLines[1:], currentLines[1:]
	}
	return fmt.Sprintf("%s: %q is stored, but %q is requested", mismatch.Name, append(storedLines, "")[0], append(currentLines, "")[0])
}

// diffProbes names the first probe whose results differ, or returns "".
func diffProbes(stored, current []probe) string {
	for _, p := range current {
		i := slices.IndexFunc(stored, func(s probe) bool { return s.Name == p.Name })
		if i < 0 || !p.matchesProbe(stored[i]) {
			return p.Name + ": the computed values differ"
		}
	}
	if len(stored) != len(current) {
		return "a built-in method or loss replaces a custom one"
	}
	return ""
}

func newMismatchError(directory, difference string) error {
	return fmt.Errorf("%s holds a different study (%s); choose another output directory", directory, difference)
}
