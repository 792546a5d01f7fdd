package imagefile

import (
	"bytes"
	"image"
	"io"
	"slices"

	"github.com/bep/imagemeta"
)

// An Orientation is a value of the EXIF orientation tag. Values from 2 to 8 are
// flips and rotations, and every other value is the identity.
type Orientation uint16

// An axisTransform maps stored pixels to displayed pixels: it flips the stored
// axes, and then transposes them.
type axisTransform struct{ flipX, flipY, transpose bool }

var axisTransforms = map[Orientation]axisTransform{
	2: {flipX: true},
	3: {flipX: true, flipY: true},
	4: {flipY: true},
	5: {transpose: true},
	6: {flipY: true, transpose: true},
	7: {flipX: true, flipY: true, transpose: true},
	8: {flipX: true, transpose: true},
}

// readOrientation returns zero if the tag is absent. Like image viewers, it treats
// corrupt metadata as absent, because the pixels can still be decoded.
func readOrientation(data []byte, container imagemeta.ImageFormat) Orientation {
	if container == 0 {
		return 0
	}
	return Orientation(readIFD0Tag(bytes.NewReader(data), container, "Orientation"))
}

// readIFD0Tag returns the integer value of a tag of the first image, or zero.
func readIFD0Tag(r io.ReadSeeker, container imagemeta.ImageFormat, name string) (result uint32) {
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: r, ImageFormat: container, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Namespace == "IFD0" && tag.Tag == name },
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch value := tag.Value.(type) {
			case uint16:
				result = uint32(value)
			case uint32:
				result = value
			}
			return imagemeta.ErrStopWalking
		},
	})
	return result
}

// transformSize converts a stored size to a displayed size, or the reverse.
func (o Orientation) transformSize(size image.Point) image.Point {
	if axisTransforms[o].transpose {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// orientPlanes converts row-major planes from stored order to displayed order.
func orientPlanes[T byte | uint16](planes []T, o Orientation, displayedSize image.Point) []T {
	transform, ok := axisTransforms[o]
	if !ok || planes == nil {
		return planes
	}
	storedSize := o.transformSize(displayedSize)
	start, strideX, strideY := 0, 1, storedSize.X
	if transform.flipX {
		start, strideX = storedSize.X-1, -1
	}
	if transform.flipY {
		start, strideY = start+(storedSize.Y-1)*storedSize.X, -strideY
	}
	if transform.transpose {
		strideX, strideY = strideY, strideX
	}
	oriented := make([]T, 0, len(planes))
	for plane := range slices.Chunk(planes, storedSize.X*storedSize.Y) {
		for y := range displayedSize.Y {
			for x := range displayedSize.X {
				oriented = append(oriented, plane[start+y*strideY+x*strideX])
			}
		}
	}
	return oriented
}
