package main

import (
	"strings"
	"testing"
)

func TestGeneratesTrainingText(t *testing.T) {
	// The character after "t", "e" or a space depends on earlier context.
	text := strings.Repeat("to be or not to bee. ", 30)
	generated, err := trainAndGenerate([]rune(text), config{contextLength: 12, embeddingWidth: 16, headCount: 2, blockCount: 1}, 12, 40)
	if err != nil || generated != text[:52] {
		t.Errorf("got %q, with error %v", generated, err)
	}
}
