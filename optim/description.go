package optim

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/descent/descent/internal/spec"
)

// A Description is the metadata of a method, used to parse, validate and list it.
type Description struct {
	Name     string // in lower case
	Summary  string // one line
	Settings []Setting
	// FullBatch marks a method that is defined on the whole data set.
	FullBatch bool
	// BatchSize, if not zero, is the preferred batch size of a method that needs large batches.
	BatchSize int
	// RateRange is the interval over which to tune "lr". The zero value means from
	// 0.1 to 100 times the current rate.
	RateRange [2]float64
	// UsesLoss marks a method that reads the loss as well as the gradient.
	UsesLoss bool
	// EvaluatesOtherPoints marks a method that evaluates the problem at points other than the weights.
	EvaluatesOtherPoints bool
	// UsesLineSearch marks a method that compares the losses of several points. It needs
	// the unclipped gradient, and the optimizer caches its most recent evaluation.
	UsesLineSearch bool
}

// findRate returns a pointer to the "lr" setting, or to 1 if the method has none.
func (d Description) findRate() *float64 {
	s, _ := d.findSetting(rateName)
	if rate, ok := s.field.(*float64); ok {
		return rate
	}
	return new(1.0)
}

// Set changes a setting of the described method, as a spec would.
func (d Description) Set(name, value string) error {
	return d.configure([]spec.Arg{{Key: name, Value: value}})
}

// TuningRange returns the interval over which to tune "lr". ok is false if the method has no rate.
func (d Description) TuningRange() (low, high float64, ok bool) {
	if _, ok := d.findSetting(rateName); !ok {
		return 0, 0, false
	}
	if d.RateRange != [2]float64{} {
		return d.RateRange[0], d.RateRange[1], d.RateRange[0] > 0
	}
	return *d.findRate() / 10, *d.findRate() * 100, *d.findRate() > 0
}

func (d Description) findSetting(name string) (Setting, bool) {
	for _, s := range d.Settings {
		if slices.Contains(s.names, name) {
			return s, true
		}
	}
	return Setting{}, false
}

// Validate returns an error that names the first setting out of its range.
func Validate(method Method) error {
	if v := reflect.ValueOf(method); method == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("no optimization method was given")
	}
	if composite, ok := method.(interface{ validate() error }); ok {
		if err := composite.validate(); err != nil {
			return err
		}
	}
	d := method.Describe()
	for _, s := range d.Settings {
		if err := s.checkValue(); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	return nil
}

// String returns the spec of the method with every setting, which [Parse] accepts.
func (d Description) String() string {
	settings := make([]string, len(d.Settings))
	for i, s := range d.Settings {
		settings[i] = s.Name() + "=" + s.Value()
	}
	return spec.Item{Name: d.Name, Body: strings.Join(settings, ",")}.String()
}

// configure sets the settings that args name. Only the first argument may be positional.
func (d Description) configure(args []spec.Arg) error {
	parameters := make([]spec.Parameter, len(d.Settings))
	for i, s := range d.Settings {
		parameters[i] = spec.Parameter{Names: s.names, IsFlag: s.isFlag()}
	}
	bindings, err := spec.Bind(parameters, 1, args)
	if err != nil {
		return err
	}
	for _, binding := range bindings {
		if err := d.Settings[binding.Index].parseValue(binding.Value); err != nil {
			return err
		}
	}
	return nil
}
