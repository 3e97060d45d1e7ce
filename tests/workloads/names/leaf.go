// The hot function is a leaf with no frame, so frame pointers skip its caller.
package main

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
}
