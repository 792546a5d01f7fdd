package augment

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestWarpMatchesKnownImages(t *testing.T) {
	for name, c := range map[string]struct {
		transform Transform
		areLabels bool
		expected  []float64
	}{
		"flip":             {Transform{flips: true, cos: 1}, false, []float64{3, 2, 1, 6, 5, 4, 9, 8, 7}},
		"crop":             {Transform{offsetY: 1, offsetX: -1, cos: 1}, false, []float64{0, 4, 5, 0, 7, 8, 0, 0, 0}},
		"crop past border": {Transform{offsetX: 4, cos: 1}, false, make([]float64, 9)},
		"quarter turn":     {Transform{sin: 1}, false, []float64{3, 6, 9, 2, 5, 8, 1, 4, 7}},
		"bilinear":         {Transform{offsetX: 0.25, cos: 1}, false, []float64{1.25, 2.25, 2.25, 4.25, 5.25, 4.5, 7.25, 8.25, 6.75}},
		"nearest":          {Transform{offsetX: 0.75, cos: 1}, true, []float64{2, 3, 0, 5, 6, 0, 8, 9, 0}},
	} {
		c.transform.height, c.transform.width = 3, 3
		image := slices.Repeat([]float64{1, 2, 3, 4, 5, 6, 7, 8, 9}, 2)
		Warp(&c.transform, image, make([]float64, 9), Sampling{UsesNearest: c.areLabels})
		if !floats.EqualApprox(image, slices.Repeat(c.expected, 2), 1e-12) {
			t.Errorf("%s: got %v, expected %v in both planes", name, image, c.expected)
		}
	}
}

func TestTranslationEqualsResampling(t *testing.T) {
	source := rand.NewPCG(1, 2)
	for range 200 {
		rng := rand.New(source)
		transform := Ranges{CropPad: 6}.Draw(source, 1+rng.IntN(7), 1+rng.IntN(7))
		image := make([]float64, transform.height*transform.width)
		for i := range image {
			image[i] = rng.Float64()
		}
		translated, resampled := slices.Clone(image), slices.Clone(image)
		translatePlane(&transform, translated, image, 0)
		resamplePlane(&transform, resampled, image, Sampling{})
		if !slices.Equal(translated, resampled) {
			t.Fatalf("%+v: got %v, expected %v", transform, translated, resampled)
		}
	}
}

func TestDrawsCoverTheirRanges(t *testing.T) {
	const drawCount = 5000
	source, offsetCounts := rand.NewPCG(1, 2), map[float64]int{}
	var flipCount, maxAngle, maxErasedCount float64
	for range drawCount {
		transform := Ranges{CropPad: 2, Flip: true, Rotation: 30, Cutout: 3}.Draw(source, 5, 7)
		offsetCounts[transform.offsetX]++
		if transform.flips {
			flipCount++
		}
		image := slices.Repeat([]float64{1}, 35)
		ApplyCutout(&transform, image)
		maxAngle, maxErasedCount = max(maxAngle, math.Abs(math.Asin(transform.sin))*180/math.Pi), max(maxErasedCount, 35-floats.Sum(image))
	}
	for offset := -2.0; offset <= 2; offset++ {
		if count := offsetCounts[offset]; count < 900 || count > 1100 {
			t.Errorf("offset %v was drawn %d times, expected about 1000", offset, count)
		}
	}
	if math.Abs(flipCount/drawCount-0.5) > 0.03 || maxAngle > 30 || maxAngle < 29.9 || maxErasedCount != 9 {
		t.Errorf("got %v flips, a maximum angle of %v and at most %v erased pixels", flipCount, maxAngle, maxErasedCount)
	}
}
