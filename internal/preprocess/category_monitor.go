package preprocess

import (
	"fmt"

	"github.com/descent/descent/internal/format/table"
)

// A categoryMonitor detects categorical columns in which no value of a whole file was seen in training.
type categoryMonitor struct {
	columns       []Column
	hasKnownValue []bool
	sampleValues  []string
}

func (p *Preprocessor) newCategoryMonitor() categoryMonitor {
	return categoryMonitor{p.Columns, make([]bool, len(p.Columns)), make([]string, len(p.Columns))}
}

func (m categoryMonitor) observeBatch(sources []*table.Column) {
	for i, c := range m.columns {
		if c.Kind != Categorical || m.hasKnownValue[i] {
			continue
		}
		if labels, _, _ := c.readCategoryLabels(sources[i]); len(labels) > 0 { // Encoding reports any error.
			m.hasKnownValue[i], m.sampleValues[i] = c.matchesAny(labels), labels[0].Text
		}
	}
}

func (m categoryMonitor) reportUnseen(warn func(string)) {
	for i, c := range m.columns {
		if warn != nil && !m.hasKnownValue[i] && m.sampleValues[i] != "" {
			warn(fmt.Sprintf("no value in column %q, such as %.40q, was seen in training, so it has no effect; the training categories are %s",
				c.Name, m.sampleValues[i], FormatList(c.Categories)))
		}
	}
}
