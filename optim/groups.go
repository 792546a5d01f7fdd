package optim

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Groups is a method that assigns each tensor to the first group whose pattern
// matches its name. Each tensor has separate state.
//
// If a group's method is from another package, every step first copies the point
// and the state, so that an error from that method can be rolled back.
type Groups []Group

// A Group assigns a method to the tensors whose names match a pattern.
// The method must not set [Description.EvaluatesOtherPoints].
type Group struct {
	// Pattern has the syntax of [path.Match], such as "*.bias", "0.*" or "*".
	Pattern string
	Method  Method
}

// Describe implements [Method].
func (groups Groups) Describe() Description {
	var d Description
	var names []string
	for _, g := range groups {
		if g.Method != nil {
			inner := g.Method.Describe()
			names, d.UsesLoss = append(names, fmt.Sprintf("%s: %v", g.Pattern, inner)), d.UsesLoss || inner.UsesLoss
		}
	}
	d.Name = "groups{" + strings.Join(names, "; ") + "}"
	return d
}

func (groups Groups) validate() error {
	if len(groups) == 0 {
		return errors.New("expected at least 1 parameter group, got 0")
	}
	for _, g := range groups {
		if _, err := path.Match(g.Pattern, ""); err != nil {
			return fmt.Errorf("group %q: %w", g.Pattern, err)
		}
		if err := Validate(g.Method); err != nil {
			return err
		}
		if d := g.Method.Describe(); d.EvaluatesOtherPoints {
			return fmt.Errorf("%s evaluates the loss at points other than the weights, so it cannot be used in a parameter group", d.Name)
		}
	}
	return nil
}

// Step implements [Method].
func (groups Groups) Step(s *Step) error {
	if err := s.evaluateSparse(); err != nil {
		return err
	}
	tensorSteps, err := s.prepareTensorSteps(groups)
	if err != nil {
		return err
	}
	// Weight decay from an enclosing Controlled uses each group's own rate.
	decay := s.weightDecay
	s.weightDecay = 0
	for _, p := range tensorSteps {
		p.Rate, p.weightDecay = p.Rate**p.rate, decay
		if s.undo.isLogging && !logsWrites(p.method) {
			p.logTensorWrite()
		}
		if err := p.method.Step(p); err != nil {
			return err
		}
		p.applyWeightDecay()
	}
	return nil
}

// assignMethods sets the method and rate of each tensor step of s.
func (groups Groups) assignMethods(s *Step) error {
	tensorSteps, err := s.SplitByTensor()
	if err != nil {
		return err
	}
	for _, p := range tensorSteps {
		if p.method != nil {
			continue
		}
		i := slices.IndexFunc(groups, func(g Group) bool {
			matches, _ := path.Match(g.Pattern, p.Tensor.Name)
			return matches
		})
		if i < 0 {
			return fmt.Errorf("no group matches the tensor %q", p.Tensor.Name)
		}
		p.method, p.rate = groups[i].Method, groups[i].Method.Describe().findRate()
	}
	return nil
}
