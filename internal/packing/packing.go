// Package packing maps the named tensors of one example to consecutive segments of one
// vector. Code that batches, splits or shuffles examples then needs no knowledge of names.
package packing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/descent/descent/internal/shapes"
)

// A Field is one named tensor of an example.
type Field struct {
	Name  string `json:"name"`
	Shape []int  `json:"shape"`
}

// A Schema lists fields in the order of their segments, which is the order of their names.
// It is nil for an example that is one unnamed tensor.
type Schema []Field

// NewSchema returns the schema of the values in tensors. getShape returns the shape of one example.
func NewSchema[T any](tensors map[string]T, getShape func(T) []int) (s Schema) {
	for name, t := range tensors {
		s = append(s, Field{name, append([]int{}, getShape(t)...)})
	}
	slices.SortFunc(s, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// Size returns the number of elements in a packed example.
func (s Schema) Size() (size int) {
	for _, field := range s {
		size += shapes.Size(field.Shape)
	}
	return size
}

// GetSegment returns the range of a packed example that holds the field at index.
func (s Schema) GetSegment(index int) (start, end int) { return s[:index].Size(), s[:index+1].Size() }

// FindField returns the index of the field with the given name, or -1.
func (s Schema) FindField(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return f.Name == name })
}

// Equal reports whether two schemas have the same names and shapes.
func (s Schema) Equal(other Schema) bool {
	return slices.EqualFunc(s, other, func(a, b Field) bool { return a.Name == b.Name && slices.Equal(a.Shape, b.Shape) })
}

// String lists the fields. Fingerprints include it, so its format cannot change.
func (s Schema) String() string {
	if len(s) == 0 {
		return "one unnamed tensor"
	}
	fields := make([]string, len(s))
	for i, field := range s {
		fields[i] = fmt.Sprintf("%q of shape %s", field.Name, shapes.Format(field.Shape))
	}
	return strings.Join(fields, ", ")
}

// CopyToField copies the values of the field at index, for all examples, into packed examples.
func CopyToField[T any](s Schema, index int, packed, values []T) {
	size := s.Size()
	start, end := s.GetSegment(index)
	for offset := 0; offset < len(packed); offset += size {
		values = values[copy(packed[offset+start:offset+end], values):]
	}
}

// ExtractField is the inverse of [CopyToField].
func ExtractField[T any](s Schema, index int, packed []T) []T {
	size := s.Size()
	start, end := s.GetSegment(index)
	values := make([]T, 0, len(packed)/size*(end-start))
	for example := range slices.Chunk(packed, size) {
		values = append(values, example[start:end]...)
	}
	return values
}
