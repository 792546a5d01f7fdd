package preprocess

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/imagefile"
)

// A rangeMonitor detects a file whose values suggest other units than the training
// data had. It only warns, because a dark image or an outlier is valid input.
type rangeMonitor struct {
	preprocessor *Preprocessor
	observed     valueRange
}

func (m *rangeMonitor) observeBatch(a *Array) {
	// Only the scale of 8-bit images is certain.
	has16BitImage := slices.ContainsFunc(a.images, func(r *imagefile.Raster) bool { return r.Is16Bit })
	if m.preprocessor.Range != nil && (!a.isFromImages || has16BitImage) {
		r := a.computeRange()
		m.observed.low, m.observed.high = min(m.observed.low, a.pixelScale.apply(r.low)), max(m.observed.high, a.pixelScale.apply(r.high))
	}
}

func (m *rangeMonitor) reportMismatch(warn func(string)) {
	const minRatio = 16 // more than two samples of one source differ by
	p := m.preprocessor
	trained := p.getTrainingRange()
	actual, expected := max(-m.observed.low, m.observed.high), max(-trained.low, trained.high)
	if p.Pixels {
		expected = p.getPixelScale(array.Float).apply(expected)
	}
	if warn != nil && actual > 0 && expected > 0 && max(actual/expected, expected/actual) > minRatio {
		warn(fmt.Sprintf("the largest input is %.3g times the largest in training, where values ranged from %.4g to %.4g; check that the units match",
			actual/expected, trained.low, trained.high))
	}
}

// CheckRange warns if the inputs of a whole file suggest other units than the training data had.
func (p *Preprocessor) CheckRange(a *Array, warn func(string)) {
	monitor := rangeMonitor{preprocessor: p}
	monitor.observeBatch(a)
	monitor.reportMismatch(warn)
}
