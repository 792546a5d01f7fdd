package nn_test

import (
	"fmt"
	"log"

	"github.com/descent/descent/nn"
)

func ExampleLSTM() {
	const length, featureCount = 10_000, 3
	model, err := nn.New([]int{length, featureCount}, nn.GRU{Hidden: 8, ReturnSequences: true}, nn.LSTM{Hidden: 4, Bidirectional: true}, nn.Dense(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model)
	fmt.Println(model.Params()[0].Name)
	// Output:
	// gru(8,return_sequences) lstm(4,bidirectional) dense(1)
	// 0.weight_ih_l0
}
