// The main goroutine blocks its thread in a read. The others are parked, and have no thread.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"
)

func main() {
	var state sync.Mutex
	state.Lock()
	for i := 0; i < 10; i++ {
		go state.Lock()
	}
	go time.Sleep(time.Hour)
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1)) // line: read
}
