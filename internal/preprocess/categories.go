package preprocess

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/numeric"
)

// This file fits a column's categories, and matches cells to them.

// maxCategories is the number of most frequent categories that get a feature.
const maxCategories = 100

// getNAValues returns the markers that replace the default ones, or nil.
func (c *Column) getNAValues(source labelSeries) []string {
	if markers := source.NAValues(); markers != nil {
		return markers
	}
	return c.NAValues
}

// isMissingLabel reports whether a label of source marks a missing value.
func (c *Column) isMissingLabel(source labelSeries, label table.Label) bool {
	markers := c.getNAValues(source)
	for _, marker := range markers {
		if normalized, _ := table.Normalize(marker, table.Convention{}); normalized == label.Normalized {
			return true
		}
	}
	switch {
	case !label.IsNAMarker:
		return false
	case markers == nil && !c.Verbatim:
		return table.IsVersion1NAValue(label.Text)
	case markers == nil && table.IsDefaultNAValue(label.Text):
		return true
	case c.Categories == nil: // They are being fitted.
		return source.IsNumeric()
	}
	return !slices.ContainsFunc(c.Categories, func(category string) bool {
		_, isValue := table.Normalize(category, table.Convention{})
		return !isValue
	})
}

// readCategoryLabels is like [table.Column.Labels], but treats missing-value markers as empty cells.
func (c *Column) readCategoryLabels(source labelSeries) (labels []table.Label, codes []int32, err error) {
	allLabels, codes, err := source.Labels()
	newCodes := make([]int32, len(allLabels))
	for i, label := range allLabels {
		newCodes[i] = -1
		if !c.isMissingLabel(source, label) {
			newCodes[i], labels = int32(len(labels)), append(labels, label)
		}
	}
	for row, code := range codes {
		if code >= 0 {
			codes[row] = newCodes[code]
		}
	}
	return labels, codes, err
}

// mergeLabels returns the first spelling of each category, and the index among those of each label.
// Spellings that differ only in case are one category, unless the case of any of them is significant.
func (c *Column) mergeLabels(labels []table.Label) (categories []table.Label, indices []int) {
	keys, keepsCase := make([]string, len(labels)), map[string]bool{}
	for i, label := range labels {
		keys[i] = table.CategoryKey(label.Text)
		if c.CaseSensitive || hasSignificantCase(keys[i]) {
			keepsCase[strings.ToLower(keys[i])] = true
		}
	}
	byKey := map[string]int{}
	for i, key := range keys {
		if folded := strings.ToLower(key); !keepsCase[folded] {
			key = folded
		}
		if _, found := byKey[key]; !found {
			byKey[key], categories = len(categories), append(categories, labels[i])
		}
		indices = append(indices, byKey[key])
	}
	return categories, indices
}

// symbolPattern matches text with at most two letters, or with a capital after a lowercase letter.
var symbolPattern = regexp.MustCompile(`^\PL*(\pL\PL*){0,2}$|\p{Ll}\p{Lu}`)

// hasSignificantCase reports whether text is a symbol such as Co, mW or mPa, rather than a word.
func hasSignificantCase(text string) bool {
	return symbolPattern.MatchString(text) && !strings.EqualFold(text, "no") && !strings.EqualFold(text, "ok")
}

// sortLabels returns the labels' texts with numbers first, by value, and then dates and strings.
func sortLabels(labels []table.Label) []string {
	type sortKey struct {
		number    float64
		key, text string
	}
	keys := make([]sortKey, len(labels))
	for i, label := range labels {
		keys[i] = sortKey{math.Inf(1), table.ValueKey(label.Normalized), label.Text}
		if x, err := strconv.ParseFloat(keys[i].key, 64); err == nil && numeric.IsFinite(x) {
			keys[i].number = x
		}
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.key, b.key), cmp.Compare(a.text, b.text))
	})
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = key.text
	}
	return texts
}

// fitCategories keeps the most frequent categories of the given rows, and reports whether the column varies.
func (c *Column) fitCategories(source labelSeries, rows []int) (isVarying bool, err error) {
	c.Verbatim = true
	labels, codes, err := c.readCategoryLabels(source)
	if err != nil {
		return false, err
	}
	categories, indices := c.mergeLabels(labels)
	counts := map[string]int{}
	for _, row := range rows {
		if code := codes[row]; code < 0 {
			c.HasMissingValues = true
		} else {
			counts[categories[indices[code]].Text]++
		}
	}
	sorted := slices.DeleteFunc(sortLabels(categories), func(text string) bool { return counts[text] == 0 })
	byFrequency := slices.SortedStableFunc(slices.Values(sorted), func(a, b string) int { return counts[b] - counts[a] })
	kept := byFrequency[:min(len(sorted), maxCategories)]
	c.Categories = slices.DeleteFunc(sorted, func(text string) bool { return !slices.Contains(kept, text) })
	return c.countFeatures() > 1, nil
}

