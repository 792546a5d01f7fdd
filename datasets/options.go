package datasets

import (
	"fmt"

	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/preprocess"
)

// Format specifies how to read a table. Zero fields are detected from the file.
// Error messages name the fields by their command-line flags, such as --decimal.
type Format struct {
	// Separator is an ASCII character, such as ',' or '\t'.
	Separator byte
	// Header specifies whether the first row names the columns. Without a header they are "1", "2" and so on.
	Header *bool
	// Decimal is "point" or "comma".
	Decimal string
	// Dates is "dmy" or "mdy", for dates such as 01/02/2024.
	Dates string
	// NAValues, if not nil, replaces the default missing-value markers, or those that
	// the model was trained with. They are case-sensitive. An empty cell is always
	// missing, as are NA, null, None and the like among numbers or dates.
	NAValues []string
	// Positional confirms that a table without a header has the columns of the training
	// table, even if a column of row numbers could have shifted them.
	Positional bool
	// Warn, if not nil, receives warnings about data to evaluate or predict, such as a
	// column none of whose categories was seen in training.
	Warn func(message string)
}

func (f Format) toTableOptions() (table.Options, error) {
	switch {
	case f.Decimal != "" && f.Decimal != "point" && f.Decimal != "comma":
		return table.Options{}, fmt.Errorf("--decimal must be point or comma, got %q", f.Decimal)
	case f.Dates != "" && f.Dates != "dmy" && f.Dates != "mdy":
		return table.Options{}, fmt.Errorf("--dates must be dmy or mdy, got %q", f.Dates)
	case f.Separator == '"' || f.Separator >= 0x80:
		return table.Options{}, fmt.Errorf("--separator must be an ASCII character other than a quote, got %q", f.Separator)
	}
	return table.Options{
		Separator: f.Separator, Header: f.Header, Convention: table.Convention{Decimal: f.Decimal, Dates: f.Dates}, NAValues: f.NAValues,
	}, nil
}

// The values of [Options.InputType].
const (
	// Features are the columns of a table or the pixels of an image, depending on their shape.
	Features = "features"
	// Tokens are integers of shape (examples, length). They are never scaled.
	Tokens = "tokens"
	// Sequences have the shape (examples, length, features), or (examples, length)
	// for one feature. Each feature is standardized.
	Sequences = "sequences"
)

// Options override what is inferred in reading and preprocessing data.
type Options struct {
	Format
	// Target is the name or the 1-based number of a table's column to predict. The
	// default is the column named label, target or class. For a .npy file of inputs,
	// it may be the path of the .npy file of targets.
	Target string
	// Task is "classification" or "regression". By default, strings and integers
	// with few unique values are classes.
	Task string
	// Ignore, Categorical and Numeric name columns to ignore, or to encode as that type.
	Ignore, Categorical, Numeric []string
	// IgnoreIndex, if set, is a label that marks unlabeled examples, such as −100 or 255. It stays
	// in the targets as it is, for a loss that ignores it, and is no class unless it is a class's index.
	IgnoreIndex *int
	// CaseSensitive keeps categories and classes that differ only in case distinct. By
	// default that applies to symbols such as Co and CO, but not to words such as Yes and yes.
	CaseSensitive bool
	// RobustScaling makes a table's numbers and dates insensitive to outliers and skew,
	// by a nonlinear scale, and drops training rows whose regression target is an isolated
	// outlier. Otherwise features are standardized and every row is kept.
	RobustScaling bool
	// ImageSize, if not zero, is the width and the height to resize image files to.
	ImageSize int
	// InputType is how the inputs of NumPy files are read: [Features], the default, [Tokens] or [Sequences].
	InputType string
	// Padding, if set, marks the positions of a sequence whose features all equal it.
	// They keep that value, and do not count toward any scale.
	Padding *float64
}

func (o Options) toPreprocessOptions() preprocess.Options {
	return preprocess.Options{
		Target: o.Target, Task: o.Task, Ignore: o.Ignore, Categorical: o.Categorical, Numeric: o.Numeric,
		NAValues: o.NAValues, CaseSensitive: o.CaseSensitive, RobustScaling: o.RobustScaling, IgnoreIndex: o.IgnoreIndex,
	}
}
