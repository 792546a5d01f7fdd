package main

import (
	"math"
	"math/big"
)

// evalPolynomial returns Σ coefficient(i)·xⁱ for 0 ≤ i ≤ degree, by Horner's method.
func (f formulas[V, M]) evalPolynomial(x V, degree int, coefficient func(i int) float64) V {
	sum := f.constant(coefficient(degree))
	for i := degree - 1; i >= 0; i-- {
		sum = f.fma(sum, x, f.constant(coefficient(i)))
	}
	return sum
}

// splitLn2 returns ln 2 as high + low. high has few enough significant bits that its
// product with any exponent is exact.
func (f formulas[V, M]) splitLn2() (high, low float64) {
	const high32, high64 = 355.0 / 512, 2977044472.0 / (1 << 32)
	return byPrecision(f, high32, high64), byPrecision(f, math.Ln2-high32, math.Ln2-high64)
}

// roundingConstant returns a number so large that adding it to x rounds x to an integer,
// which is left in the low mantissa bits of the sum.
func (f formulas[V, M]) roundingConstant() float64 { return math.Ldexp(1.5, f.mantissaBits()) }

// roundProduct returns the integer nearest to x·factor.
func (f formulas[V, M]) roundProduct(x V, factor float64) V {
	return f.sub(f.fma(x, f.constant(factor), f.constant(f.roundingConstant())), f.constant(f.roundingConstant()))
}

// pow2 returns 2ⁿ for an integer n in the range of normal exponents.
func (f formulas[V, M]) pow2(n V) V {
	return f.shiftLeft(f.add(n, f.constant(f.roundingConstant()+float64(f.exponentBias()))), f.mantissaBits())
}

// reduceExpArgument returns n and p such that eˣ = 2ⁿ(1+p). With |r| ≤ ½ln 2, the Taylor
// series of eʳ is truncated where its terms fall below the rounding error.
func (f formulas[V, M]) reduceExpArgument(x V) (n, p V) {
	high, low := f.splitLn2()
	n = f.roundProduct(x, math.Log2E)
	r := f.fma(n, f.constant(-low), f.fma(n, f.constant(-high), x))
	tail := f.evalPolynomial(r, byPrecision(f, 5, 11), func(i int) float64 { return 1 / math.Gamma(float64(i+3)) })
	return n, f.fma(f.mul(r, r), tail, r)
}

func (f formulas[V, M]) exp(x V) V {
	x = f.clampMax(f.clampMin(x, f.constant(byPrecision(f, -105.0, -746))), f.constant(byPrecision(f, 89.0, 710)))
	n, p := f.reduceExpArgument(x)
	// 2ⁿ is applied as two factors, so that the result can be denormal or infinite.
	half := f.roundProduct(n, 0.5)
	scale := f.pow2(half)
	return f.mul(f.fma(p, scale, scale), f.pow2(f.sub(n, half)))
}

// expSaturation is an x beyond which 1 + e⁻ˣ rounds to 1, in both precisions.
const expSaturation = 40

// boundedExpm1 returns eˣ − 1 for |x| ≤ expSaturation.
func (f formulas[V, M]) boundedExpm1(x V) V {
	n, p := f.reduceExpArgument(x)
	scale := f.pow2(n)
	return f.fma(scale, p, f.sub(scale, f.constant(1)))
}

func (f formulas[V, M]) expm1(x V) V {
	small := f.boundedExpm1(f.clampMax(f.clampMin(x, f.constant(-expSaturation)), f.constant(expSaturation)))
	return f.blend(f.compare(f.constant(expSaturation), less, x), f.exp(x), small)
}

func (f formulas[V, M]) tanh(x V) V {
	magnitude := f.abs(x)
	e := f.boundedExpm1(f.clampMax(f.add(magnitude, magnitude), f.constant(expSaturation)))
	return f.or(f.div(e, f.add(e, f.constant(2))), f.and(x, f.constantBits(f.signBit())))
}

func (f formulas[V, M]) sigmoid(x V) V {
	e := f.exp(f.or(x, f.constantBits(f.signBit())))
	return f.div(f.blend(f.compare(x, less, f.zero()), e, f.constant(1)), f.add(e, f.constant(1)))
}

