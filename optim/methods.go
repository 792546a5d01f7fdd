package optim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/descent/descent/internal/spec"
)

// Methods returns every method of this package, with its default settings.
func Methods() []Method {
	return []Method{
		NewGD(0.1),
		NewSGD(0.1),
		NewMomentum(0.01),
		NewNAG(0.01),
		NewAdagrad(0.01),
		NewRMSprop(0.001),
		NewAdadelta(1),
		NewAdam(0.001),
		NewEve(0.001),
		NewEve2018(0.001),
		NewNewton(),
		NewLBFGS(),
		NewAdamW(0.001),
		NewLazyAdam(0.001),
		NewAMSGrad(0.001),
		NewAdamax(0.002),
		NewNAdam(0.002),
		NewRAdam(0.001),
		NewAdaBelief(0.001),
		NewRprop(0.01),
		NewLion(0.0001),
		NewAdafactor(0.01),
		NewLAMB(0.01),
		NewProdigy(),
		NewScheduleFree(0.0025),
		NewMuon(0.01),
		NewSOAP(0.003),
	}
}

// ClassicNames returns the names of the ten methods that comparisons use by default.
func ClassicNames() []string {
	return []string{"gd", "sgd", "momentum", "nag", "adagrad", "rmsprop", "adadelta", "adam", "eve", "newton"}
}

// Parse returns the method that a spec describes: a name from [Methods], or
// from custom, with any settings that differ from its defaults.
//
//	adam
//	eve(lr=0.002, beta1=0.8)
//	sgd(0.05, momentum=0.9, nesterov)
//
// The settings clip, weight_decay and average make any method [Controlled].
// A method from custom is modified in place.
func Parse(text string, custom ...Method) (Method, error) {
	item, err := spec.ParseOne(text)
	if err != nil {
		return nil, fmt.Errorf("optimizer: %w", err)
	}
	var names []string
	for _, method := range slices.Concat(custom, Methods()) {
		d := method.Describe()
		if d.Name != item.Name {
			names = append(names, d.Name)
			continue
		}
		controlled, ok := method.(*Controlled)
		if !ok {
			controlled = &Controlled{Method: method}
		}
		if err := controlled.Describe().configure(item.Args()); err != nil {
			return nil, fmt.Errorf("%s: %w", d.Name, err)
		}
		if controlled.Clip != 0 || controlled.WeightDecay != 0 || controlled.Average != 0 {
			method = controlled
		}
		if err := Validate(method); err != nil {
			return nil, err
		}
		return method, nil
	}
	return nil, fmt.Errorf("unknown optimizer %q; choose from %s", item.Name, strings.Join(names, ", "))
}
