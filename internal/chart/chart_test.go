package chart

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/plotter"
)

func TestListTicks(t *testing.T) {
	for _, test := range []struct{ got, expected []float64 }{
		{listLinearTicks(-0.1, 1.05), []float64{0, 0.2, 0.4, 0.6, 0.8, 1}},
		{listLogTicks(0.9, 30), []float64{1, 2, 5, 10, 20}},
		{listLogTicks(1e-8, 1), []float64{1e-8, 1e-6, 1e-4, 1e-2, 1}},
	} {
		if !floats.EqualApprox(test.got, test.expected, 1e-12) {
			t.Errorf("got ticks %v, expected %v", test.got, test.expected)
		}
	}
}

func TestSVGLayerIsClippedToTheAxes(t *testing.T) {
	p := NewSVGPlot("a < b", "loss")
	SetPaddedRange(&p.X, 0, 3, false)
	SetPaddedRange(&p.Y, 1, 10, true)
	// The first y is below a logarithmic axis, and the last is far above it.
	points := plotter.XYs{{X: 0, Y: 0}, {X: 1, Y: 2}, {X: 2, Y: 5}, {X: 3, Y: 1e300}}
	layer := string(p.RenderLayer(NewLine(points, GetSeriesColor(0))))
	if err := xml.Unmarshal([]byte("<svg>"+string(p.RenderAxes())+layer+"</svg>"), new(struct{})); err != nil {
		t.Errorf("the fragments are not well-formed: %v", err)
	}
	vertices := regexp.MustCompile(`[ML][^,"]+,[^ML"]+`).FindAllString(layer, -1)
	if len(vertices) != len(points) || strings.Contains(layer, "<text") {
		t.Fatalf("got the layer %s, expected only a line with %d vertices", layer, len(points))
	}
	for _, vertex := range vertices {
		var x, y float64
		_, err := fmt.Sscanf(vertex[1:], "%g,%g", &x, &y)
		if err != nil || !(x >= 0 && x <= p.Width.Points() && y >= 0 && y <= p.Height.Points()) {
			t.Errorf("got the vertex %s with error %v, expected one inside the plot", vertex, err)
		}
	}
}
