package benchmarks

import (
	"html/template"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/descent/descent/internal/chart"
)

// maxMarkerCount is the most points that a series can have and still get a marker at each.
const maxMarkerCount = 12

// A chartSpec defines one line chart of the report.
type chartSpec struct {
	title, caption string
	x, y           axisSpec
	// getSamples returns the series of one method, which may be empty.
	getSamples func(method *MethodResults, x, y metric) []sample
}

type axisSpec struct {
	label         string
	getMetric     metric
	isLogarithmic bool
	crop          cropMode
}

// A cropMode selects the end of an axis at which outliers are cropped, so that a few
// poor methods do not compress the curves of the others.
type cropMode int

const (
	cropNone cropMode = iota
	cropLowValues
	cropHighValues
)

// A sample is a point of a series. y is the mean over seeds, and minY and maxY are the extremes.
type sample struct{ x, y, minY, maxY float64 }

func (r *Results) listChartSpecs() []chartSpec {
	metricName, metricAxis := "loss", axisSpec{label: "loss", getMetric: getLoss, isLogarithmic: true, crop: cropHighValues}
	if r.IsClassification {
		getPercentage := func(point Point) float64 { return 100 * point.Accuracy }
		metricName, metricAxis = "accuracy", axisSpec{label: "accuracy, %", getMetric: getPercentage, crop: cropLowValues}
	}
	epochAxis := axisSpec{label: "epochs", getMetric: getEpochs}
	return []chartSpec{{
		title: "Test " + metricName + " by epoch", x: epochAxis, y: metricAxis, getSamples: computeMeanCurve,
	}, {
		title: "Test " + metricName + " by time",
		x:     axisSpec{label: "training time, s", getMetric: getSeconds, isLogarithmic: true}, y: metricAxis, getSamples: computeMeanCurve,
	}, {
		title: "Test " + metricName + " by step", caption: "A large-batch method processes far more examples per step.",
		x: axisSpec{label: "steps", getMetric: getSteps, isLogarithmic: true}, y: metricAxis, getSamples: computeMeanCurve,
	}, {
		title: "Training loss", x: epochAxis,
		y: axisSpec{label: "loss", getMetric: getTrainLoss, isLogarithmic: true, crop: cropHighValues}, getSamples: computeMeanCurve,
	}, {
		title: "Sensitivity to the learning rate", caption: "Measured on the validation split. Diverged trials are omitted.",
		x: axisSpec{label: "learning rate", isLogarithmic: true}, y: metricAxis, getSamples: listTuningSamples,
	}, {
		title: "Eve's feedback coefficient", caption: "Eve divides Adam's step by d.",
		x: epochAxis, y: axisSpec{label: "d", getMetric: getEveFeedback},
		getSamples: func(method *MethodResults, x, y metric) []sample {
			return slices.DeleteFunc(computeMeanCurve(method, x, y), func(s sample) bool { return s.y == 0 })
		},
	}}
}

// computeMeanCurve averages the runs that did not diverge. All runs of a method are
// evaluated at the same steps.
func computeMeanCurve(method *MethodResults, x, y metric) (curve []sample) {
	runs := excludeDiverged(method.Runs)
	if len(runs) == 0 {
		return nil
	}
	shortestRun := slices.MinFunc(runs, func(a, b *Trial) int { return len(a.Curve) - len(b.Curve) })
	for i := range shortestRun.Curve {
		var xs, ys []float64
		for _, run := range runs {
			xs, ys = append(xs, x(run.Curve[i])), append(ys, y(run.Curve[i]))
		}
		curve = append(curve, sample{computeStatistics(xs).Mean, computeStatistics(ys).Mean, slices.Min(ys), slices.Max(ys)})
	}
	return curve
}

// listTuningSamples returns the final value of y at each learning rate.
func listTuningSamples(method *MethodResults, _, y metric) (samples []sample) {
	for _, trial := range excludeDiverged(method.TuningTrials) {
		value := y(trial.getLastPoint())
		samples = append(samples, sample{trial.LearningRate, value, value, value})
	}
	return samples
}

// A lineChart is a rendered chartSpec. Axes and the layers of each series are SVG fragments.
type lineChart struct {
	Title, Caption string
	Width, Height  vg.Length
	Axes           template.HTML
	Series         []chartSeries
}

// A chartSeries is one method's mean curve, and the band between its extremes over seeds.
type chartSeries struct {
	seriesStyle
	Line, Band template.HTML
}

// renderLineChart reports false if no method has any samples.
func renderLineChart(spec chartSpec, ranking []RankingRow, styles []seriesStyle) (lineChart, bool) {
	samplesByRank := make([][]sample, len(ranking))
	var xs, ys []float64
	for rank, row := range ranking {
		samplesByRank[rank] = spec.getSamples(row.MethodResults, spec.x.getMetric, spec.y.getMetric)
		for _, s := range samplesByRank[rank] {
			xs, ys = append(xs, s.x), append(ys, s.y)
		}
	}
	if len(xs) == 0 {
		return lineChart{}, false
	}
	p := chart.NewSVGPlot(spec.x.label, spec.y.label)
	setAxisRange(&p.X, spec.x, xs)
	setAxisRange(&p.Y, spec.y, ys)
	rendered := lineChart{Title: spec.title, Caption: spec.caption, Width: p.Width, Height: p.Height, Axes: p.RenderAxes()}
	for rank, samples := range slices.Backward(samplesByRank) { // The best method is drawn last, on top.
		if len(samples) > 0 {
			rendered.Series = append(rendered.Series, renderSeries(p, styles[rank], samples))
		}
	}
	return rendered, true
}

// setAxisRange fits axis to values, which it sorts. Cropping keeps at least three quarters of them.
func setAxisRange(axis *plot.Axis, spec axisSpec, values []float64) {
	slices.Sort(values)
	low, high := values[0], values[len(values)-1]
	lowerQuartile, upperQuartile := values[len(values)/4], values[len(values)-1-len(values)/4]
	switch {
	case spec.crop == cropLowValues && lowerQuartile < high:
		low = max(low, lowerQuartile-(high-lowerQuartile)/2)
	case spec.crop == cropHighValues && upperQuartile > low:
		high = min(high, 2*upperQuartile-low)
	}
	chart.SetPaddedRange(axis, low, high, spec.isLogarithmic)
}

func renderSeries(p chart.SVGPlot, style seriesStyle, samples []sample) chartSeries {
	var means, minima, maxima plotter.XYs
	for _, s := range samples {
		means = append(means, plotter.XY{X: s.x, Y: s.y})
		minima, maxima = append(minima, plotter.XY{X: s.x, Y: s.minY}), append(maxima, plotter.XY{X: s.x, Y: s.maxY})
	}
	color := chart.GetSeriesColor(style.Rank)
	line := chart.NewLine(means, color)
	line.Width, line.Dashes = 1.8, style.dashes
	plotters := []plot.Plotter{line}
	if len(samples) <= maxMarkerCount {
		plotters = append(plotters, chart.NewScatter(means, draw.CircleGlyph{}, 2.1, color))
	}
	return chartSeries{seriesStyle: style, Line: p.RenderLayer(plotters...), Band: p.RenderLayer(chart.NewBand(minima, maxima, color))}
}
