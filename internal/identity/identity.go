// Package identity describes the settings that a resumed checkpoint or study must
// share with the stored one, and compares them.
//
// Checkpoints and studies store these descriptions, so their text cannot change.
package identity

import (
	"fmt"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/spec"
)

// A Field is a named setting, with its value as text.
//
// Trial files store a hash of the default fmt format of a []Field, so Field must
// not gain a String method or more struct fields.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Mismatch is a field whose stored and current values differ.
type Mismatch struct{ Name, Stored, Current string }

// FindMismatch returns the first field of current whose value differs from that of
// the stored field with the same name, or nil. It skips fields that stored lacks,
// because an earlier release may not have recorded them.
func FindMismatch(stored, current []Field) *Mismatch {
	for _, field := range current {
		i := slices.IndexFunc(stored, func(f Field) bool { return f.Name == field.Name })
		if i >= 0 && stored[i].Value != field.Value {
			return &Mismatch{Name: field.Name, Stored: stored[i].Value, Current: field.Value}
		}
	}
	return nil
}

// A DatasetFormat is the wording that a file type uses for a data set.
type DatasetFormat string

// The wording in each file type.
const (
	CheckpointFormat DatasetFormat = "%d examples with fingerprint %s"
	StudyFormat      DatasetFormat = "%d examples, fingerprint %s"
)

// DescribeDataset returns the size and fingerprint of data, or "none" if data is nil.
func DescribeDataset(data *datasets.Set, format DatasetFormat) string {
	if data == nil {
		return "none"
	}
	return fmt.Sprintf(string(format), data.Len(), data.Fingerprint())
}

// ConvertToVersion1 returns a copy of fields as format version 1 describes them:
// in the field named modelField, each shared layer becomes "custom".
func ConvertToVersion1(fields []Field, modelField string) []Field {
	converted := slices.Clone(fields)
	for i, field := range converted {
		if field.Name == modelField {
			converted[i].Value = spec.ReplaceItems(field.Value, "shared", "custom")
		}
	}
	return converted
}

// GetValue returns the value of the field with the given name, or "" if there is none.
func GetValue(fields []Field, name string) string {
	for _, field := range fields {
		if field.Name == name {
			return field.Value
		}
	}
	return ""
}
