package kernel

import "math"

// A PoolFunc processes one row of windowCount pooling windows of a channels-last
// image. For window i and channel c:
//
//   - the window is the image elements i·stride + c + offsets[w], where offsets[0] is 0;
//   - the pooled value is element i·channels + c of the pooled image;
//   - argmax[i·channels + c] is the index w of the window's maximum.
//
// One of dst and src is the image, and the other is the pooled image.
type PoolFunc[T Float] func(dst, src, argmax []T, offsets []int, windowCount, channels, stride int)

// forEachWindow calls visit for each channel of each window, with the index of its
// first element in the image and its index in the pooled image.
func forEachWindow(windowCount, channels, stride int, visit func(start, pooledIndex int)) {
	for i := range windowCount {
		for c := range channels {
			visit(i*stride+c, i*channels+c)
		}
	}
}

func maxPool[T Float](dst, src, argmax []T, offsets []int, windowCount, channels, stride int) {
	forEachWindow(windowCount, channels, stride, func(start, pooledIndex int) {
		maximum, maxIndex := src[start], 0
		for i, offset := range offsets {
			if x := src[start+offset]; x > maximum || math.IsNaN(float64(x)) {
				maximum, maxIndex = x, i
			}
		}
		dst[pooledIndex] = maximum
		if len(argmax) > 0 {
			argmax[pooledIndex] = T(maxIndex)
		}
	})
}

func maxPoolGather[T Float](dst, src, argmax []T, offsets []int, windowCount, channels, stride int) {
	forEachWindow(windowCount, channels, stride, func(start, pooledIndex int) {
		dst[pooledIndex] = src[start+offsets[int(argmax[pooledIndex])]]
	})
}

func maxPoolScatter[T Float](dst, src, argmax []T, offsets []int, windowCount, channels, stride int) {
	forEachWindow(windowCount, channels, stride, func(start, pooledIndex int) {
		for _, offset := range offsets {
			dst[start+offset] = 0
		}
		dst[start+offsets[int(argmax[pooledIndex])]] = src[pooledIndex]
	})
}

func maxPoolScatterAdd[T Float](dst, src, argmax []T, offsets []int, windowCount, channels, stride int) {
	forEachWindow(windowCount, channels, stride, func(start, pooledIndex int) {
		dst[start+offsets[int(argmax[pooledIndex])]] += src[pooledIndex]
	})
}
