package nn

import (
	"fmt"

	"github.com/descent/descent/internal/checkpoint"
)

// LoadHistory returns the epochs that the checkpoint at path has completed,
// without TrainTime, Confusion and the maps of [Metrics]. Of a run longer than 500 epochs it returns
// evenly spaced ones, and the first, best and last. Epochs trained by a release
// that stored no history are missing.
func LoadHistory(path string) ([]Epoch, error) {
	saved, err := checkpoint.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	records, err := saved.State.History.DecodeRecords()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var epochs []Epoch
	for _, record := range records {
		epochs = append(epochs, Epoch{
			Number: int(record.Number), Steps: int(record.StepCount), TrainLoss: record.TrainLoss, Best: int(record.BestEpoch),
			Test: convertMetricsRecord(record.Test), Validation: convertMetricsRecord(record.Validation),
		})
	}
	return epochs, nil
}

func newEpochRecord(epoch Epoch) checkpoint.EpochRecord {
	return checkpoint.EpochRecord{
		Number: int64(epoch.Number), StepCount: int64(epoch.Steps), BestEpoch: int64(epoch.Best), TrainLoss: epoch.TrainLoss,
		Test: newMetricsRecord(epoch.Test), Validation: newMetricsRecord(epoch.Validation),
	}
}

func newMetricsRecord(m *Metrics) checkpoint.MetricsRecord {
	if m == nil {
		return checkpoint.MetricsRecord{}
	}
	return checkpoint.MetricsRecord{IsPresent: true, Loss: m.Loss, Accuracy: m.Accuracy, RMSE: m.RMSE, MAE: m.MAE, R2: m.R2}
}

func convertMetricsRecord(record checkpoint.MetricsRecord) *Metrics {
	if !record.IsPresent {
		return nil
	}
	return &Metrics{Loss: record.Loss, Accuracy: record.Accuracy, RMSE: record.RMSE, MAE: record.MAE, R2: record.R2}
}
