// A goroutine blocked in a system call, one spinning, and one parked.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// Not a channel: its sender can still be inside the send when the receiver goes on.
var arrived int32

//go:noinline
func block() {
	var neverWritten [2]int
	if err := syscall.Pipe(neverWritten[:]); err != nil {
		panic(err)
	}
	atomic.AddInt32(&arrived, 1)
	for {
		_, _ = syscall.Read(neverWritten[0], make([]byte, 1))
	}
}

//go:noinline
func spin() {
	atomic.AddInt32(&arrived, 1)
	for {
		time.Now()
	}
}

//go:noinline
func outer(name string, stay func()) {
	runtime.LockOSThread()
	if err := os.WriteFile("/proc/thread-self/comm", []byte(name), 0); err != nil {
		panic(err)
	}
	stay() // line: stay
}

// Keeps the other goroutines from renaming the main thread.
func init() {
	runtime.LockOSThread()
}

func main() {
	runtime.GOMAXPROCS(3)
	go outer("blocked", block)
	go outer("spinning", spin)
	for atomic.LoadInt32(&arrived) < 2 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