// log decomposes x as 2ⁿ(1+r) with √½ ≤ 1+r < √2. It evaluates the series of ln(1+r) =
// 2·atanh(s), s = r/(2+r), in the form r − s(r − R), so that the leading term r is
// exact.
func (f formulas[V, M]) log(x V) V {
	bits := f.mantissaBits()
	twoPowMantissaBits := math.Ldexp(1, bits)
	denormal := f.compare(x, less, f.constant(f.smallestNormal()))
	normal := f.blend(denormal, f.mul(x, f.constant(twoPowMantissaBits)), x)
	offset := twoPowMantissaBits + float64(f.exponentBias())
	bias := f.blend(denormal, f.constant(offset+float64(bits)), f.constant(offset))

	sqrtHalf := f.toBits(math.Sqrt2 / 2)
	shifted := f.addInt(normal, f.constantBits(f.toBits(1)-sqrtHalf))
	n := f.sub(f.or(f.shiftRight(shifted, bits), f.constant(twoPowMantissaBits)), bias)
	r := f.sub(f.addInt(f.and(shifted, f.constantBits(1<<bits-1)), f.constantBits(sqrtHalf)), f.constant(1))

	s := f.div(r, f.add(r, f.constant(2)))
	z := f.mul(s, s)
	series := f.evalPolynomial(z, byPrecision(f, 3, 9), func(i int) float64 { return 2 / float64(2*i+3) })
	high, low := f.splitLn2()
	small := f.fma(s, f.sub(f.mul(z, series), r), f.mul(n, f.constant(low)))
	y := f.fma(n, f.constant(high), f.add(r, small))

	y = f.blend(f.compare(x, less, f.constant(math.Inf(1))), y, x)
	y = f.blend(f.compare(x, equal, f.zero()), f.constant(math.Inf(-1)), y)
	return f.blend(f.compare(x, less, f.zero()), f.constant(math.NaN()), y)
}

// log1p corrects ln(1+x) for the rounding of 1+x.
func (f formulas[V, M]) log1p(x V) V {
	u := f.add(x, f.constant(1))
	y := f.log(u)
	correction := f.div(f.sub(x, f.sub(u, f.constant(1))), u)
	return f.blend(f.compare(correction, unordered, correction), y, f.add(y, correction))
}

// erf uses the Taylor series for |x| < 1. Otherwise it computes 1 −
// exp(−x²)·Q(1/(|x|+2)), where Q is smooth enough for polynomial interpolation.
func (f formulas[V, M]) erf(x V) V {
	limit := byPrecision(f, 4.0, 6) // where erf rounds to 1
	magnitude := f.clampMax(f.abs(x), f.constant(limit))
	gaussian := f.exp(f.neg(f.mul(magnitude, magnitude))) // computed first, while register pressure is lowest
	small := f.fma(magnitude, f.evalPolynomial(f.mul(magnitude, magnitude), byPrecision(f, 9, 17), func(i int) float64 {
		if i == 0 {
			return 2/math.SqrtPi - 1
		}
		return 2 / math.SqrtPi * math.Pow(-1, float64(i)) / math.Gamma(float64(i+1)) / float64(2*i+1)
	}), magnitude)

	center, radius := (1.0/3+1/(limit+2))/2, (1.0/3-1/(limit+2))/2
	q := interpolateChebyshev(byPrecision(f, 6, 15), func(u float64) float64 {
		x := 1/(center+radius*u) - 2
		return math.Erfc(x) * math.Exp(x*x) * (1 + math.FMA(x, x, -x*x))
	})
	u := f.sub(f.div(f.constant(1/radius), f.add(magnitude, f.constant(2))), f.constant(center/radius))
	scaled := f.evalPolynomial(u, len(q)-1, func(i int) float64 { return -q[i] })
	large := f.fma(gaussian, scaled, f.constant(1))
	return f.or(f.blend(f.compare(magnitude, less, f.constant(1)), small, large), f.and(x, f.constantBits(f.signBit())))
}

// interpolateChebyshev returns the coefficients of the polynomial of the given degree
// that equals f at the Chebyshev nodes of [−1, 1]. It uses Newton's divided differences.
func interpolateChebyshev(degree int, f func(float64) float64) []float64 {
	toRational := func(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }
	nodes, differences := make([]*big.Rat, degree+1), make([]*big.Rat, degree+1)
	for i := range nodes {
		// Rounding the nodes keeps the output the same on every machine.
		u := math.Round(math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))*1024) / 1024
		nodes[i], differences[i] = toRational(u), toRational(f(u))
	}
	for order := 1; order <= degree; order++ {
		for i := degree; i >= order; i-- {
			differences[i].Sub(differences[i], differences[i-1])
			differences[i].Quo(differences[i], new(big.Rat).Sub(nodes[i], nodes[i-order]))
		}
	}
	for i := degree - 1; i >= 0; i-- {
		for j := i; j < degree; j++ {
			differences[j].Sub(differences[j], new(big.Rat).Mul(nodes[i], differences[j+1]))
		}
	}
	coefficients := make([]float64, degree+1)
	for i, c := range differences {
		coefficients[i], _ = c.Float64()
	}
	return coefficients
}
