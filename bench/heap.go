package main

import (
	"runtime"
	"runtime/debug"
	"syscall"
)

// prepareHeap readies this process to be hundreds of nodes. memberlist allocates
// 64 KB for each datagram, and faulting that in by small pages costs more than all
// else that either side does. So the heap is marked for huge pages, and then freed.
func prepareHeap() {
	_ = syscall.Madvise(make([]byte, 10<<30), syscall.MADV_HUGEPAGE) // Without them it is only slower.
	runtime.GC()
	debug.SetGCPercent(300)
}
