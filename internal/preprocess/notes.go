package preprocess

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/descent/descent/internal/format/table"
)

// DescribeTarget returns notes on the target that [FitTarget] inferred from d.
func (p *Preprocessor) DescribeTarget(d *RawData) []string {
	c := &p.Target
	if c.Kind == Numeric {
		return []string{fmt.Sprintf("Predicting the value of %s.", c.Name)}
	}
	notes := []string{fmt.Sprintf("Predicting %s, one of %d classes: %s.", c.Name, len(c.Categories), FormatList(c.Categories))}
	return AppendListNote(notes, "Merged spellings", c.describeMergedSpellings(d.targets))
}

func (p *Preprocessor) describeColumns(sources []*table.Column, ignored []string) (notes []string) {
	names := map[Kind][]string{}
	var merged []string
	for i, c := range p.Columns {
		names[c.Kind], merged = append(names[c.Kind], c.Name), append(merged, c.describeMergedSpellings(sources[i])...)
	}
	notes = AppendListNote(notes, "Numeric columns", names[Numeric])
	notes = AppendListNote(notes, "Categorical columns", names[Categorical])
	notes = AppendListNote(notes, "Date columns", names[Date])
	notes = AppendListNote(notes, "Ignored columns", ignored)
	return AppendListNote(notes, "Merged spellings", merged)
}

// AppendListNote appends a note that lists items, unless there are none.
func AppendListNote(notes []string, heading string, items []string) []string {
	if len(items) == 0 {
		return notes
	}
	return append(notes, fmt.Sprintf("%s: %s.", heading, FormatList(items)))
}

// FormatList returns the first few items on one line, with control characters escaped.
func FormatList(items []string) string {
	const maxItems = 15
	text := strings.Join(items[:min(len(items), maxItems)], ", ")
	if strings.ContainsFunc(text, unicode.IsControl) {
		text = strconv.Quote(text)
	}
	if len(items) > maxItems {
		text += fmt.Sprintf(" and %d more", len(items)-maxItems)
	}
	return text
}
