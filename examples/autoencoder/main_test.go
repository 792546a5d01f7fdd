package main

import "testing"

func TestReconstructs(t *testing.T) {
	// Predicting the mean image gives a loss of about 0.26.
	if loss, err := trainAutoencoder(1000, 8); err != nil || loss > 0.22 {
		t.Errorf("the loss is %v, with error %v", loss, err)
	}
}
