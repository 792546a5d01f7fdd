package preprocess

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"math/bits"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/shapes"
)

// An ImageEncoding is how a decoded image becomes a model's input. It is fitted
// on the training data. docs/images.md gives the formula.
type ImageEncoding struct {
	// Background is the color under transparent pixels: 0 for black or 1 for white.
	Background int `json:"background"`
	// Alpha reports whether the last input channel is the alpha channel.
	Alpha bool `json:"alpha,omitempty"`
	// Range16 holds the 16-bit samples that map to 0 and 1. If it is zero, 16-bit
	// images are truncated to 8 bits.
	Range16 [2]float64 `json:"range16,omitzero"`
	// Unscaled reports whether the model takes values from 0 to 255, not from 0 to 1.
	Unscaled bool `json:"unscaled,omitempty"`
}

const blackBackground, whiteBackground = 0, 1

func (e ImageEncoding) isValid() bool {
	return (e.Background == blackBackground || e.Background == whiteBackground) &&
		(e.Range16 == identityScale || e.Range16[0] < e.Range16[1] && !e.Unscaled)
}

// getImageEncoding returns the encoding of format version 1 if p does not store one.
func (p *Preprocessor) getImageEncoding() ImageEncoding {
	if p.Image == nil {
		return ImageEncoding{Background: whiteBackground}
	}
	return *p.Image
}

// IgnoresOrientation reports whether p was fitted before EXIF orientation was applied,
// so that the model may have been trained on rotated images. p may be nil.
func (p *Preprocessor) IgnoresOrientation() bool { return p != nil && p.Range != nil && p.Image == nil }

// ImageSize returns the size that images are resized to, or an error if the model does not take images.
func (p *Preprocessor) ImageSize() (image.Point, error) {
	if len(p.Shape) != 3 || p.countColorChannels() != 1 && p.countColorChannels() != 3 {
		return image.Point{}, fmt.Errorf("the model takes %s, not images", p.describeInputs())
	}
	return image.Pt(p.Shape[2], p.Shape[1]), nil
}

func (p *Preprocessor) countColorChannels() int {
	if p.getImageEncoding().Alpha {
		return p.Shape[0] - 1
	}
	return p.Shape[0]
}

// getImageScale returns the scale of 8-bit images.
func (p *Preprocessor) getImageScale() (pixelScale, error) {
	if r := p.getTrainingRange(); p.Image == nil && !p.Pixels && (r.low < 0 || r.high > 2) {
		return identityScale, fmt.Errorf("the model was trained on values from %.4g to %.4g, so the scale of an image is unknown; convert images to arrays as the training data was",
			r.low, r.high)
	}
	if p.getImageEncoding().Unscaled {
		return identityScale, nil
	}
	return byteScale, nil
}

// fitImageEncoding fits p on the given rows of decoded images, and returns the inputs of all rows.
func (p *Preprocessor) fitImageEncoding(decoded *Array, rows []int) (*Array, error) {
	trainingImages := make([]*imagefile.Raster, len(rows))
	for i, row := range rows {
		trainingImages[i] = decoded.images[row]
	}
	p.Shape, p.Pixels, p.ScaleIntegers = slices.Clone(decoded.Shape), true, true
	p.Image = &ImageEncoding{Range16: fitRange16(trainingImages)}
	// One color on a transparent background loses nothing when it is composited on
	// the opposite color. Any other use of transparency needs the alpha channel.
	hasTransparency, isBlack, isWhite := false, true, true
	for _, raster := range trainingImages {
		if raster.Alpha != nil {
			hasTransparency = true
			isBlack, isWhite = isBlack && slices.Max(raster.Color) == 0, isWhite && slices.Equal(raster.Color, raster.Alpha)
		}
	}
	if isBlack {
		p.Image.Background = whiteBackground
	} else if !isWhite {
		p.Image.Alpha = true
		p.Shape[0]++
	}
	a, err := p.TransformImages(decoded.images)
	if err != nil {
		return nil, err
	}
	if !hasTransparency {
		p.Image.Background = chooseBackground(a, rows, 1)
		if slices.ContainsFunc(decoded.images, func(r *imagefile.Raster) bool { return r.Alpha != nil }) { // in a held-out row
			a, err = p.TransformImages(decoded.images)
			if err != nil {
				return nil, err
			}
		}
	}
	p.Range = &p.Image.Range16
	if a.Uint8s != nil {
		r := emptyRange.extend(a, rows)
		p.Range = &[2]float64{r.low, r.high}
	}
	return a, nil
}

// fitRange16 returns the range of the 16-bit images' samples, or zero if there are
// none. Sensors often fill only part of a 16-bit file's range.
func fitRange16(images []*imagefile.Raster) pixelScale {
	low, high, count := uint16(math.MaxUint16), uint16(0), 0
	for _, raster := range images {
		if raster.Is16Bit {
			low, high, count = min(low, slices.Min(raster.Color)), max(high, slices.Max(raster.Color)), count+1
		}
	}
	switch {
	case count == 0:
		return identityScale
	case count < len(images) || low == high: // The full range of the bit depth matches the 8-bit images.
		return pixelScale{0, float64(int(1)<<bits.Len16(high|255) - 1)}
	}
	return pixelScale{float64(low), float64(high)}
}

