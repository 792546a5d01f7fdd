package benchmarks

import (
	"reflect"

	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// A custom component is one that its spec does not reconstruct, so the study's
// identity fields do not determine its behavior.

func isCustomMethod(method optim.Method) bool {
	parsed, err := optim.Parse(method.Describe().String())
	return err != nil || !reflect.DeepEqual(parsed, method)
}

func isCustomLoss(loss nn.Loss) bool {
	if loss == nil {
		return false
	}
	parsed, err := nn.ParseLoss(describeLoss(loss))
	return err != nil || !reflect.DeepEqual(parsed, loss)
}

func isCustomSchedule(schedule optim.Schedule) bool {
	if schedule == nil {
		return false
	}
	_, err := optim.ParseSchedule(optim.Schedules{schedule}.String())
	return err != nil
}

// isCustomModel reports whether storedSpec, from the identity, is insufficient to reconstruct model.
func isCustomModel(model *nn.Model, storedSpec string) bool {
	_, err := nn.ParseLayers(storedSpec, 1)
	return err != nil || model.IsStandardized()
}
