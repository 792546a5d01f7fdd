package chart

import (
	"html/template"
	"image/color"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// An SVGPlot is a plot for a web page. Its axes and its data are rendered as separate
// SVG fragments, so that the page can hide a series. The fragments belong in an svg
// element whose viewBox is "0 0 Width Height".
type SVGPlot struct {
	*plot.Plot
	Width, Height vg.Length
}

// NewSVGPlot returns an empty plot with a grid and sans-serif labels.
func NewSVGPlot(xLabel, yLabel string) SVGPlot {
	textColor, gridColor := color.RGBA{0x57, 0x60, 0x6a, 255}, color.RGBA{0xe4, 0xe7, 0xeb, 255}
	labelFont := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 13}
	p := NewPlot("", xLabel, yLabel)
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = labelFont, textColor, 4
		axis.Tick.Label.Font, axis.Tick.Label.Color = labelFont, textColor
		axis.Width, axis.Tick.Length = 0, 0
	}
	gridStyle := draw.LineStyle{Color: gridColor, Width: 1}
	p.Add(&plotter.Grid{Vertical: gridStyle, Horizontal: gridStyle})
	return SVGPlot{Plot: p, Width: 440, Height: 300}
}

// RenderAxes returns the grid, the ticks and the labels.
func (p SVGPlot) RenderAxes() template.HTML { return p.renderFragment(p.Draw) }

// RenderLayer returns plotters drawn on the plot's axes and clipped to their ranges.
func (p SVGPlot) RenderLayer(plotters ...plot.Plotter) template.HTML {
	return p.renderFragment(func(canvas draw.Canvas) {
		dataCanvas := p.DataCanvas(canvas)
		for _, layer := range plotters {
			layer.Plot(dataCanvas, p.Plot)
		}
	})
}

// renderFragment returns the contents of the root element of the SVG document that
// drawContents produces. It is safe as HTML because vgsvg escapes all text.
func (p SVGPlot) renderFragment(drawContents func(draw.Canvas)) template.HTML {
	canvas := vgsvg.New(p.Width, p.Height)
	drawContents(draw.New(canvas))
	var builder strings.Builder
	_, _ = canvas.WriteTo(&builder) // A strings.Builder returns no errors.
	document := builder.String()
	return template.HTML(document[strings.Index(document, "<g"):strings.LastIndex(document, "</svg>")])
}
