package main

import (
	"runtime"
	"runtime/debug"
	"time"
)

// shareHeap readies this process to be many nodes, which share one heap as no real
// nodes do. memberlist allocates 64 KB for each datagram, and a virtual machine
// can stall for seconds over memory that is new to it. So the heap is touched
// beforehand, and collected regularly until stop is called, and then only by hand.
func shareHeap(nodes int) (stop func()) {
	debug.SetGCPercent(-1)
	room := make([]byte, (400+15*nodes)<<20)
	debug.SetMemoryLimit(int64(len(room)) + 500<<20)
	for i := 0; i < len(room); i += 4096 {
		room[i] = 1
	}
	runtime.GC()
	tick := time.NewTicker(2 * time.Second)
	go func() {
		for range tick.C {
			runtime.GC()
		}
	}()
	return tick.Stop
}
