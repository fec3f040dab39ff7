// Programs with one problem each. The first argument names it.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var (
	stock   sync.Mutex
	never   = make(chan int)
	counts  sync.Map
	counter int
)

func count(name string, amount int64) {
	total, _ := counts.LoadOrStore(name, new(int64))
	atomic.AddInt64(total.(*int64), amount)
}

func get(client *http.Client, url string) {
	response, err := client.Get(url) // line: get
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(io.Discard, response.Body)
	response.Body.Close()
}

func serve(handler http.HandlerFunc) string {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	count("port", int64(listener.Addr().(*net.TCPAddr).Port))
	go func() { _ = http.Serve(listener, handler) }()
	return "http://" + listener.Addr().String()
}

func answerSlowly(http.ResponseWriter, *http.Request) {
	time.Sleep(40 * time.Millisecond) // line: slow
}

func reserve(http.ResponseWriter, *http.Request) {
	stock.Lock() // line: stock
	defer stock.Unlock()
	get(http.DefaultClient, os.Args[2])
}

func ask() {
	for client := (&http.Client{Transport: &http.Transport{}}); ; count("rounds", 1) {
		get(client, os.Args[2])
	}
}

// Each only calls the next of the three, and the innermost sleeps.
func rock(depth int) {
	if depth == 0 {
		time.Sleep(100 * time.Microsecond)
		return
	}
	paper(depth - 1)
}

//go:noinline
func paper(depth int) {
	scissors(depth)
}

//go:noinline
func scissors(depth int) {
	rock(depth)
}

// Its stack grows, and the collector shrinks it again.
func breathe(seed int) {
	for round := seed; ; round++ {
		rock(round % 3 * (round % 97))
		time.Sleep(time.Millisecond)
	}
}

func collect() {
	for {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}

//go:noinline
func rest(name string, length time.Duration) {
	began := time.Now()
	time.Sleep(length)
	count(name, int64(time.Since(began)))
}

//go:noinline
func short() {
	rest("main.short", 30*time.Millisecond)
}

//go:noinline
func long() {
	rest("main.long", 70*time.Millisecond)
}

func alternate(seed int) {
	time.Sleep(time.Duration(seed%100) * time.Millisecond)
	for {
		short()
		long()
	}
}

func linger() {
	<-never
}

func compute() {
	for ; ; count("rounds", 1) {
		for i := 0; i < 100000; i++ {
			counter += i
		}
	}
}

func tick(period time.Duration) {
	for range time.Tick(period) {
	}
}

func work(jobs chan int) {
	for range jobs {
		long()
	}
}

func feed(jobs chan int) {
	for {
		jobs <- 0
	}
}

func leak() {
	for {
		go linger()
		time.Sleep(time.Millisecond)
	}
}

// What fgprof does, at its rate.
func profileAll() {
	records := make([]runtime.StackRecord, 2*runtime.NumGoroutine())
	for range time.Tick(10 * time.Millisecond) {
		began := time.Now()
		runtime.GoroutineProfile(records)
		count("profile_ns", int64(time.Since(began)))
		count("profiles", 1)
	}
}

func startMany(argument int, start func(int)) {
	number, _ := strconv.Atoi(os.Args[argument])
	for i := 0; i < number; i++ {
		start(i)
	}
}

func main() {
	switch os.Args[1] {
	case "downstream":
		serve(answerSlowly)
	case "service":
		serve(reserve)
	case "clients":
		startMany(3, func(int) { go ask() })
	case "breathe":
		startMany(2, func(i int) { go breathe(i) })
		go collect()
	case "crowd":
		startMany(2, func(int) { go linger() })
		startMany(3, func(i int) { go alternate(i) })
		startMany(4, func(int) { go compute() })
	case "pool":
		jobs := make(chan int)
		startMany(2, func(int) { go work(jobs) })
		startMany(3, func(int) { go tick(200 * time.Millisecond) })
		go feed(jobs)
	case "leak":
		go leak()
	case "launch":
		done := make(chan int)
		go func() { long(); long(); long(); long(); done <- 0 }()
		<-done
		return
	}
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if lines.Text() == "profile" {
			go profileAll()
		}
		totals := map[string]int64{"rounds": 0, "profiles": 0}
		counts.Range(func(name, total any) bool {
			totals[name.(string)] = atomic.LoadInt64(total.(*int64))
			return true
		})
		_ = json.NewEncoder(os.Stdout).Encode(totals)
	}
}
