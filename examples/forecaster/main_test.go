package main

import "testing"

func TestForecastBeatsLastObservedValue(t *testing.T) {
	modelRMSE, naiveRMSE, err := trainForecaster(1000, 8)
	if err != nil || !(modelRMSE < naiveRMSE/3) {
		t.Errorf("got an RMSE of %v and error %v, expected under a third of %v", modelRMSE, err, naiveRMSE)
	}
}
