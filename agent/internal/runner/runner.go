// Package runner runs a node's reconcilers and keeps their rows. It owns the
// schedule, timeouts, locks and panics, so that a reconciler is one function.
package runner

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/muster/muster/agent/internal/lock"
	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/gossip"
)

// Locks is the control plane's lock service.
type Locks interface {
	Ask(ctx context.Context, ask lock.Ask) (lock.Answer, error)
	// Renew says whether the token still holds the lock.
	Renew(ctx context.Context, name string, fence uint64) (bool, error)
	Release(ctx context.Context, name string, outcome lock.Outcome) error
}

// Job is a reconciler and how to run it. A pushed job has no Reconciler.
type Job struct {
	gossip.Definition
	Reconciler reconcile.Reconciler
}

// Options is what a Runner is made from.
type Options struct {
	// Holder is this run of this node.
	Holder         lock.Holder
	Jobs           []Job
	FreshnessFloor time.Duration
	LockTTL        time.Duration
	Locks          Locks
	// Publish is given all the node's rows after each change. It must not block,
	// nor keep the slice.
	Publish func([]gossip.Row)
	// Saved is what Save was last given, or nil.
	Saved  json.RawMessage
	Save   func(json.RawMessage) error
	Logger *slog.Logger
	Now    func() time.Time
}

// Runner runs a loop for each job.
type Runner struct {
	Options
	board *board
	loops map[string]*loop
}

// New restores the last results and publishes each job's first row.
func New(options Options) (*Runner, error) {
	r := &Runner{Options: options, loops: map[string]*loop{}}
	results, err := restore(options.Saved, options.Jobs, options.Now())
	if err != nil {
		return nil, err
	}
	r.board = newBoard(&r.Options, results)
	for _, job := range options.Jobs {
		if !job.Push || job.Disabled != "" {
			r.loops[job.Name] = newLoop(r, job)
		}
	}
	return r, nil
}

// Run returns once ctx has ended, every pass has stopped, and the results are saved.
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, l := range r.loops {
		running.Go(func() { l.run(ctx) })
	}
	// Verdicts are saved as they change. This saves their times.
	for sleep(ctx, r.FreshnessFloor/2) {
		r.board.saveOrLog()
	}
	running.Wait()
	r.board.saveOrLog()
}

// Kick has a per-node job tick now, or as soon as its present pass ends.
func (r *Runner) Kick(name string) {
	if l := r.loops[name]; l != nil {
		select {
		case l.kicked <- struct{}{}:
		default:
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
