package figure

import (
	"cmp"
	"errors"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/internal/chart"
	"github.com/descent/descent/optim"
)

// minPlottedLoss is the smallest loss that a logarithmic axis shows. Its reciprocal is the largest.
const minPlottedLoss = 1e-16

// DrawLossCurves plots the loss of each trajectory by step.
func DrawLossCurves(w io.Writer, l landscape.Landscape, trajectories []landscape.Trajectory) error {
	if len(trajectories) == 0 {
		return errNoTrajectories
	}
	p, maxInitialLoss := chart.NewPlot("", "steps + 1", "loss"), minPlottedLoss
	var footnotes []string
	for i, trajectory := range trajectories {
		maxInitialLoss = max(maxInitialLoss, trajectory.Path[0].Loss)
		chart.AddSeries(p, i, trajectory.Spec, extractSeries(trajectory, clampLoss))
		footnotes = append(footnotes, formatSettingsFootnote(trajectory.Spec, trajectory.Method))
	}
	chart.SetLogScale(&p.X, 1, max(p.X.Max, 10))
	chart.SetLogScale(&p.Y, minPlottedLoss, 100*maxInitialLoss)
	chart.MoveLegendOutside(p)
	return chart.Figure{Title: formatTitle(l), Panels: []*plot.Plot{p}, PanelWidth: 600, PanelHeight: 360, Footnotes: footnotes}.WritePNG(w)
}

// HasEveFeedback reports whether the method of trajectory has Eve's feedback coefficient d.
func HasEveFeedback(trajectory landscape.Trajectory) bool { return trajectory.Scalars["d"] > 0 }

// DrawEveFeedback plots d by step for the trajectories that have it. A second panel
// shows their losses, and those of any Adam trajectories.
func DrawEveFeedback(w io.Writer, l landscape.Landscape, trajectories []landscape.Trajectory) error {
	lossPlot, feedbackPlot := chart.NewPlot("Loss", "steps + 1", ""), chart.NewPlot("Eve's d, which divides the step", "steps + 1", "")
	hasFeedback := false
	var footnotes []string
	for i, trajectory := range trajectories {
		if HasEveFeedback(trajectory) || trajectory.Method.Describe().Name == "adam" {
			chart.AddSeries(lossPlot, i, trajectory.Spec, extractSeries(trajectory, clampLoss))
			footnotes = append(footnotes, formatSettingsFootnote(trajectory.Spec, trajectory.Method))
		}
		if HasEveFeedback(trajectory) {
			chart.AddSeries(feedbackPlot, i, "", extractSeries(trajectory, getEveFeedback))
			hasFeedback = true
		}
	}
	if !hasFeedback {
		return errors.New("expected at least 1 Eve trajectory to plot, got 0")
	}
	chart.SetLogScale(&feedbackPlot.Y, min(feedbackPlot.Y.Min, 0.08), max(feedbackPlot.Y.Max, 12))
	chart.SetLogScale(&lossPlot.Y, lossPlot.Y.Min/2, 2*lossPlot.Y.Max)
	lossPlot.Legend.Left = true
	panels := []*plot.Plot{lossPlot, feedbackPlot}
	return chart.Figure{Title: formatTitle(l), Panels: panels, PanelWidth: 330, PanelHeight: 240, Footnotes: footnotes}.WritePNG(w)
}

func clampLoss(iterate optim.Point) float64 {
	return min(max(iterate.Loss, minPlottedLoss), 1/minPlottedLoss)
}

// getEveFeedback returns d, which is 1 before the first step.
func getEveFeedback(iterate optim.Point) float64 { return cmp.Or(iterate.Scalars["d"], 1) }

// extractSeries numbers the iterates from 1, so that they fit a logarithmic axis.
func extractSeries(trajectory landscape.Trajectory, getValue func(optim.Point) float64) (series plotter.XYs) {
	for i, iterate := range trajectory.Path {
		series = append(series, plotter.XY{X: float64(i + 1), Y: getValue(iterate)})
	}
	return series
}
