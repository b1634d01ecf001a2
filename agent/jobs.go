package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/agent/internal/config"
	"github.com/muster/muster/agent/internal/runner"
	"github.com/muster/muster/agent/internal/sampler"
	"github.com/muster/muster/agent/internal/script"
	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

const (
	estateJob      = "estate"
	estateInterval = 10 * time.Second
	builtInTimeout = 20 * time.Second
)

// jobs returns the built-in reconcilers and the configured ones.
func (n *node) jobs() []runner.Job {
	// The samplers go stale at the floor, so a silent node shows as soon as it can.
	sampleEvery := min(n.config.FreshnessFloor/4, 30*time.Second)
	jobs := []runner.Job{
		builtIn("disk", api.KindSampler, sampleEvery, sampler.Disk(n.config.DataDir)),
		builtIn("clock-skew", api.KindSampler, sampleEvery, sampler.ClockSkew(func() gossip.View { return n.gossip.View() })),
	}
	if n.config.Estate != "" {
		check := builtIn(estateJob, api.KindSubstrate, estateInterval, reconcile.Func(n.estate.check))
		check.Shared = true
		jobs = append(jobs, check)
	}
	for _, r := range n.config.Reconcilers {
		jobs = append(jobs, n.configured(r))
	}
	return jobs
}

func builtIn(name string, kind api.Kind, interval time.Duration, r reconcile.Reconciler) runner.Job {
	return runner.Job{
		Definition: gossip.Definition{Name: name, Kind: kind, Interval: interval, Timeout: builtInTimeout},
		Reconciler: r,
	}
}

func (n *node) configured(r config.Reconciler) runner.Job {
	job := runner.Job{Definition: gossip.Definition{
		Name: r.Name, Kind: r.Kind, Interval: r.Interval, Timeout: r.Timeout, Grace: r.Grace,
		LeaderGated: r.LeaderGated, TakeTurns: r.TakeTurns, Push: r.Push, Disabled: r.Disabled, Runbook: r.Runbook,
	}}
	if r.Push {
		return job
	}
	// Commands never leave the node; peers get only enough to see a difference.
	work := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.Check, r.Apply, r.Preset))
	job.Work = hex.EncodeToString(work[:4])
	job.Reconciler = script.New(script.Options{
		Check: r.Check, Apply: r.Apply, Preset: r.Preset, Dir: n.config.Dir,
		HiddenEnv: func() []string { return slices.Concat(n.config.SecretEnv, n.estate.SecretEnv()) },
	})
	return job
}
