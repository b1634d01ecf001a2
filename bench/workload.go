package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

const (
	clusterName = "muster"
	// jobs is how many reconcilers a node has beside the two built-in ones.
	jobs = 48
	// flipped is the row whose verdict the benchmarks change.
	flipped = "job00"
)

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

func rowNames() []string {
	names := []string{"clock-skew", "disk"}
	for i := range jobs {
		names = append(names, fmt.Sprintf("job%02d", i))
	}
	return names
}

// A worker stands in for a node's runner: fifty rows, each with a message, and
// each passing once an interval at a phase of its own.
type worker struct {
	interval time.Duration
	publish  func([]gossip.Row)

	mu   sync.Mutex
	rows []gossip.Row
}

func newWorker(node int, interval time.Duration) *worker {
	w := &worker{interval: interval}
	random, now := rand.New(rand.NewPCG(1, uint64(node))), time.Now()
	for _, name := range rowNames() {
		at := now.Add(-time.Duration(random.Int64N(int64(interval))))
		w.rows = append(w.rows, gossip.Row{
			Name: name, Health: api.HealthConverged, StampedAt: at, RanAt: at, GoodAt: at, Since: at.Add(-time.Hour),
			Took: time.Duration(20+random.IntN(1500)) * time.Millisecond, Message: fmt.Sprintf("%d items are as declared", random.IntN(500)),
		})
	}
	return w
}

// pass publishes the passes that have come due.
func (w *worker) pass() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.rows {
		row := &w.rows[i]
		due := time.Since(row.StampedAt).Truncate(w.interval)
		row.StampedAt = row.StampedAt.Add(due)
		row.RanAt = row.StampedAt
		if *chatty && due > 0 && i == len(w.rows)-1 {
			row.Message = "checked at " + row.RanAt.Format(time.TimeOnly)
		}
	}
	w.publish(w.rows)
}

// drift changes the flipped row's verdict: degraded by so much, or converged.
func (w *worker) drift(items int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.rows {
		if row, now := &w.rows[i], time.Now(); row.Name == flipped {
			row.Health, row.Message = api.HealthConverged, "repaired"
			if items > 0 {
				row.Health, row.Message = api.HealthDegraded, fmt.Sprint(items, " items differ")
			}
			row.Drift, row.StampedAt, row.RanAt, row.Since = items, now, now, now
		}
	}
	w.publish(w.rows)
}

// work publishes the worker's passes until the part, and so the process, ends.
func (w *worker) work() {
	for range time.Tick(w.interval / 6) {
		w.pass()
	}
}
