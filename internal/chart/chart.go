// Package chart draws every plot of the project with gonum/plot, in one style, as
// PNG or SVG.
package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// PaletteSize is the number of series colors before they repeat.
const PaletteSize = 10

var palette = [PaletteSize]uint32{0x1f5fa8, 0xd1491b, 0x1b8a5a, 0x8b4bb0, 0xd99a00, 0x1aa6c4, 0xd6519b, 0x7a5230, 0x8a9a1b, 0x222222}

// GetSeriesColor returns the color of the series with the given index.
func GetSeriesColor(index int) color.RGBA {
	rgb := palette[index%PaletteSize]
	return color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}
}

// NewPlot returns an empty plot with linear axes.
func NewPlot(title, xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Legend.TextStyle.Font.Size, p.Legend.ThumbnailWidth = 10, 24
	p.X.Tick.Label.Font.Size, p.Y.Tick.Label.Font.Size = 9, 9
	p.X.Tick.Marker, p.Y.Tick.Marker = newTicker(listLinearTicks), newTicker(listLinearTicks)
	p.Legend.Padding = 2
	return p
}

// NewLine returns a line through points, which must be finite.
func NewLine(points plotter.XYs, lineColor color.Color) *plotter.Line {
	return &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: lineColor, Width: 1.1}}
}

// NewBand returns the translucent area between two curves with the same x values.
func NewBand(lower, upper plotter.XYs, bandColor color.RGBA) *plotter.Polygon {
	outline := append(plotter.XYs(nil), upper...)
	for i := range lower {
		outline = append(outline, lower[len(lower)-1-i])
	}
	return &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: color.NRGBA{bandColor.R, bandColor.G, bandColor.B, 31}}
}

// NewScatter returns a marker at each of points, which must be finite.
func NewScatter(points plotter.XYs, shape draw.GlyphDrawer, radius vg.Length, markerColor color.Color) Scatter {
	return Scatter{&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: markerColor, Radius: radius, Shape: shape}}}
}

// A Scatter is a scatter plot that does not widen the margins, so that panels stay aligned.
type Scatter struct{ *plotter.Scatter }

// GlyphBoxes implements plot.GlyphBoxer.
func (Scatter) GlyphBoxes(*plot.Plot) []plot.GlyphBox { return nil }

// AddSeries adds a line in the style of the given series index, and a legend entry
// unless name is empty. Alternate series are dashed, so that overlapping lines stay visible.
func AddSeries(p *plot.Plot, index int, name string, points plotter.XYs) {
	line := NewLine(points, GetSeriesColor(index))
	line.Width = 1.4
	if (index+index/PaletteSize)%2 == 1 {
		line.Dashes = []vg.Length{5, 2.5}
	}
	p.Add(line)
	if name != "" {
		p.Legend.Add(name, line)
	}
}

// MoveLegendOutside moves the legend to the right of the axes. Call it after adding every entry.
func MoveLegendOutside(p *plot.Plot) {
	p.Legend.Top, p.Legend.XOffs = true, p.Legend.Rectangle(draw.Canvas{}).Size().X+8
}

// SetLogScale makes axis logarithmic from low to high, which must be positive.
func SetLogScale(axis *plot.Axis, low, high float64) {
	axis.Min, axis.Max, axis.Scale, axis.Tick.Marker = low, high, clampedLogScale{}, newTicker(listLogTicks)
}

// minLogValue is the smallest value that a logarithmic axis distinguishes.
const minLogValue = 1e-300

// clampedLogScale places x <= 0 far below the axis, where plot.LogScale panics.
type clampedLogScale struct{}

func (clampedLogScale) Normalize(low, high, x float64) float64 {
	return plot.LogScale{}.Normalize(low, high, max(x, minLogValue))
}

// SetPaddedRange sets the range of axis to [low, high] plus a margin at each end.
// The axis is logarithmic if preferLog is set and low is positive.
func SetPaddedRange(axis *plot.Axis, low, high float64, preferLog bool) {
	if preferLog && low > 0 {
		low, high = padRange(math.Log10(low), math.Log10(high))
		SetLogScale(axis, max(math.Pow(10, low), minLogValue), min(math.Pow(10, high), math.MaxFloat64))
		return
	}
	axis.Min, axis.Max = padRange(low, high)
}

func padRange(low, high float64) (paddedLow, paddedHigh float64) {
	margin := 0.04 * (high - low)
	if !(margin > 0) {
		margin = 0.1 * max(math.Abs(low), 1)
	}
	return low - margin, high + margin
}
