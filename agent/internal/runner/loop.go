package runner

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/agent/internal/lock"
	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// firstTickWithin spreads the first ticks of a node's jobs.
const firstTickWithin = 1500 * time.Millisecond

// loop runs one job. It is the only thing that stamps the job's row, so a loop
// that is stuck goes stale while the rest of the node carries on.
type loop struct {
	*Runner
	job    Job
	kicked chan struct{}
	// last is the last finished pass. row is what is published: last, unless a
	// repair is under way or the lock cannot be reached.
	last, row gossip.Row
	// outcome is the last grant, as the grantor should hear of it.
	outcome lock.Outcome
}

func newLoop(r *Runner, job Job) *loop {
	l := &loop{Runner: r, job: job, kicked: make(chan struct{}, 1)}
	var restored bool
	if l.last, restored = r.board.result(job.Name, ""); !restored {
		l.last = l.blank()
	}
	l.show(l.last)
	return l
}

func (l *loop) blank() gossip.Row {
	now := l.Now()
	row := gossip.Row{Name: l.job.Name, Health: api.HealthNeverRan, StampedAt: now, Since: now}
	if l.job.Disabled != "" {
		row.Health = api.HealthDisabled
	}
	return row
}

func (l *loop) show(row gossip.Row) {
	l.row = row
	l.board.show(row)
}

// stamp publishes row as current.
func (l *loop) stamp(row gossip.Row) {
	row.StampedAt = l.Now()
	l.show(row)
}

func (l *loop) run(ctx context.Context) {
	if !sleep(ctx, rand.N(min(l.job.Interval, firstTickWithin))) {
		return
	}
	if l.last.AgeUnknown {
		// Stamping would vouch for a result that may be of any age.
		l.last = l.blank()
		l.show(l.last)
	}
	switch {
	case l.job.Disabled != "":
		for l.idle(ctx, l.job.Interval) {
			l.stamp(l.row)
		}
	case l.job.LeaderGated:
		l.runGated(ctx)
	default:
		l.runEverywhere(ctx)
	}
}

func (l *loop) runEverywhere(ctx context.Context) {
	tenth := max(l.job.Interval/10, 1)
	for ctx.Err() == nil {
		next := l.Now().Add(l.job.Interval - tenth + rand.N(2*tenth))
		l.pass(ctx, nil)
		select {
		case <-time.After(max(next.Sub(l.Now()), tenth)):
		case <-l.kicked:
		case <-ctx.Done():
		}
	}
}

// idle waits for d, and stamps the row at each interval on the way.
func (l *loop) idle(ctx context.Context, d time.Duration) bool {
	for ; d > l.job.Interval; d -= l.job.Interval {
		if !sleep(ctx, l.job.Interval) {
			return false
		}
		l.stamp(l.row)
	}
	return sleep(ctx, d)
}
