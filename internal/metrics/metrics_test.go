package metrics_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/descent/descent/internal/metrics"
)

func TestRegressionUsesEachTargetsOwnMean(t *testing.T) {
	accumulator := metrics.NewRegression(2, 10)
	accumulator.AddBatch([]float64{1, 100}, []float64{0, 100})
	accumulator.AddBatch([]float64{2, 101}, []float64{2, 104})
	// The residuals are 1, 0, 0 and −3. The total sums of squares are 2 and 8.
	if s := accumulator.Summarize(); s.MAE != 10 || math.Abs(s.RMSE-10*math.Sqrt(2.5)) > 1e-12 || s.R2 != 0 {
		t.Errorf("got %+v, expected MAE 10, RMSE 10√2.5 and R² 0", s)
	}
}

func TestSingleOutputThreshold(t *testing.T) {
	for areLogits, expected := range map[bool][][]int{true: {{0, 1}, {0, 2}}, false: {{1, 0}, {1, 1}}} {
		accumulator := metrics.NewClassification(2, areLogits)
		accumulator.AddBatch([]float64{0.2, 0.4, 0.9}, []float64{0, 1, 1})
		if actual := accumulator.Summarize().Confusion; !reflect.DeepEqual(actual, expected) {
			t.Errorf("with areLogits %v, got confusion %v, expected %v", areLogits, actual, expected)
		}
	}
}
