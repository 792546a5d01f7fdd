// Package curves plots the learning curves of a training run.
package curves

import (
	"errors"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/descent/descent/internal/chart"
	"github.com/descent/descent/nn"
)

// maxMarkerCount is the most epochs for which each one is drawn with a marker.
const maxMarkerCount = 20

// splits lists the series of a plot. getMetrics returns nil if an epoch did not evaluate the split.
var splits = []struct {
	name       string
	getMetrics func(nn.Epoch) *nn.Metrics
}{
	{"training", func(epoch nn.Epoch) *nn.Metrics { return &nn.Metrics{Loss: epoch.TrainLoss} }},
	{"test", func(epoch nn.Epoch) *nn.Metrics { return epoch.Test }},
	{"validation", func(epoch nn.Epoch) *nn.Metrics { return epoch.Validation }},
}

// WritePNG plots the loss by epoch and, for a classifier, the accuracy in a second panel.
func WritePNG(w io.Writer, title string, epochs []nn.Epoch) error {
	if len(epochs) == 0 {
		return errors.New("expected at least 1 epoch to plot, got 0")
	}
	lossPlot, accuracyPlot := chart.NewPlot("", "epoch", "loss"), chart.NewPlot("", "epoch", "accuracy, %")
	panels := []*plot.Plot{lossPlot}
	for seriesIndex, split := range splits {
		var losses, accuracies plotter.XYs
		hasAccuracy := false
		for _, epoch := range epochs {
			if metrics := split.getMetrics(epoch); metrics != nil {
				losses = append(losses, plotter.XY{X: float64(epoch.Number), Y: metrics.Loss})
				accuracies = append(accuracies, plotter.XY{X: float64(epoch.Number), Y: 100 * metrics.Accuracy})
				// Epochs from nn.LoadHistory have no confusion matrix.
				hasAccuracy = hasAccuracy || metrics.Confusion != nil || metrics.Accuracy > 0
			}
		}
		if losses != nil {
			addCurve(lossPlot, seriesIndex, split.name, losses)
		}
		if hasAccuracy {
			addCurve(accuracyPlot, seriesIndex, "", accuracies)
			panels = []*plot.Plot{lossPlot, accuracyPlot}
		}
	}
	lossPlot.Legend.Top = true
	if lossPlot.Y.Min > 0 && lossPlot.Y.Max > 10*lossPlot.Y.Min {
		chart.SetLogScale(&lossPlot.Y, lossPlot.Y.Min, lossPlot.Y.Max)
	}
	return chart.Figure{Title: title, Panels: panels, PanelWidth: 360, PanelHeight: 260}.WritePNG(w)
}

func addCurve(p *plot.Plot, seriesIndex int, name string, points plotter.XYs) {
	chart.AddSeries(p, seriesIndex, name, points)
	if len(points) <= maxMarkerCount {
		p.Add(chart.NewScatter(points, draw.CircleGlyph{}, 2, chart.GetSeriesColor(seriesIndex)))
	}
}
