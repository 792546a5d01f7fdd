package imagefile

import (
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/bep/imagemeta"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

// mayBeUnsupportedExtension matches the formats whose decoders lack some valid variants.
var mayBeUnsupportedExtension = regexp.MustCompile(`(?i)^\.(tiff?|bmp|webp)$`)

// supportedTIFFCompressions are none, CCITT groups 3 and 4, LZW, Deflate (two codes) and PackBits.
var supportedTIFFCompressions = []uint32{0, 1, 3, 4, 5, 8, 32946, 32773}

// isUnsupportedVariant reports, from its header, whether a file is valid but cannot be decoded.
// It returns false for a corrupt file, so that decoding reports the error.
func isUnsupportedVariant(r io.ReadSeeker) bool {
	var header [21]byte
	_, readErr := io.ReadFull(r, header[:])
	if _, err := r.Seek(0, io.SeekStart); err != nil || readErr != nil {
		return false
	}
	switch string(header[:4]) {
	case "II+\x00", "MM\x00+": // BigTIFF
		return true
	case "II*\x00", "MM\x00*":
		compression := readIFD0Tag(r, imagemeta.TIFF, "Compression")
		_, _ = r.Seek(0, io.SeekStart) // It succeeded above.
		_, err := tiff.DecodeConfig(r)
		_, isUnsupported := errors.AsType[tiff.UnsupportedError](err)
		return isUnsupported || err == nil && !slices.Contains(supportedTIFFCompressions, compression)
	case "RIFF":
		const animationFlag = 2
		return string(header[12:16]) == "VP8X" && header[20]&animationFlag != 0
	}
	_, err := bmp.DecodeConfig(r)
	return errors.Is(err, bmp.ErrUnsupported)
}
