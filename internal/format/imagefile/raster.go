package imagefile

import (
	"encoding/binary"
	"image"
	"image/color"
	"math"
	"slices"

	"golang.org/x/image/draw"
)

// A Raster holds an image as row-major planes: one color plane if it is
// grayscale, and otherwise red, green and blue.
type Raster struct {
	// Opaque8 holds the color planes of an opaque 8-bit image.
	Opaque8 []byte
	// Color holds the color planes of any other image, premultiplied by alpha.
	// 8-bit samples are multiplied by 257.
	Color []uint16
	// Alpha is nil if every pixel is opaque.
	Alpha []uint16
	// Is16Bit reports whether the source has 16 bits per sample.
	Is16Bit bool
}

// Rasterize resizes src to size with an antialiasing bilinear filter.
// The result may share memory with src.
func Rasterize(src image.Image, size image.Point) *Raster {
	bounds, planeSize := image.Rectangle{Max: size}, size.X*size.Y
	if gray, ok := src.(*image.Gray); ok && gray.Rect == bounds && gray.Stride == size.X {
		return &Raster{Opaque8: gray.Pix[:planeSize]}
	}
	model := src.ColorModel()
	is16Bit := model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
	if opaquer, ok := src.(interface{ Opaque() bool }); ok && !is16Bit && opaquer.Opaque() {
		canvas := image.NewRGBA(bounds)
		drawResized(canvas, src)
		planes := make([]byte, 3*planeSize)
		for i := range planes {
			planes[i] = canvas.Pix[i%planeSize*4+i/planeSize]
		}
		return &Raster{Opaque8: compactGray(planes)}
	}
	canvas := image.NewRGBA64(bounds)
	drawResized(canvas, src)
	planes := make([]uint16, 4*planeSize)
	for i := range planes {
		planes[i] = binary.BigEndian.Uint16(canvas.Pix[i%planeSize*8+i/planeSize*2:])
	}
	raster := &Raster{Color: compactGray(planes[:3*planeSize]), Is16Bit: is16Bit}
	if alpha := planes[3*planeSize:]; slices.Min(alpha) < math.MaxUint16 {
		raster.Alpha = slices.Clone(alpha)
	}
	return raster
}

func drawResized(dst draw.Image, src image.Image) {
	if src.Bounds().Size() == dst.Bounds().Size() {
		draw.Draw(dst, dst.Bounds(), src, src.Bounds().Min, draw.Src)
	} else {
		draw.BiLinear.Scale(dst, dst.Bounds(), src, src.Bounds(), draw.Src, nil)
	}
}

// compactGray returns one plane if the three planes of rgb are equal, and otherwise rgb.
func compactGray[T byte | uint16](rgb []T) []T {
	if planeSize := len(rgb) / 3; slices.Equal(rgb[:2*planeSize], rgb[planeSize:]) {
		return slices.Clone(rgb[:planeSize])
	}
	return rgb
}
