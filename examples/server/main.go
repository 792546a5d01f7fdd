// Command server classifies digits over HTTP, with a model that is embedded in the binary.
//
//	go run ./examples/server
//	curl localhost:8080/classify -d '[[0, 0, 0.5, … 784 pixels from 0 to 1]]'
//
// These commands created the model:
//
//	train --model 'conv(8,5) maxpool(2) relu conv(16,5) maxpool(2) relu flatten dense(10)' --out run
//	train export run --out digits.safetensors
package main

import (
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"slices"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/nn"
)

//go:embed digits.safetensors
var files embed.FS

func main() {
	address := flag.String("address", "localhost:8080", "the host and port to listen on")
	flag.Parse()
	handler, err := newHandler()
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: *address, Handler: handler, ReadTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func newHandler() (http.Handler, error) {
	model, err := nn.LoadFS(files, "digits.safetensors")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	// Requests share the model, and need no lock.
	mux.HandleFunc("POST /classify", func(w http.ResponseWriter, r *http.Request) {
		labels, err := classify(model, json.NewDecoder(r.Body))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(labels); err != nil {
			log.Print(err)
		}
	})
	return http.MaxBytesHandler(mux, 32<<20), nil
}

func classify(model *nn.Model, request *json.Decoder) ([]string, error) {
	var images [][]float32
	if err := request.Decode(&images); err != nil {
		return nil, err
	}
	pixelCount, labels := model.InputShape().TotalSize(), make([]string, len(images))
	for i, image := range images {
		if len(image) != pixelCount {
			return nil, fmt.Errorf("image %d has %d pixels, expected %d", i, len(image), pixelCount)
		}
	}
	if len(images) == 0 {
		return labels, nil
	}
	logits, err := model.Predict(tensor.New(tensor.WithShape(len(images), pixelCount), tensor.WithBacking(slices.Concat(images...))))
	if err != nil {
		return nil, err
	}
	classes := model.Classes()
	for i := range labels {
		scores := logits.Float32s()[i*len(classes):][:len(classes)]
		labels[i] = classes[max(0, slices.Index(scores, slices.Max(scores)))]
	}
	return labels, nil
}
