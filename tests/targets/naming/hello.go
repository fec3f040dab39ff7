// Never run: tests look up its addresses.
package main

import "os"

//go:noinline
func part(count int) int { // line: part
	return count * 3
}

func main() {
	os.Exit(part(len(os.Args)))
}
