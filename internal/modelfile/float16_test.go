package modelfile

import (
	"math"
	"testing"
)

func TestDecodeFloat16(t *testing.T) {
	for bits, expected := range map[uint16]float64{
		0x0000: 0, 0x8000: math.Copysign(0, -1), 0x0001: 0x1p-24, 0x03ff: 1023 * 0x1p-24, 0x0400: 0x1p-14,
		0x3555: 0.333251953125, 0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x7c00: math.Inf(1), 0xfc00: math.Inf(-1), 0x7e00: math.NaN(),
	} {
		if actual := decodeFloat16(bits); math.Float64bits(actual) != math.Float64bits(expected) {
			t.Errorf("%#04x is %v, expected %v", bits, actual, expected)
		}
	}
}
