// A goroutine in each kind of wait. It answers with runtime.Stack's text.
package main

// #include <unistd.h>
// static void __attribute__((noinline)) linger(void) { for (;;) pause(); }
import "C"

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
)

var (
	ledger sync.Mutex
	index  sync.RWMutex
	never  = make(chan int)
	unread = make(chan int)
)

func mutex() {
	ledger.Lock() // line: mutex
}

func reader() {
	index.RLock() // line: reader
}

func receive() {
	<-never // line: receive
}

func send() {
	unread <- 1 // line: send
}

func choose() {
	select { // line: choose
	case <-never:
	case <-make(chan int):
	}
}

func group() {
	var jobs sync.WaitGroup
	jobs.Add(1)
	jobs.Wait() // line: group
}

func condition() {
	jobs := sync.NewCond(new(sync.Mutex))
	jobs.L.Lock()
	jobs.Wait() // line: condition
}

func nap() {
	time.Sleep(time.Hour) // line: nap
}

func inner() {
	<-never // line: inlined
}

func middle() {
	inner()
}

func inlined() {
	middle()
}

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
	<-never // line: deep
}

func deep() {
	descend(80)
}

func socket(connection net.Conn) {
	_, _ = connection.Read(make([]byte, 1)) // line: socket
}

func foreign() {
	C.linger()
}

func main() {
	ledger.Lock()
	index.Lock()
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	connection, _ := net.Dial("tcp", listener.Addr().String())
	for _, wait := range []func(){mutex, reader, receive, send, choose, group, condition, nap,
		inlined, deep, foreign} {
		go wait()
	}
	go socket(connection)
	fmt.Println("ready")
	text := make([]byte, 1<<20)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		_ = json.NewEncoder(os.Stdout).Encode(map[string]string{
			"stacks": string(text[:runtime.Stack(text, true)]), "peer": listener.Addr().String()})
	}
}
