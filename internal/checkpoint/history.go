package checkpoint

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// maxHistoryLength bounds the size of a checkpoint's header and the time to write it.
const maxHistoryLength = 500

// A History is the concatenated little-endian encodings of some [EpochRecord] values.
// Formatting every number as JSON in every checkpoint would take longer than an
// epoch of a small model.
type History []byte

// An EpochRecord holds the results of one epoch. It omits timings, so that equal
// runs save identical checkpoints. Its layout is part of the file format.
type EpochRecord struct {
	Number, StepCount, BestEpoch int64
	TrainLoss                    float64
	Test, Validation             MetricsRecord
}

// A MetricsRecord holds the metrics of one set. Its layout is part of the file format.
type MetricsRecord struct {
	IsPresent                     bool
	Loss, Accuracy, RMSE, MAE, R2 float64
}

var epochRecordSize = binary.Size(EpochRecord{})

// AppendRecord appends record in place, and downsamples by a power of two to about
// maxHistoryLength epochs. It keeps the first, the best and the last epoch.
func (h *History) AppendRecord(record EpochRecord) (err error) {
	stride := int64(1)
	for record.Number/stride > maxHistoryLength {
		stride *= 2
	}
	retained := (*h)[:0]
	for offset := 0; offset+epochRecordSize <= len(*h); offset += epochRecordSize {
		encoded := (*h)[offset : offset+epochRecordSize]
		number := int64(binary.LittleEndian.Uint64(encoded))
		if offset == 0 || number%stride == 0 || number == record.BestEpoch {
			retained = append(retained, encoded...)
		}
	}
	*h, err = binary.Append(retained, binary.LittleEndian, record)
	return err
}

// DecodeRecords returns the stored records in order.
func (h History) DecodeRecords() ([]EpochRecord, error) {
	var records []EpochRecord
	for encoded := range slices.Chunk(h, epochRecordSize) {
		var record EpochRecord
		if _, err := binary.Decode(encoded, binary.LittleEndian, &record); err != nil {
			return nil, fmt.Errorf("the history is corrupt: %w", err)
		}
		records = append(records, record)
	}
	return records, nil
}
