package cpu

import (
	"slices"
	"unsafe"

	"github.com/descent/descent/internal/kernel"
)

// assignOffsets gives each intermediate buffer an offset in one arena, reusing the
// space of buffers after their last use, and returns the arena's size.
func assignOffsets[T kernel.Float](steps []*step[T]) (offsets map[*buffer[T]]int, arenaSize int) {
	const freed = -1
	lastUse := make(map[*buffer[T]]int, len(steps))
	for i, s := range steps {
		for _, input := range s.inputs {
			lastUse[input.buffer] = i
			if input.buffer.stage < s.output.buffer.stage {
				lastUse[input.buffer] = len(steps) // A later stage reruns without recomputing it.
			}
		}
	}

	var arena allocator
	offsets = make(map[*buffer[T]]int, len(steps))
	for i, s := range steps {
		isLastUse := func(b *buffer[T]) bool { return !b.external && lastUse[b] == i }
		if b := s.output.buffer; !b.external {
			if j := slices.IndexFunc(s.inPlaceCandidates, isLastUse); j >= 0 {
				reused := s.inPlaceCandidates[j]
				offsets[b], lastUse[reused] = offsets[reused], freed
			} else {
				offsets[b] = arena.allocate(roundUpToCacheLine[T](b.size))
			}
		}
		for _, input := range s.inputs {
			if b := input.buffer; isLastUse(b) {
				arena.free(offsets[b], roundUpToCacheLine[T](b.size))
				lastUse[b] = freed
			}
		}
	}
	return offsets, arena.size
}

// An allocator is a best-fit allocator of offsets in an arena that grows as needed.
type allocator struct {
	size     int
	freeList []freeBlock // ordered by offset, and coalesced
}

type freeBlock struct{ offset, size int }

func (b freeBlock) end() int { return b.offset + b.size }

// allocate uses the smallest free block that fits, or else grows the arena.
func (a *allocator) allocate(size int) (offset int) {
	best := -1
	for i, block := range a.freeList {
		if block.size >= size && (best < 0 || block.size < a.freeList[best].size) {
			best = i
		}
	}
	if best < 0 {
		offset = a.size
		if last := len(a.freeList) - 1; last >= 0 && a.freeList[last].end() == a.size {
			offset, a.freeList = a.freeList[last].offset, a.freeList[:last]
		}
		a.size = offset + size
		return offset
	}
	block := a.freeList[best]
	if block.size == size {
		a.freeList = slices.Delete(a.freeList, best, best+1)
	} else {
		a.freeList[best] = freeBlock{block.offset + size, block.size - size}
	}
	return block.offset
}

func (a *allocator) free(offset, size int) {
	i, _ := slices.BinarySearchFunc(a.freeList, offset, func(b freeBlock, offset int) int { return b.offset - offset })
	a.freeList = slices.Insert(a.freeList, i, freeBlock{offset, size})
	for _, j := range []int{i, i - 1} {
		if j >= 0 && j+1 < len(a.freeList) && a.freeList[j].end() == a.freeList[j+1].offset {
			a.freeList[j].size += a.freeList[j+1].size
			a.freeList = slices.Delete(a.freeList, j+1, j+2)
		}
	}
}

// allocateAligned allocates n elements that start on a cache line.
func allocateAligned[T kernel.Float](n int) []T {
	memory := make([]T, n+cacheLineLen[T]())
	skip := int(-uintptr(unsafe.Pointer(&memory[0]))%cacheLineBytes) / kernel.SizeOf[T]()
	return memory[skip:][:n]
}
