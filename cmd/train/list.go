package main

import (
	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

type listCommand struct{}

func (listCommand) Run(c *console) error {
	c.printResult("Optimizers, with their defaults (--optimizer):\n")
	for _, method := range optim.Methods() {
		d := method.Describe()
		c.printResult("  %v\n      %s\n", d, d.Summary)
	}
	c.printResult("\nModels (--model):\n")
	for _, p := range nn.Presets() {
		c.printResult("  %-9s %s dense(outputs)\n", p.Name, p.Layers)
	}
	for _, list := range []struct {
		title string
		specs []string
	}{{"Layers (--model 'LAYER LAYER ...')", nn.LayerSpecs()}, {"Losses (--loss)", nn.LossSpecs()}, {"Augmentations (--augment)", nn.AugmentationSpecs()},
		{"Schedules (--schedule)", optim.ScheduleSpecs()}} {
		c.printResult("\n%s:\n", list.title)
		for _, spec := range list.specs {
			c.printResult("  %s\n", spec)
		}
	}
	c.printResult("\nProblems (train minimize):\n")
	for _, l := range landscape.ListBuiltins() {
		c.printResult("  %-14s %s\n", l.Name, l.Formula)
	}
	return c.err
}
