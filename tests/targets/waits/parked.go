// Sleeps in steps, with a little work between them if it is given an argument.
package main

import (
	"os"
	"time"
)

func main() {
	for step := 0; step < 25; step++ {
		time.Sleep(10 * time.Millisecond)
		for began := time.Now(); len(os.Args) > 1 && time.Since(began) < 2*time.Millisecond; {
		}
	}
}
