package main

import "testing"

func TestLearnsLatentDistribution(t *testing.T) {
	metrics, err := trainVAE(1000, 12)
	if err != nil {
		t.Fatal(err)
	}
	// Predicting the mean image gives a loss of about 0.26. The divergence is near 0 if the
	// decoder ignores the latent vector, and grows without bound if it is not in the loss.
	divergence := metrics.AuxiliaryLosses["kl"] * pixelCount
	if !(metrics.Loss < 0.23 && divergence > 3 && divergence < 25) {
		t.Errorf("the loss is %v, and the KL divergence %v nats", metrics.Loss, divergence)
	}
}
