package nn

import (
	"fmt"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/shapes"
)

// Defaults are the settings for a data set of a given size and type, and for a mini-batch
// method such as Adam.
type Defaults struct {
	// Model is for [ParseLayers], and Outputs is the width that its last layer needs.
	Model   string
	Outputs int
	Batch   int
	Epochs  int
}

// ChooseDefaults returns the settings that the train program uses when none are given.
func ChooseDefaults(data *datasets.Set) Defaults {
	const minEpochs, maxEpochs, minSteps = 10, 300, 1500
	d := Defaults{Model: "mlp", Outputs: max(2, len(data.Classes())), Batch: 64}
	if data.Classes() == nil {
		d.Outputs = shapes.Size(data.TargetShape())
	}
	switch rowCount := data.Len(); {
	case rowCount < 2000:
		d.Batch = 32
	case rowCount > 500_000:
		d.Batch = 256
	}
	if len(data.Shape()) == 1 && data.Len() >= 2000 {
		d.Model = fmt.Sprintf("dense(128) relu dense(64) relu dense(%d)", d.Outputs)
	} else if len(data.Shape()) == 1 {
		d.Model = fmt.Sprintf("dense(64) silu dense(%d)", d.Outputs)
	}
	d.Epochs = min(max(minSteps/((data.Len()+d.Batch-1)/d.Batch), minEpochs), maxEpochs)
	return d
}
