package main

import (
	"cmp"

	"github.com/descent/descent/nn"
)

type exportCommand struct {
	Model string `arg:"" help:"A checkpoint that fit saved."`
	Out   string `placeholder:"FILE" help:"The file to write. The default is a generated name."`
	Force bool   `help:"Replace --out if it exists."`
}

func (*exportCommand) Help() string {
	return `Example:

    train export run.safetensors --out digits.safetensors`
}

func (e *exportCommand) Run(c *console) error {
	out := cmp.Or(e.Out, generateUniqueName("model", ".safetensors"))
	// With --force, out may be the source: the model is kept, and only its training state is dropped.
	lock, err := lockOutput(out, e.Force)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	model, err := nn.LoadFile(e.Model)
	if err != nil {
		return err
	}
	if err := model.Save(out); err != nil {
		return err
	}
	c.printResult("Saved %s\n", out)
	return nil
}
