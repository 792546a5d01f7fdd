package preprocess

import "slices"

// AcceptsShape reports whether p applies to inputs of the given shape: that of the
// training inputs, or that of a sequence of another length.
func (p *Preprocessor) AcceptsShape(shape []int) bool {
	return slices.Equal(shape, p.Shape) || !p.IsTabular() && IsResizedSequence(shape, p.Shape)
}

// IsResizedSequence reports whether two shapes are (length) or (length, features), and differ at most in the length.
func IsResizedSequence(shape, original []int) bool {
	rank := len(shape)
	return rank == len(original) && (rank == 1 || rank == 2) && shape[0] > 0 && slices.Equal(shape[1:], original[1:])
}

// AdaptToShape returns the preprocessing of a model whose inputs have the given shape: p itself, or a copy
// for another sequence length. It returns nil if p is nil or does not apply to that shape.
func (p *Preprocessor) AdaptToShape(shape []int) *Preprocessor {
	switch {
	case p == nil || slices.Equal(shape, p.Shape):
		return p
	case p.Columns != nil || !IsResizedSequence(shape, p.Shape):
		return nil
	}
	resized := *p
	resized.Shape = shape
	return &resized
}
