package nn

import (
	"fmt"

	"github.com/descent/descent/graph"
)

// ReLU returns the activation [graph.Node.ReLU].
func ReLU() Layer { return newStatelessLayer("relu", graph.Node.ReLU) }

// LeakyReLU returns the activation [graph.Node.LeakyReLU].
func LeakyReLU(slope float64) Layer {
	return newStatelessLayer(fmt.Sprintf("leakyrelu(%v)", slope), func(x graph.Node) graph.Node { return x.LeakyReLU(slope) })
}

// ELU returns the activation [graph.Node.ELU].
func ELU() Layer { return newStatelessLayer("elu", graph.Node.ELU) }

// GELU returns the activation [graph.Node.GELU].
func GELU() Layer { return newStatelessLayer("gelu", graph.Node.GELU) }

// SiLU returns the activation [graph.Node.SiLU].
func SiLU() Layer { return newStatelessLayer("silu", graph.Node.SiLU) }

// Tanh returns the activation [graph.Node.Tanh].
func Tanh() Layer { return newStatelessLayer("tanh", graph.Node.Tanh) }

// Sigmoid returns the activation [graph.Node.Sigmoid].
func Sigmoid() Layer { return newStatelessLayer("sigmoid", graph.Node.Sigmoid) }

// Softplus returns the activation [graph.Node.Softplus].
func Softplus() Layer { return newStatelessLayer("softplus", graph.Node.Softplus) }
