package figure

import (
	"fmt"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/internal/chart"
)

// DrawSolutions plots the results of [landscape.SampleSolutions] and the line of
// exact solutions, in two coordinate projections.
func DrawSolutions(w io.Writer, starts, ends [][]float64) error {
	if len(ends) == 0 || len(starts) != len(ends) {
		return fmt.Errorf("expected starts and ends of the same positive length, got %d and %d", len(starts), len(ends))
	}
	l := landscape.NewLeastSquares()
	method, err := l.ParseMethod("gd")
	if err != nil {
		return err
	}
	getSolution := func(c float64) []float64 { return []float64{c - 1, 1 - 2*c, c} }
	var panels []*plot.Plot
	for i, yLabel := range []string{"w₂", "w₃"} {
		projectPoints := func(points ...[]float64) (projected plotter.XYs) {
			for _, point := range points {
				projected = append(projected, plotter.XY{X: point[0], Y: point[1+i]})
			}
			return projected
		}
		p := chart.NewPlot("", "w₁", yLabel)
		solutionLine := chart.NewLine(projectPoints(getSolution(-1), getSolution(2)), darkGray)
		solutionLine.Width = vg.Points(0.6)
		startMarkers := chart.NewScatter(projectPoints(starts...), draw.CircleGlyph{}, 1.6, lightGray)
		endMarkers := chart.NewScatter(projectPoints(ends...), draw.CircleGlyph{}, 1.8, accentColor)
		minNormMarker := chart.NewScatter(projectPoints(getSolution(0.5)), draw.BoxGlyph{}, 3.5, chart.GetSeriesColor(0))
		p.Add(startMarkers, solutionLine, endMarkers, minNormMarker)
		if i == 1 {
			p.Legend.Add("exact solutions", solutionLine)
			p.Legend.Add("initial points", startMarkers)
			p.Legend.Add("final points", endMarkers)
			p.Legend.Add("minimum norm (Newton)", minNormMarker)
		}
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -1.4, 1.1, -1.8, 1.8
		panels = append(panels, p)
	}
	return chart.Figure{
		Title:     fmt.Sprintf("Gradient descent from %d initial points, on two equations in three unknowns", len(ends)),
		Footnotes: []string{fmt.Sprintf("%s, for at most %d steps", formatSettingsFootnote("gd", method), l.MaxSteps)},
		Panels:    panels, PanelWidth: 330, PanelHeight: 320,
	}.WritePNG(w)
}
