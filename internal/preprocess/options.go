package preprocess

// The tasks.
const (
	Classification = "classification"
	Regression     = "regression"
)

// Options override what is inferred in fitting. datasets.Options documents the fields.
type Options struct {
	Target, Task                 string
	Ignore, Categorical, Numeric []string
	NAValues                     []string
	CaseSensitive, RobustScaling bool
	IgnoreIndex                  *int
}
