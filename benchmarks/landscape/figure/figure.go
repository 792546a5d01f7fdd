// Package figure plots landscapes and optimizer trajectories as PNG images. Every
// image shows the settings of its methods.
package figure

import (
	"errors"
	"image/color"
	"strings"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/internal/chart"
	"github.com/descent/descent/optim"
)

var (
	darkGray    = color.Gray{Y: 30}
	lightGray   = color.Gray{Y: 205}
	accentColor = chart.GetSeriesColor(1)
)

var errNoTrajectories = errors.New("expected at least 1 trajectory to plot, got 0")

func formatTitle(l landscape.Landscape) string { return l.Name + ":  " + l.Formula }

// listSettings returns every setting of method as name=value.
func listSettings(method optim.Method) (settings []string) {
	for _, setting := range method.Describe().Settings {
		settings = append(settings, setting.Name()+"="+setting.Value())
	}
	return settings
}

func formatSettingsFootnote(label string, method optim.Method) string {
	return label + ":  " + strings.Join(listSettings(method), "  ")
}
