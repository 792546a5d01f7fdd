package chart

import (
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/descent/descent/internal/numeric"
)

// A Figure is a grid of panels under a title.
type Figure struct {
	Title string
	// Panels must have at least one element.
	Panels []*plot.Plot
	// PanelWidth and PanelHeight are in points.
	PanelWidth, PanelHeight vg.Length
	// Footnotes are printed below the panels, one per line.
	Footnotes []string
}

// WritePNG draws the figure as a PNG image.
func (f Figure) WritePNG(w io.Writer) error {
	const titleHeight, footnoteHeight, padding, minWidth, dpi = 34, 12, 10, 400, 120
	footerHeight := vg.Length(len(f.Footnotes)) * footnoteHeight
	columnCount := len(f.Panels)
	if columnCount > 3 {
		columnCount = min(4, int(math.Ceil(math.Sqrt(float64(columnCount)))))
	}
	rowCount := numeric.CeilDiv(len(f.Panels), columnCount)
	width, height := max(vg.Length(columnCount)*f.PanelWidth, minWidth), vg.Length(rowCount)*f.PanelHeight+titleHeight+footerHeight
	image := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dpi))
	canvas := draw.New(image)

	style := f.Panels[0].Title.TextStyle
	style.Font = font.From(style.Font, 14)
	canvas.FillText(style, vg.Point{X: canvas.Center().X, Y: canvas.Max.Y - 6}, f.Title)
	style.Font, style.XAlign = font.From(style.Font, 9), draw.XLeft
	for i, footnote := range f.Footnotes {
		canvas.FillText(style, vg.Point{X: padding, Y: padding/2 + footerHeight - vg.Length(i)*footnoteHeight}, footnote)
	}

	tiles := draw.Tiles{
		Rows: rowCount, Cols: columnCount, PadX: padding, PadY: padding,
		PadTop: titleHeight, PadBottom: padding + footerHeight, PadLeft: padding, PadRight: padding,
	}
	for i, panel := range f.Panels {
		panel.Draw(draw.Crop(tiles.At(canvas, i%columnCount, i/columnCount), 0, -panel.Legend.XOffs, 0, 0))
	}
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}
