// A goroutine blocked in a system call, one spinning, and one parked.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func block(arrived chan<- bool) {
	var neverWritten [2]int
	if err := syscall.Pipe(neverWritten[:]); err != nil {
		panic(err)
	}
	arrived <- true
	for {
		_, _ = syscall.Read(neverWritten[0], make([]byte, 1))
	}
}

//go:noinline
func spin(arrived chan<- bool) {
	arrived <- true
	for {
		time.Now()
	}
}

//go:noinline
func outer(name string, stay func(chan<- bool), arrived chan<- bool) {
	runtime.LockOSThread()
	if err := os.WriteFile("/proc/thread-self/comm", []byte(name), 0); err != nil {
		panic(err)
	}
	stay(arrived) // line: stay
}

// Keeps the other goroutines from renaming the main thread.
func init() {
	runtime.LockOSThread()
}

func main() {
	runtime.GOMAXPROCS(3)
	arrived := make(chan bool)
	go outer("blocked", block, arrived)
	go outer("spinning", spin, arrived)
	<-arrived
	<-arrived
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
