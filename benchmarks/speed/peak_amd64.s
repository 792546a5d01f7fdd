#include "textflag.h"

// Twelve independent accumulators hide the FMA latency.
#define FMA4(x, a, b, c, d) \
	VFMADD231PS x, x, a; \
	VFMADD231PS x, x, b; \
	VFMADD231PS x, x, c; \
	VFMADD231PS x, x, d

// func runFMALoop256(iterations int)
TEXT ·runFMALoop256(SB), NOSPLIT, $0-8
	MOVQ iterations+0(FP), CX
	VZEROALL

loop:
	FMA4(Y12, Y0, Y1, Y2, Y3)
	FMA4(Y12, Y4, Y5, Y6, Y7)
	FMA4(Y12, Y8, Y9, Y10, Y11)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

// func runFMALoop512(iterations int)
TEXT ·runFMALoop512(SB), NOSPLIT, $0-8
	MOVQ iterations+0(FP), CX
	VZEROALL

loop:
	FMA4(Z12, Z0, Z1, Z2, Z3)
	FMA4(Z12, Z4, Z5, Z6, Z7)
	FMA4(Z12, Z8, Z9, Z10, Z11)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
