package table

import (
	"fmt"
	"strconv"
	"strings"
)

// IndexByName maps the [NameKey] of each column to the column, or to nil if several share it.
func (t *Table) IndexByName() map[string]*Column {
	index := map[string]*Column{}
	for _, c := range t.Columns {
		key := NameKey(c.Name)
		if _, isDuplicate := index[key]; isDuplicate {
			c = nil
		}
		index[key] = c
	}
	return index
}

// FindColumn returns the column with a name or, failing that, with a 1-based number.
func (t *Table) FindColumn(name string) (*Column, error) {
	c, found := t.IndexByName()[NameKey(name)]
	if number, err := strconv.Atoi(name); !found && err == nil && number >= 1 && number <= len(t.Columns) {
		return t.Columns[number-1], nil
	}
	switch {
	case !found:
		return nil, fmt.Errorf("there is no column %q; %s", name, t.DescribeColumns())
	case c == nil:
		return nil, fmt.Errorf("two columns are named %q", name)
	}
	return c, nil
}

// DescribeColumns lists the column names, for an error message.
func (t *Table) DescribeColumns() string {
	if !t.HasHeader {
		return fmt.Sprintf("no header was detected, so the columns are 1 to %d; set --header if the table has one", len(t.Columns))
	}
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return fmt.Sprintf("the columns are %.300q", strings.Join(names, ", "))
}

// HasRangeHeader reports whether the column names are 0, 1, 2 and so on, as in a pandas RangeIndex.
func (t *Table) HasRangeHeader() bool {
	count := 0
	for _, c := range t.Columns {
		if c.Name == strconv.Itoa(count) {
			count++
		} else if c.Name != "" {
			return false
		}
	}
	return count > 0
}