// chooseBackground returns black if the top and bottom rows of the training images
// average under a quarter of whiteValue, and otherwise white.
func chooseBackground(a *Array, rows []int, whiteValue float64) int {
	if len(a.Shape) != 3 {
		return whiteBackground
	}
	rowLength, sum := a.Shape[2], 0.0
	for _, row := range rows {
		top := row * a.ExampleSize()
		bottom := top + a.ExampleSize() - rowLength
		for x := range rowLength {
			sum += a.PixelScaledAt(top+x) + a.PixelScaledAt(bottom+x)
		}
	}
	if sum/float64(2*rowLength*len(rows)) < whiteValue/4 {
		return blackBackground
	}
	return whiteBackground
}

// TransformImages converts images of the size that ImageSize returns to model inputs.
func (p *Preprocessor) TransformImages(images []*imagefile.Raster) (*Array, error) {
	size, sizeErr := p.ImageSize()
	scale, scaleErr := p.getImageScale()
	encoding, width := p.getImageEncoding(), shapes.Size(p.Shape)
	bytesPerElement := 1.0
	if encoding.Range16 != identityScale {
		bytesPerElement = 4
	}
	if err := cmp.Or(sizeErr, scaleErr, memory.Check("the images", bytesPerElement*float64(len(images))*float64(width))); err != nil {
		return nil, err
	}
	a := &Array{Array: array.Array{Len: len(images), Shape: p.Shape}, isFromImages: true}
	if encoding.Range16 != identityScale {
		a.Float32s = make([]float32, len(images)*width)
	} else {
		a.Uint8s, a.pixelScale = make([]byte, len(images)*width), scale
	}
	planeSize := size.X * size.Y
	colorSize := p.countColorChannels() * planeSize
	for i, raster := range images {
		if a.Uint8s != nil {
			encoding.encodeBytes(a.Uint8s[i*width:][:width], colorSize, planeSize, raster)
		} else {
			encoding.encodeFloats(a.Float32s[i*width:][:width], colorSize, planeSize, raster)
		}
		if raster.Opaque8 == nil || a.Uint8s == nil {
			a.images = images
		}
	}
	return a, nil
}

// encodeBytes writes the color planes to dst[:colorSize], and the alpha plane to the rest of dst.
func (e ImageEncoding) encodeBytes(dst []byte, colorSize, planeSize int, raster *imagefile.Raster) {
	planes := raster.Opaque8
	if planes == nil {
		planes = make([]byte, len(raster.Color))
		for i, sample := range raster.Color {
			planes[i] = byte((int(sample) + e.Background*(math.MaxUint16-getAlpha(raster, i%planeSize))) >> 8)
		}
	}
	convertChannels(dst[:colorSize], planes)
	for i := range dst[colorSize:] {
		dst[colorSize+i] = byte(getAlpha(raster, i) >> 8)
	}
}

// encodeFloats is like encodeBytes, but keeps 16-bit precision and applies the scale.
func (e ImageEncoding) encodeFloats(dst []float32, colorSize, planeSize int, raster *imagefile.Raster) {
	planes := make([]float32, 0, len(raster.Opaque8)+len(raster.Color))
	for _, sample := range raster.Opaque8 {
		planes = append(planes, float32(sample)/255)
	}
	low, high := 0.0, float64(math.MaxUint16)
	if raster.Is16Bit {
		low, high = e.Range16[0], e.Range16[1]
	}
	for i, sample := range raster.Color {
		alpha := float64(getAlpha(raster, i%planeSize)) / math.MaxUint16
		planes = append(planes, float32((float64(sample)-alpha*low)/(high-low)+(1-alpha)*float64(e.Background)))
	}
	convertChannels(dst[:colorSize], planes)
	for i := range dst[colorSize:] {
		dst[colorSize+i] = float32(getAlpha(raster, i)) / math.MaxUint16
	}
}

func getAlpha(raster *imagefile.Raster, pixel int) int {
	if raster.Alpha == nil {
		return math.MaxUint16
	}
	return int(raster.Alpha[pixel])
}

// convertChannels copies one or three planes from src to dst, converting between grayscale and RGB.
func convertChannels[T byte | float32](dst, src []T) {
	planeSize := len(dst)
	if len(src) <= planeSize {
		for plane := range slices.Chunk(dst, len(src)) {
			copy(plane, src)
		}
		return
	}
	for i := range dst {
		// These are the BT.601 weights of color.GrayModel.
		luma := 19595*float64(src[i]) + 38470*float64(src[planeSize+i]) + 7471*float64(src[2*planeSize+i])
		if _, isByte := any(dst).([]byte); isByte {
			dst[i] = T((uint32(luma)*257 + 1<<15) >> 24)
		} else {
			dst[i] = T(luma / (1 << 16))
		}
	}
}
