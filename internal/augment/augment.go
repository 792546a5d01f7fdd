// Package augment applies random geometric transformations and cutout to images.
package augment

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Ranges bounds the random transformations. nn.Augmentation documents the fields.
type Ranges struct {
	CropPad  int
	Flip     bool
	Shift    float64
	Rotation float64
	Cutout   int
}

// A Transform is one draw from Ranges, for images of one size.
type Transform struct {
	height, width int
	flips         bool
	// Output pixel p reads the input at center + rotation·(p − center) + offset. Any flip follows.
	offsetY, offsetX, sin, cos float64
	cutoutY, cutoutX           [2]int // half-open ranges
}

// Draw returns a random transform.
func (r Ranges) Draw(source *rand.PCG, height, width int) Transform {
	drawUnit := func() float64 { return float64(source.Uint64()>>11) / (1 << 53) }
	drawInt := func(n int) int { return int(drawUnit() * float64(n)) }
	drawOffset := func() float64 { return float64(drawInt(2*r.CropPad+1)-r.CropPad) + r.Shift*(2*drawUnit()-1) }
	drawCutout := func(length int) [2]int {
		start := drawInt(length) - r.Cutout/2
		return [2]int{max(start, 0), min(start+r.Cutout, length)}
	}
	t := Transform{height: height, width: width, flips: drawInt(2) == 1 && r.Flip, offsetY: drawOffset(), offsetX: drawOffset()}
	t.sin, t.cos = math.Sincos(r.Rotation * math.Pi / 180 * (2*drawUnit() - 1))
	t.cutoutY, t.cutoutX = drawCutout(height), drawCutout(width)
	return t
}

// A Sampling describes how Warp reads an image. The zero value is bilinear, with zero padding.
type Sampling struct {
	// UsesNearest selects nearest-neighbor interpolation, which labels need.
	UsesNearest bool
	// FillValue is the value of the pixels outside the image.
	FillValue float64
}

// Warp applies the geometric part of t, in place, to each plane of an image.
// scratch must have the size of one plane.
func Warp[T float32 | float64](t *Transform, image, scratch []T, sampling Sampling) {
	isIntegerTranslation := t.sin == 0 && t.cos == 1 && t.offsetY == math.Trunc(t.offsetY) && t.offsetX == math.Trunc(t.offsetX)
	for plane := range slices.Chunk(image, t.height*t.width) {
		copy(scratch, plane)
		if isIntegerTranslation {
			translatePlane(t, plane, scratch, T(sampling.FillValue))
		} else {
			resamplePlane(t, plane, scratch, sampling)
		}
		for y := 0; y < t.height && t.flips; y++ {
			slices.Reverse(plane[y*t.width:][:t.width])
		}
	}
}

func translatePlane[T float32 | float64](t *Transform, dst, src []T, fillValue T) {
	clear(dst)
	for i := 0; fillValue != 0 && i < len(dst); i++ {
		dst[i] = fillValue
	}
	offsetY, offsetX := int(t.offsetY), int(t.offsetX)
	left, right := max(0, -offsetX), min(t.width, t.width-offsetX)
	for y := max(0, -offsetY); y < min(t.height, t.height-offsetY) && left < right; y++ {
		copy(dst[y*t.width:][left:right], src[(y+offsetY)*t.width+left+offsetX:])
	}
}

func resamplePlane[T float32 | float64](t *Transform, dst, src []T, sampling Sampling) {
	readPixel := func(y, x int) float64 {
		if uint(y) >= uint(t.height) || uint(x) >= uint(t.width) {
			return sampling.FillValue
		}
		return float64(src[y*t.width+x])
	}
	centerY, centerX := float64(t.height-1)/2, float64(t.width-1)/2
	for row := range t.height {
		for col := range t.width {
			dy, dx := float64(row)-centerY, float64(col)-centerX
			y, x := centerY+t.cos*dy+t.sin*dx+t.offsetY, centerX+t.cos*dx-t.sin*dy+t.offsetX
			if sampling.UsesNearest {
				dst[row*t.width+col] = T(readPixel(int(math.Round(y)), int(math.Round(x))))
				continue
			}
			floorY, floorX := math.Floor(y), math.Floor(x)
			top, left, weightY, weightX := int(floorY), int(floorX), y-floorY, x-floorX
			upper := (1-weightX)*readPixel(top, left) + weightX*readPixel(top, left+1)
			lower := (1-weightX)*readPixel(top+1, left) + weightX*readPixel(top+1, left+1)
			dst[row*t.width+col] = T((1-weightY)*upper + weightY*lower)
		}
	}
}

// ApplyCutout zeroes the cutout square of t in each plane of an image.
func ApplyCutout[T float32 | float64](t *Transform, image []T) {
	for plane := range slices.Chunk(image, t.height*t.width) {
		for y := t.cutoutY[0]; y < t.cutoutY[1]; y++ {
			clear(plane[y*t.width:][t.cutoutX[0]:t.cutoutX[1]])
		}
	}
}
