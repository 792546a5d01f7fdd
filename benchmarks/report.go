package benchmarks

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/descent/descent/internal/chart"
	"github.com/descent/descent/internal/identity"
	"github.com/descent/descent/internal/numeric"
)

//go:embed report.html
var reportTemplate string

// initiallyVisibleCount is the number of top-ranked methods whose series are visible when a report opens.
const initiallyVisibleCount = 10

// reportData is the input of reportTemplate.
type reportData struct {
	*Results
	Identity    []identity.Field
	Table       [][]string
	Styles      []seriesStyle // by rank
	Charts      []lineChart
	TimeBars    []timeBar
	TargetLabel string
}

// WriteHTML writes a self-contained report, which loads no other resource.
func (r *Results) WriteHTML(w io.Writer) error {
	parsed, err := template.New("report").Parse(reportTemplate)
	if err != nil {
		return err
	}
	ranking, target := r.Ranking()
	data := reportData{Results: r, Identity: r.identity, Table: r.formatTable(ranking, target), TargetLabel: r.formatTarget(target)}
	for rank, row := range ranking {
		data.Styles = append(data.Styles, newSeriesStyle(rank, row.Name))
	}
	for _, spec := range r.listChartSpecs() {
		if rendered, ok := renderLineChart(spec, ranking, data.Styles); ok {
			data.Charts = append(data.Charts, rendered)
		}
	}
	data.TimeBars = buildTimeBars(ranking, data.Styles)
	return parsed.Execute(w, data)
}

// A seriesStyle is the appearance of one method in the legend and in every chart.
type seriesStyle struct {
	Rank               int // from 0
	Name               string
	IsInitiallyVisible bool
	// Color and DashArray are SVG attribute values.
	Color, DashArray string
	dashes           []vg.Length
}

// newSeriesStyle changes the dash pattern each time that the colors repeat.
func newSeriesStyle(rank int, name string) seriesStyle {
	rgb := chart.GetSeriesColor(rank)
	dashes := [][]vg.Length{nil, {6, 3}, {1.5, 3}}[rank/chart.PaletteSize%3]
	return seriesStyle{
		Rank: rank, Name: name, IsInitiallyVisible: rank < initiallyVisibleCount,
		Color:     fmt.Sprintf("#%02x%02x%02x", rgb.R, rgb.G, rgb.B),
		DashArray: cmp.Or(strings.Trim(fmt.Sprint(dashes), "[]"), "none"), dashes: dashes,
	}
}

// A timeBar shows one method's time to reach the target.
type timeBar struct {
	seriesStyle
	WidthPercent, Label string
	seconds             float64 // +Inf if no run reached the target
}

// buildTimeBars returns the bars from fastest to slowest. Their widths are
// logarithmic, since times can differ by a factor of 100.
func buildTimeBars(ranking []RankingRow, styles []seriesStyle) (bars []timeBar) {
	const maxWidthPercent = 75 // The rest of the row is for the label.
	minSeconds, maxSeconds := math.Inf(1), 0.0
	for rank, row := range ranking {
		bar := timeBar{seriesStyle: styles[rank], WidthPercent: "0", Label: "not reached", seconds: math.Inf(1)}
		if row.ReachedTargetCount > 0 {
			bar.seconds = max(row.SecondsToTarget.Mean, 1e-6)
			minSeconds, maxSeconds = min(minSeconds, bar.seconds), max(maxSeconds, bar.seconds)
		}
		bars = append(bars, bar)
	}
	origin := minSeconds / 2
	for i, bar := range bars {
		if numeric.IsFinite(bar.seconds) {
			bars[i].WidthPercent = fmt.Sprintf("%.1f", maxWidthPercent*math.Log(bar.seconds/origin)/math.Log(maxSeconds/origin))
			bars[i].Label = fmt.Sprintf("%.3g s", bar.seconds)
		}
	}
	slices.SortStableFunc(bars, func(a, b timeBar) int { return cmp.Compare(a.seconds, b.seconds) })
	return bars
}
