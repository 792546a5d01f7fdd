package main

import (
	"testing"

	"github.com/descent/descent/optim/optimtest"
)

func TestQHM(t *testing.T) {
	if err := optimtest.Check(newQHM); err != nil {
		t.Error(err)
	}
	if accuracy, err := trainModel(1); err != nil || accuracy < 0.75 {
		t.Errorf("the accuracy is %v, with error %v", accuracy, err)
	}
}
