package main

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// startPeers starts one Python process, which blocks between requests and
// exits when this program does.
func startPeers(python string) ([]framework, error) {
	process := exec.Command(python, "-m", "peers")
	process.Stderr = os.Stderr
	stdin, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	requests, responses := json.NewEncoder(stdin), json.NewDecoder(stdout)

	var peers []framework
	for _, name := range []string{"PyTorch", "JAX", "Specialist"} {
		peers = append(peers, framework{name, func(w workload, period time.Duration) (float64, error) {
			if w.runsAsProcess() && name != "Specialist" {
				module := map[string]string{"PyTorch": "peers.with_torch", "JAX": "peers.with_jax"}[name]
				return measureProcess(w, python, "-m", module, w.Data, w.Layers, filepath.Join(w.tempDirectory, "model"))
			}
			if w.Task == layerTask {
				if name != "PyTorch" {
					return math.NaN(), nil
				}
				described, err := w.describeModel()
				if err != nil {
					return 0, err
				}
				w = described
			}
			request := struct {
				workload
				Peer    string  `json:"peer"`
				Seconds float64 `json:"seconds"`
			}{w, name, period.Seconds()}
			if err := requests.Encode(request); err != nil {
				return 0, err
			}
			microseconds := math.NaN() // A null response leaves it unchanged.
			err := responses.Decode(&microseconds)
			time.Sleep(300 * time.Millisecond) // Wait until the peer's threads stop spinning.
			return microseconds, err
		}})
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	var ready string
	return peers, responses.Decode(&ready)
}
