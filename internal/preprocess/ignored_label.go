package preprocess

import (
	"slices"
	"strconv"
)

// isIgnoredLabel reports whether text is a spelling of c.IgnoreIndex.
func (c *Column) isIgnoredLabel(text string) bool {
	if c.IgnoreIndex == nil {
		return false
	}
	value, err := strconv.ParseFloat(text, 64)
	return err == nil && value == float64(*c.IgnoreIndex)
}

// removeIgnoredClass removes the category that spells c.IgnoreIndex, unless that is the
// category's own index, or would then be the index of another one.
func (c *Column) removeIgnoredClass() {
	index := slices.IndexFunc(c.Categories, c.isIgnoredLabel)
	if index >= 0 && index != *c.IgnoreIndex && (*c.IgnoreIndex < 0 || *c.IgnoreIndex >= len(c.Categories)-1) {
		c.Categories = slices.Delete(c.Categories, index, index+1)
	}
}
