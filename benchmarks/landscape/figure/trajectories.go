package figure

import (
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/internal/chart"
	"github.com/descent/descent/optim"
)

// maxPlottedNorm excludes the iterates of a diverging run that are far outside any plot.
const maxPlottedNorm = 1e6

// DrawTrajectories plots each trajectory over the contours of l, in a separate panel.
func DrawTrajectories(w io.Writer, l landscape.Landscape, trajectories []landscape.Trajectory) error {
	if len(trajectories) == 0 {
		return errNoTrajectories
	}
	contours, err := renderContours(l)
	if err != nil {
		return err
	}
	projectPoints := func(points ...[]float64) (projected plotter.XYs) {
		for _, point := range points {
			x, y := l.ProjectPoint(point)
			projected = append(projected, plotter.XY{X: x, Y: y})
		}
		return projected
	}
	var panels []*plot.Plot
	for _, trajectory := range trajectories {
		var path plotter.XYs
		for _, iterate := range trajectory.Path {
			if iterate.W.Norm() < maxPlottedNorm {
				path = append(path, projectPoints(iterate.W.Float64s())...)
			}
		}
		p := chart.NewPlot(trajectory.Method.Describe().Name+": "+describeOutcome(trajectory), formatPanelSettings(trajectory.Method), "")
		p.Title.TextStyle.Font.Size, p.X.Label.TextStyle.Font.Size = 11, 9
		p.Add(contours, chart.NewLine(path, accentColor), chart.NewScatter(path, draw.CircleGlyph{}, 1.3, accentColor),
			chart.NewScatter(projectPoints(l.Start), draw.RingGlyph{}, 4, darkGray),
			chart.NewScatter(projectPoints(l.Minima...), draw.PlusGlyph{}, 4, darkGray))
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = l.PlotBounds[0], l.PlotBounds[1], l.PlotBounds[2], l.PlotBounds[3]
		p.X.Padding, p.Y.Padding = 0, 0
		panels = append(panels, p)
	}
	return chart.Figure{Title: formatTitle(l), Panels: panels, PanelWidth: 240, PanelHeight: 210}.WritePNG(w)
}

// formatPanelSettings always returns two lines, so that panels have equal heights.
func formatPanelSettings(method optim.Method) string {
	settings := listSettings(method)
	firstLineCount := min(len(settings), max(4, (len(settings)+1)/2))
	return strings.Join(settings[:firstLineCount], "  ") + "\n " + strings.Join(settings[firstLineCount:], "  ")
}

func describeOutcome(trajectory landscape.Trajectory) string {
	steps := fmt.Sprint(trajectory.Steps, " steps")
	if trajectory.Steps == 1 {
		steps = "1 step"
	}
	if trajectory.Reason == optim.StepLimit {
		return "stopped after " + steps
	}
	return fmt.Sprint(trajectory.Reason, " in ", steps)
}

// renderContours returns a filled contour plot of the loss. The levels are evenly
// spaced in the logarithm of the loss above its minimum.
func renderContours(l landscape.Landscape) (plot.Plotter, error) {
	const gridSize, levelCount = 600, 14
	xMin, xMax, yMin, yMax := l.PlotBounds[0], l.PlotBounds[1], l.PlotBounds[2], l.PlotBounds[3]
	x, y := make([]float64, gridSize*gridSize), make([]float64, gridSize*gridSize)
	for i := range x {
		x[i] = xMin + (xMax-xMin)*(float64(i%gridSize)+0.5)/gridSize
		y[i] = yMax + (yMin-yMax)*(float64(i/gridSize)+0.5)/gridSize
	}
	losses, err := l.EvaluateLosses(x, y)
	if err != nil {
		return nil, err
	}
	sorted := slices.Sorted(slices.Values(losses))
	minLoss, lossScale := sorted[0], sorted[len(sorted)/50]-sorted[0]
	logRange := math.Log1p((sorted[len(sorted)-1] - minLoss) / lossScale)
	levels := make([]float64, len(losses)) // Contour lines are at integer levels.
	for i, loss := range losses {
		levels[i] = (levelCount-1)*math.Log1p((loss-minLoss)/lossScale)/logRange + 0.5
	}
	raster := image.NewRGBA(image.Rect(0, 0, gridSize, gridSize))
	for i, level := range levels {
		column, row := i%gridSize, i/gridSize
		xNeighbor, yNeighbor := i+1, i+gridSize
		if column == gridSize-1 {
			xNeighbor = i - 1
		}
		if row == gridSize-1 {
			yNeighbor = i - gridSize
		}
		// Dividing by the gradient norm gives the distance to the nearest contour line, in pixels.
		distance := math.Abs(level-math.Round(level)) / math.Hypot(levels[xNeighbor]-level, levels[yNeighbor]-level)
		shade := min(0.55*(1-math.Floor(level)/levelCount)+0.45*max(0, 1-distance/1.6), 1)
		raster.Set(column, row, color.RGBA{uint8(255 - 150*shade), uint8(255 - 105*shade), uint8(255 - 60*shade), 255})
	}
	return plotter.NewImage(raster, xMin, yMin, xMax, yMax), nil
}
