//go:build !amd64

package main

// runFMALoop is not implemented on this architecture, and returns 0.
func runFMALoop() int { return 0 }
