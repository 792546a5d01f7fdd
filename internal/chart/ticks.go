package chart

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"
)

// maxTickCount is the most ticks on a linear axis.
const maxTickCount = 8

// newTicker labels every value that listTicks returns.
func newTicker(listTicks func(low, high float64) []float64) plot.Ticker {
	return plot.TickerFunc(func(low, high float64) (ticks []plot.Tick) {
		for _, value := range listTicks(low, high) {
			ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.5g", value)})
		}
		return ticks
	})
}

// listLinearTicks returns ticks in [low, high] whose spacing is 1, 2 or 5 times a power of ten.
func listLinearTicks(low, high float64) (values []float64) {
	if !(high > low) {
		return []float64{low}
	}
	const maxIntervalCount = maxTickCount - 1
	spacing := math.Pow10(int(math.Floor(math.Log10((high - low) / maxIntervalCount))))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/spacing > maxIntervalCount {
			spacing *= factor
		}
	}
	for i := math.Ceil(low / spacing); i <= high/spacing && len(values) < maxTickCount; i++ {
		values = append(values, i*spacing+0) // Adding 0 turns -0 into 0.
	}
	return values
}

// listLogTicks returns ticks for a logarithmic axis. low and high must be positive.
func listLogTicks(low, high float64) (values []float64) {
	decades := math.Log10(high) - math.Log10(low)
	if !(decades >= 0.8 && decades < 1000) {
		return listLinearTicks(low, high)
	}
	mantissas, exponentStride := []float64{1}, 1+int(decades/7)
	if decades < 2.4 {
		mantissas = []float64{1, 2, 5}
	}
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for _, mantissa := range mantissas {
			value := mantissa * math.Pow10(exponent)
			if exponent%exponentStride == 0 && value >= low && value <= high {
				values = append(values, value)
			}
		}
	}
	return values
}
