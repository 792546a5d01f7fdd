//go:build (amd64 || arm64) && !purego

package kernel

// newAssemblyTable returns a portable table in which the installer that matches T
// has replaced the kernels that one instruction set implements.
func newAssemblyTable[T Float](installFloat32 func(*DispatchTable[float32]), installFloat64 func(*DispatchTable[float64])) *DispatchTable[T] {
	table := newPortableTable[T]()
	switch t := any(table).(type) {
	case *DispatchTable[float32]:
		installFloat32(t)
	case *DispatchTable[float64]:
		installFloat64(t)
	}
	return table
}
