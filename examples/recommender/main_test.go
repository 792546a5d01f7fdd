package main

import "testing"

func TestPredictsUnseenRatings(t *testing.T) {
	// Predicting the mean rating gives an RMSE of about 1.4.
	if rmse, err := trainRecommender(25); err != nil || !(rmse < 1.5*noiseStdDev) {
		t.Errorf("the RMSE is %v, with error %v", rmse, err)
	}
}
