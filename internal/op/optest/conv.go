package optest

import "github.com/descent/descent/internal/op"

// convCases returns each mode of an ordinary, a dilated and grouped, and a depthwise convolution.
func convCases(random func(shape ...int) op.Array, w op.Window) (cases []Case) {
	for _, s := range []struct{ dilation, groups, channels, outputs int }{{1, 1, 2, 3}, {2, 2, 4, 6}, {1, 3, 3, 3}} {
		c := op.Conv{Window: w, Dilation: [2]int{s.dilation, s.dilation}, Groups: s.groups}
		images, filter := random(2, w.Image[0], w.Image[1], s.channels), random(w.Size[0], w.Size[1], s.channels/s.groups, s.outputs)
		output := random(2, c.OutputLength(0), c.OutputLength(1), s.outputs)
		for mode, inputs := range [][]op.Array{
			op.ConvBackwardData: {filter, output}, op.ConvBackwardFilter: {images, output}, op.ConvForward: {images, filter},
		} {
			c.Mode = op.ConvMode(mode)
			cases = append(cases, Case{c, inputs})
		}
	}
	return cases
}
