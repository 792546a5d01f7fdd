package op

import (
	"errors"
	"fmt"
	"math"

	"github.com/descent/descent/internal/shapes"
)

// Random gives numbers in [0, 1) that are a function of its one input, a key of
// two numbers, and of the stream.
type Random struct {
	Stream uint64
	To     []int
}

func (r Random) String() string { return fmt.Sprintf("random(%d)%v", r.Stream, shapes.Format(r.To)) }

func (r Random) InferShape(in [][]int) ([]int, error) {
	if len(in[0]) != 1 || in[0][0] != 2 {
		return nil, errors.New("the key must be a vector of two numbers")
	}
	return r.To, nil
}

// Seed returns the generator's initial counter and its key.
func (r Random) Seed(key0, key1 float64) (counter, key uint32) {
	state := r.Stream
	for _, x := range [...]float64{key0, key1, 0} { // rounds of SplitMix64
		state += 0x9e3779b97f4a7c15 + math.Float64bits(x)
		state = (state ^ state>>30) * 0xbf58476d1ce4e5b9
		state = (state ^ state>>27) * 0x94d049bb133111eb
		state ^= state >> 31
	}
	return uint32(state), uint32(state >> 32)
}

func (r Random) Eval(out Array, in []Array) error {
	counter, key := r.Seed(in[0].Data[0], in[0].Data[1])
	for i := range out.Data {
		x := counter + uint32(i)
		for _, offset := range []uint32{0, key} {
			x += offset
			x = (x ^ x>>16) * 0x85ebca6b
			x = (x ^ x>>13) * 0xc2b2ae35
			x ^= x >> 16
		}
		out.Data[i] = math.Ldexp(float64(x>>9), -23)
	}
	return nil
}
