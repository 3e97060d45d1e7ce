// A library that brings a Go runtime into a C program: small stacks that move, preemption by signals, and a collector.
package main

import "C"
import "sync"

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) size() int {
	if t == nil {
		return 0
	}
	return 1 + t.left.size() + t.right.size()
}

//export CountNodes
func CountNodes(trees C.long) C.long {
	sizes := make([]int, trees)
	var group sync.WaitGroup
	for i := range sizes {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			sizes[i] = grow(8 + i%6).size()
		}(i)
	}
	group.Wait()
	sum := 0
	for _, size := range sizes {
		sum += size
	}
	return C.long(sum)
}

func main() {}
