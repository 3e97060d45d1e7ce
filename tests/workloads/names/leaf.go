// The hot function is a leaf with no frame, so frame pointers skip its caller.
package main

import "runtime"

type grid struct{ cells []int }

//go:noinline
func (g *grid) total() (sum int) {
	for _, cell := range g.cells {
		sum += cell
	}
	return
}

//go:noinline
func repeat(g *grid) (sum int) {
	for round := 0; round < 300; round++ {
		sum += g.total()
	}
	return
}

func main() {
	println(repeat(&grid{make([]int, 1<<20)}))

	// The collector works on another stack than the goroutine that calls it.
	pointers := make([]*int, 1<<19)
	for at := range pointers {
		pointers[at] = new(int)
	}
	for round := 0; round < 20; round++ {
		runtime.GC()
	}
	runtime.KeepAlive(pointers)
}
