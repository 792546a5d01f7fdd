package checkpoint

import (
	"slices"
	"testing"
)

func TestHistoryLengthIsBounded(t *testing.T) {
	const bestEpoch, lastEpoch, stride = 777, 4099, 16
	var history History
	for number := int64(1); number <= lastEpoch; number++ {
		if err := history.AppendRecord(EpochRecord{Number: number, BestEpoch: min(number, bestEpoch)}); err != nil {
			t.Fatal(err)
		}
	}
	expected := []int64{1, bestEpoch, lastEpoch}
	for number := int64(stride); number < lastEpoch; number += stride {
		expected = append(expected, number)
	}
	slices.Sort(expected)
	records, err := history.DecodeRecords()
	if err != nil {
		t.Fatal(err)
	}
	var numbers []int64
	for _, record := range records {
		numbers = append(numbers, record.Number)
	}
	if !slices.Equal(numbers, expected) {
		t.Errorf("got epochs %v, expected %v", numbers, expected)
	}
}