// describeMergedSpellings lists each spelling in the training data that is merged with an earlier one.
func (c *Column) describeMergedSpellings(source labelSeries) (pairs []string) {
	if c.Kind != Categorical {
		return nil
	}
	labels, _, _ := c.readCategoryLabels(source) // Fitting the categories reports any error.
	categories, indices := c.mergeLabels(labels)
	for i, label := range labels {
		if first := categories[indices[i]].Text; first != label.Text {
			pairs = append(pairs, fmt.Sprintf("%.40q and %.40q in %s", first, label.Text, c.Name))
		}
	}
	return pairs
}

// matchLabels returns the index of each label among the categories, or −1.
func (c *Column) matchLabels(labels []table.Label) []int {
	indices := c.matchSpellings(labels)
	if !slices.Contains(indices, -1) {
		return indices
	}
	// Spreadsheets and pandas respell numbers and dates, as 07 to 7.
	byValue := c.indexByValue()
	for i, label := range labels {
		if index, found := byValue[table.ValueKey(label.Normalized)]; found && indices[i] < 0 {
			indices[i] = index
		}
	}
	return indices
}

// matchSpellings is the first step of matchLabels, which compares text. It ignores case
// only if no category matches exactly and just one matches in another case.
func (c *Column) matchSpellings(labels []table.Label) []int {
	indices := slices.Repeat([]int{-1}, len(labels))
	if !c.Verbatim {
		return indices
	}
	byKey, byFoldedKey := map[string]int{}, map[string][]int{}
	for i, category := range c.Categories {
		key := table.CategoryKey(category)
		folded := strings.ToLower(key)
		byKey[key], byFoldedKey[folded] = i, append(byFoldedKey[folded], i)
	}
	for i, label := range labels {
		key := table.CategoryKey(label.Text)
		if index, found := byKey[key]; found {
			indices[i] = index
		} else if candidates := byFoldedKey[strings.ToLower(key)]; len(candidates) == 1 && !c.CaseSensitive {
			indices[i] = candidates[0]
		}
	}
	return indices
}

// indexByValue maps each category's [table.ValueKey] to its index, or to −1 if several share it.
func (c *Column) indexByValue() map[string]int {
	byValue := map[string]int{}
	for i, category := range c.Categories {
		if !c.Verbatim {
			byValue[table.ValueKey(category)] = i
			continue
		}
		normalized, isValue := table.Normalize(category, table.Convention{Decimal: c.Decimal, Dates: c.Dates})
		if _, isShared := byValue[normalized]; isShared {
			byValue[normalized] = -1
		} else if isValue && !strings.Contains(normalized, "e+") { // From 1e15, a float64 may have lost digits.
			byValue[normalized] = i
		}
	}
	return byValue
}

// matchesAny reports whether any of the labels is among the categories.
func (c *Column) matchesAny(labels []table.Label) bool {
	return slices.ContainsFunc(c.matchLabels(labels), func(index int) bool { return index >= 0 })
}

// checkLabelType rejects numbers in a column whose categories are all strings, and the reverse.
func (c *Column) checkLabelType(labels []table.Label) error {
	if len(labels) == 0 || len(c.Categories) == 0 {
		return nil
	}
	areNumerals := isNumeral(labels[0].Normalized)
	var texts []string
	for _, label := range labels {
		if isNumeral(label.Normalized) != areNumerals {
			return nil
		}
		texts = append(texts, label.Text)
	}
	for _, category := range c.Categories {
		if isNumeral(table.ParseLabel(category).Normalized) == areNumerals {
			return nil
		}
	}
	return fmt.Errorf("column %q contains %.80s, but its training categories are %.80s; use the same encoding",
		c.Name, FormatList(texts), FormatList(c.Categories))
}

// dependsOnConvention reports whether the features of the current batch could change
// with the decimal mark or the date order of source.
func (c *Column) dependsOnConvention(source *table.Column) bool {
	if c.Kind != Categorical {
		return true
	}
	labels, _, _ := c.readCategoryLabels(source) // Encoding reports any error.
	for i, index := range c.matchSpellings(labels) {
		if index < 0 && table.IsAmbiguous(labels[i].Text) {
			return true
		}
	}
	return false
}

// keepCategorySpellings marks the categorical ones of columns, which correspond to p.Columns.
func (p *Preprocessor) keepCategorySpellings(columns []*table.Column) {
	for i, c := range p.Columns {
		if c.Kind == Categorical {
			columns[i].KeepSpellings()
		}
	}
}
