// Spends its time in two leaves with no frame, and in the prologue and epilogue of a short function with one.
package main

import "os"

//go:noinline
func sum(cells []int) (all int) {
	for _, cell := range cells {
		all += cell
	}
	return
}

//go:noinline
func next(value int) int { return value + 1 }

//go:noinline
func framed(value int) int { return next(value) + 1 }

//go:noinline
func work(cells []int) (all int) {
	for round := 0; round < 3000; round++ {
		all += sum(cells)
		for range cells[:20000] {
			all = framed(all)
		}
	}
	return
}

func main() {
	os.Exit(work(make([]int, 100000)) & 1)
}
