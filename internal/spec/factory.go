package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/numeric"
)

// A Factory builds a T from an item's arguments.
type Factory[T any] struct {
	// Usage is the signature, such as "conv(channels,kernel,pad=0)". Parameters with
	// defaults are optional, and those that default to false are flags. If the parameter
	// list ends in "...", no arguments are bound and Build parses [Arguments.Body].
	Usage string
	Build func(a *Arguments) T
}

// NewNullaryFactory returns a factory that takes no arguments.
func NewNullaryFactory[T any](name string, build func() T) Factory[T] {
	return Factory[T]{name, func(*Arguments) T { return build() }}
}

// ListUsages returns the Usage of each factory.
func ListUsages[T any](factories []Factory[T]) (usages []string) {
	for _, factory := range factories {
		usages = append(usages, factory.Usage)
	}
	return usages
}

// ErrUnknown is the error for a name that matches no factory.
var ErrUnknown = errors.New("unknown")

// Build calls the factory that has item's name. kind, such as "layer", appears in errors.
func Build[T any](factories []Factory[T], kind string, item Item) (result T, err error) {
	var names []string
	for _, factory := range factories {
		name, parameters, _ := strings.Cut(strings.TrimSuffix(factory.Usage, ")"), "(")
		if name != item.Name {
			names = append(names, name)
			continue
		}
		a := &Arguments{Body: item.Body, values: map[string]string{}}
		if !strings.HasSuffix(parameters, "...") {
			a.err = a.bind(parameters, item.Args())
		}
		built := factory.Build(a)
		if a.err == nil {
			return built, nil
		}
		return result, fmt.Errorf("%.60v: %w; write %s", item, a.err, factory.Usage)
	}
	return result, fmt.Errorf("%w %s %q; choose from %s", ErrUnknown, kind, item.Name, strings.Join(names, ", "))
}

// Arguments holds an item's values by parameter name, and the first error in reading them.
type Arguments struct {
	Body   string
	values map[string]string
	err    error
}

// Errorf records an error, unless there is an earlier one.
func (a *Arguments) Errorf(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

// bind sets a.values to the defaults in signature, overridden by args.
func (a *Arguments) bind(signature string, args []Arg) error {
	var parameters []Parameter
	for _, p := range (Item{Body: signature}).Args() {
		parameters = append(parameters, Parameter{Names: []string{cmp.Or(p.Key, p.Value)}, IsFlag: p.Key != "" && p.Value == "false"})
		if p.Key != "" {
			a.values[p.Key] = p.Value
		}
	}
	bindings, err := Bind(parameters, len(parameters), args)
	for _, binding := range bindings {
		a.values[parameters[binding.Index].Names[0]] = binding.Value
	}
	return err
}

// Float returns a finite number. Its default may be the name of another parameter.
func (a *Arguments) Float(name string) float64 {
	text, ok := a.values[name]
	if other, isReference := a.values[text]; isReference {
		text = other
	}
	x, err := strconv.ParseFloat(text, 64)
	if !ok {
		a.Errorf("%s is missing", name)
	} else if err != nil || !numeric.IsFinite(x) {
		a.Errorf("%s must be a number", name)
	}
	return x
}

// Int returns an integer that is at least minimum.
func (a *Arguments) Int(name string, minimum int) int {
	x := a.Float(name)
	if x != math.Trunc(x) || x < float64(minimum) || x > math.MaxInt32 {
		a.Errorf("%s must be an integer from %d, and below 2³¹", name, minimum)
	}
	return int(x)
}

// IsNone reports whether an optional parameter has the value "none".
func (a *Arguments) IsNone(name string) bool { return strings.EqualFold(a.values[name], "none") }

// Floats returns finite numbers that are separated by spaces.
func (a *Arguments) Floats(name string) []float64 {
	numbers := []float64{}
	for text := range strings.FieldsSeq(a.values[name]) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || !numeric.IsFinite(x) {
			a.Errorf("%s must be numbers that are separated by spaces", name)
		}
		numbers = append(numbers, x)
	}
	return numbers
}

// Bool returns true or false.
func (a *Arguments) Bool(name string) bool {
	flag, err := strconv.ParseBool(a.values[name])
	if err != nil {
		a.Errorf("%s must be true or false", name)
	}
	return flag
}
