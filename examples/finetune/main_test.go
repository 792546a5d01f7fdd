package main

import "testing"

func TestTransfersToNewDigits(t *testing.T) {
	// Guessing gives an accuracy of 0.2.
	if accuracy, err := transferDigits(t.Context(), 600); err != nil || accuracy < 0.8 {
		t.Errorf("the accuracy is %v, with error %v", accuracy, err)
	}
}
