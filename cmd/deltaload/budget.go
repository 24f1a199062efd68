package main

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/deltaload/deltaload/ingest"
)

const (
	memoryPerWorker = 64 << 20
	// memoryReserve is for the ledger, the log and transfers.
	memoryReserve = 128 << 20
)

// newBudget sets Go's soft memory limit from the container's, and sizes the work of the process to fit.
func newBudget() *ingest.Budget {
	// Where there are no control groups it fails, and returns the limit that Go has already.
	limit, _ := memlimit.Set()
	return ingest.NewBudget(workersWithin(runtime.GOMAXPROCS(0), limit))
}

func workersWithin(processors int, memory int64) int {
	return int(max(1, min(int64(processors), (memory-memoryReserve)/memoryPerWorker)))
}
