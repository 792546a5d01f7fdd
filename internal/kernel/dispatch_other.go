//go:build !(amd64 || arm64) || purego

package kernel

func listAssemblyTables[T Float]() []*DispatchTable[T] { return nil }
