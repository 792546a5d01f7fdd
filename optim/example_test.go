package optim_test

import (
	"fmt"
	"log"

	"github.com/descent/descent/optim"
	"github.com/descent/descent/optim/optimtest"
)

func ExampleOptimizer() {
	// (x − 3)² + (y + 1)²
	quadratic := optim.Func(func(w, grad []float64) float64 {
		x, y := w[0]-3, w[1]+1
		grad[0], grad[1] = 2*x, 2*y
		return x*x + y*y
	})
	w := []float64{0, 0}
	optimizer, err := optim.New(optim.NewAdam(0.1), optim.VectorOf(w))
	if err != nil {
		log.Fatal(err)
	}
	for range 300 {
		if _, err := optimizer.Step(quadratic); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.3f\n", w)
	// Output: [3.000 -1.000]
}

// Signum updates each weight by the sign of the gradient's moving average.
type Signum struct{ Rate, Beta float64 }

func (m *Signum) Describe() optim.Description {
	return optim.Description{
		Name:     "signum",
		Settings: []optim.Setting{optim.Rate(&m.Rate), optim.Number("beta", &m.Beta, optim.Decay())},
	}
}

func (m *Signum) Step(s *optim.Step) error { return s.Descend(m, "average") }

func (m *Signum) Update(c *optim.Chunk) {
	average, direction := c.State[0], c.Scratch[0]
	average.Mix(m.Beta, 1-m.Beta, c.Grad)
	direction.Sign(average)
	c.W.AddScaled(-c.Rate, direction)
}

// A custom method supports multithreading, both precisions, spec parsing and checkpoints.
func ExampleMethod() {
	newSignum := func() optim.Method { return &Signum{Rate: 0.01, Beta: 0.9} }
	fmt.Println(optimtest.Check(newSignum))

	_, err := optim.Parse("signum(beta=2)", newSignum())
	fmt.Println(err)
	// Output:
	// <nil>
	// signum: beta must be at least 0 and below 1, not 2
}
