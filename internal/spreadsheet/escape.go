// Package spreadsheet escapes CSV cells that a spreadsheet would evaluate as formulas.
package spreadsheet

import (
	"strconv"
	"strings"

	"github.com/descent/descent/internal/numeric"
)

// EscapeCell prefixes cell with an apostrophe if it starts like a formula. A finite
// number, such as -1, is returned unchanged.
func EscapeCell(cell string) string {
	if x, err := strconv.ParseFloat(cell, 64); err == nil && numeric.IsFinite(x) {
		return cell
	}
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n") == 0 {
		return "'" + cell
	}
	return cell
}
