package optim_test

import (
	"math"
	"strings"
	"testing"

	"github.com/descent/descent/optim"
)

// oversizedStateMethod requests more state than any machine has.
type oversizedStateMethod struct{ *optim.SGD }

func (oversizedStateMethod) Step(s *optim.Step) error {
	s.Buffer("all", math.MaxInt/4)
	return nil
}

func TestStateTooLargeIsAnError(t *testing.T) {
	o, err := optim.New(oversizedStateMethod{optim.NewSGD(1)}, optim.VectorOf([]float64{1}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := o.Step(nil); err == nil || !strings.Contains(err.Error(), "GB of memory") || o.Steps() != 0 {
		t.Errorf("got error %v after %d steps", err, o.Steps())
	}
}
