package dataset

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/descent/descent/internal/preprocess"
)

// Fingerprint returns checksums of the inputs and the targets, before any feature scales,
// and then of any names and sample weights.
func (s *Set) Fingerprint() string {
	s = s.getStoredSample()
	fingerprint := fmt.Sprintf("%08x%08x", s.computeChecksum(&s.inputs), s.computeChecksum(&s.targets))
	if s.inputSchema == nil && s.sampleWeights == nil {
		return fingerprint
	}
	encoded := fmt.Append(nil, s.inputSchema, s.targetSchema)
	for _, weight := range s.sampleWeights {
		encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(weight))
	}
	return fmt.Sprintf("%s%08x", fingerprint, crc32.ChecksumIEEE(encoded))
}

func (s *Set) computeChecksum(a *preprocess.Array) uint32 {
	table, width := crc32.MakeTable(crc32.Castagnoli), a.ExampleSize()
	checksum := crc32.Checksum(fmt.Append(nil, a.Shape), table)
	var buffer []byte
	for example := range s.Len() {
		offset := s.getRow(example) * width
		if a.HasScaledBytes() {
			checksum = crc32.Update(checksum, table, a.Uint8s[offset:][:width])
			continue
		}
		buffer = buffer[:0]
		for i := range width {
			buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(a.PixelScaledAt(offset+i)))
		}
		checksum = crc32.Update(checksum, table, buffer)
	}
	return checksum
}

// TargetRange returns the minimum and the maximum of the scaled targets other than ignored,
// which may be nil. If there are none, low is +Inf and high is −Inf.
func (s *Set) TargetRange(ignored *int) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	_ = s.getStoredSample().forEachTarget(func(target float64) { // Reading a stored set cannot fail.
		if ignored == nil || target != float64(*ignored) {
			low, high = min(low, target), max(high, target)
		}
	})
	return low, high
}

// CountLabels returns how often each class index below classCount occurs in the targets.
func (s *Set) CountLabels(classCount int) ([]int, error) {
	counts := make([]int, classCount)
	return counts, s.forEachTarget(func(label float64) {
		if label >= 0 && label < float64(classCount) {
			counts[int(label)]++
		}
	})
}

// forEachTarget calls visit with each element of the scaled targets.
func (s *Set) forEachTarget(visit func(float64)) error {
	target := make([]float64, s.targets.ExampleSize())
	for example := range s.Len() {
		if s.provider == nil {
			preprocess.Gather(target, &s.targets, []int{example}, s.rows, 0, 1)
		} else if err := s.provider.readRow(s.getRow(example), func(_, values []float64) { copy(target, values) }); err != nil {
			return err
		}
		for _, x := range target {
			visit(x)
		}
	}
	return nil
}

// InputMoments returns the mean and the standard deviation of all input elements, before any feature scales.
func (s *Set) InputMoments() (mean, stdDev float64) {
	s = s.getStoredSample()
	width := s.inputs.ExampleSize()
	elementCount := float64(s.Len() * width)
	forEachValue := func(visit func(x, count float64)) {
		for example := range s.Len() {
			for i := range width {
				visit(s.inputs.PixelScaledAt(s.getRow(example)*width+i), 1)
			}
		}
	}
	if s.inputs.HasScaledBytes() { // A histogram is several times faster.
		var histogram [256]int
		for example := range s.Len() {
			for _, pixel := range s.inputs.Uint8s[s.getRow(example)*width:][:width] {
				histogram[pixel]++
			}
		}
		forEachValue = func(visit func(x, count float64)) {
			for pixel, count := range histogram {
				visit(float64(pixel)/255, float64(count))
			}
		}
	}
	var sum, squareSum float64
	forEachValue(func(x, count float64) { sum += x * count })
	mean = sum / elementCount
	forEachValue(func(x, count float64) { squareSum += (x - mean) * (x - mean) * count })
	return mean, math.Sqrt(squareSum / elementCount)
}
