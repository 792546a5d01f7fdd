package datasets_test

import (
	"fmt"
	"log"

	"github.com/descent/descent/datasets"
)

func ExampleOpen() {
	train, test, err := datasets.Open("testdata/fruit.csv", "fruit")
	if err != nil {
		log.Fatal(err)
	}
	// The features are the mass and a one-hot color. The id column is ignored.
	fmt.Println(train.Len(), test.Len(), train.Shape(), train.Classes())
	// Output: 8 2 (4) [apple lemon]
}
