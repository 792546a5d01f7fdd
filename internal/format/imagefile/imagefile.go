// Package imagefile finds, decodes and resizes PNG, JPEG, WebP, BMP, TIFF and GIF files.
package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"regexp"

	"github.com/bep/imagemeta"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"github.com/descent/descent/internal/memory"
)

const (
	// Formats lists the supported formats, for messages.
	Formats = "PNG, JPEG, WebP, BMP, TIFF or GIF"
	// SignatureLength is the number of leading bytes that [HasSignature] inspects.
	SignatureLength = 18

	maxPixelCount = 100_000_000
)

type format struct {
	// signature matches the hexadecimal encoding of the first bytes of a file.
	signature    *regexp.Regexp
	decode       func(io.Reader) (image.Image, error)
	decodeConfig func(io.Reader) (image.Config, error)
	// exifContainer is zero if the format cannot hold EXIF metadata.
	exifContainer imagemeta.ImageFormat
}

// The BMP and GIF magic numbers are ASCII text that a CSV header can start with,
// so their signatures also require a zero byte in the header fields that follow.
var formats = []format{
	{regexp.MustCompile(`^89504e47`), png.Decode, png.DecodeConfig, imagemeta.PNG},
	{regexp.MustCompile(`^ffd8ff`), jpeg.Decode, jpeg.DecodeConfig, imagemeta.JPEG},
	{regexp.MustCompile(`^52494646.{8}57454250`), decodeWebP, webp.DecodeConfig, imagemeta.WebP},
	{regexp.MustCompile(`^(49492a00|4d4d002a)`), tiff.Decode, tiff.DecodeConfig, imagemeta.TIFF},
	{regexp.MustCompile(`^424d.{26}000000`), bmp.Decode, bmp.DecodeConfig, 0},
	{regexp.MustCompile(`^474946383[79]61(..)*00`), gif.Decode, gif.DecodeConfig, 0},
}

// detectFormat returns nil if header matches no supported format.
func detectFormat(header []byte) *format {
	encoded := fmt.Sprintf("%x", header[:min(len(header), SignatureLength)])
	for i := range formats {
		if formats[i].signature.MatchString(encoded) {
			return &formats[i]
		}
	}
	return nil
}

// HasSignature reports whether header is the start of a file in a supported format.
func HasSignature(header []byte) bool { return detectFormat(header) != nil }

// A File is an encoded image whose header has been parsed.
type File struct {
	// Orientation is the EXIF orientation tag, or zero if there is none.
	Orientation Orientation

	data       []byte
	format     *format
	storedSize image.Point
}

// Parse validates the header of an encoded image. The result retains data.
func Parse(data []byte) (*File, error) {
	format := detectFormat(data)
	if format == nil {
		return nil, errors.New("not a " + Formats + " image")
	}
	config, err := format.decodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("invalid image header: %w", err)
	}
	if pixelCount := float64(config.Width) * float64(config.Height); pixelCount < 1 || pixelCount > maxPixelCount {
		return nil, fmt.Errorf("expected 1 to %d pixels, got a %d×%d image", maxPixelCount, config.Width, config.Height)
	}
	return &File{readOrientation(data, format.exifContainer), data, format, image.Pt(config.Width, config.Height)}, nil
}

// Size returns the width and height after the orientation is applied.
func (f *File) Size() image.Point { return f.Orientation.transformSize(f.storedSize) }

// Decode returns the first frame, oriented and resized to size.
func (f *File) Decode(size image.Point) (*Raster, error) {
	const bytesPerPixel = 16 // two copies of 16-bit RGBA
	if err := memory.Check("the image", bytesPerPixel*float64(f.storedSize.X*f.storedSize.Y)); err != nil {
		return nil, err
	}
	frame, err := f.format.decode(bytes.NewReader(f.data))
	if err != nil {
		return nil, err
	}
	if bounds := (image.Rectangle{Max: f.storedSize}); frame.Bounds() != bounds { // A GIF frame may cover only part of the canvas.
		canvas := image.NewRGBA(bounds)
		draw.Draw(canvas, frame.Bounds(), frame, frame.Bounds().Min, draw.Src)
		frame = canvas
	}
	raster := Rasterize(frame, f.Orientation.transformSize(size))
	raster.Opaque8 = orientPlanes(raster.Opaque8, f.Orientation, size)
	raster.Color = orientPlanes(raster.Color, f.Orientation, size)
	raster.Alpha = orientPlanes(raster.Alpha, f.Orientation, size)
	return raster, nil
}

// decodeWebP expands lossy images to full range. VP8 stores luma from 16 to 235
// and chroma from 16 to 240, but image.YCbCr interprets both as 0 to 255.
func decodeWebP(r io.Reader) (image.Image, error) {
	decoded, err := webp.Decode(r)
	planes, isLossy := decoded.(*image.YCbCr)
	if withAlpha, ok := decoded.(*image.NYCbCrA); ok {
		planes, isLossy = &withAlpha.YCbCr, true
	}
	if isLossy {
		expandRange(planes.Y, 16, 219, 0)
		expandRange(planes.Cb, 128, 224, 128)
		expandRange(planes.Cr, 128, 224, 128)
	}
	return decoded, err
}

// expandRange maps oldOrigin to newOrigin, and stretches span to 255.
func expandRange(plane []byte, oldOrigin, span, newOrigin float64) {
	for i, sample := range plane {
		plane[i] = byte(min(max((float64(sample)-oldOrigin)*255/span+newOrigin+0.5, 0), 255))
	}
}
