package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets/sample"
)

func TestClassify(t *testing.T) {
	handler, err := newHandler()
	_, test, sampleErr := sample.MNIST()
	if err != nil || sampleErr != nil {
		t.Fatal(err, sampleErr)
	}
	images, _, _ := test.Head(4).Tensors(tensor.Float32)
	digits, _ := json.Marshal(slices.Collect(slices.Chunk(images.Float32s(), 784)))
	for body, expected := range map[string]string{string(digits): `["7","2","1","0"]`, "[]": "[]", "[[1]]": "image 0 has 1 pixels, expected 784"} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/classify", bytes.NewBufferString(body)))
		if actual := strings.TrimSpace(response.Body.String()); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}
