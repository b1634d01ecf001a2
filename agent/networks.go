package agent

import (
	"context"
	"time"

	"github.com/muster/muster/agent/internal/lifecycle"
	"github.com/muster/muster/agent/internal/lifecycle/hosts"
	"github.com/muster/muster/agent/internal/runner"
	"github.com/muster/muster/api"
)

func (n *node) newNetworks() *lifecycle.Service {
	return lifecycle.New(lifecycle.Options{
		Store: n.mirror, Node: n.config.Node, Now: n.now, Logger: n.logger,
		Differs: func(name string) bool {
			entry, _ := fleet{n}.knownEntry(name)
			return len(entry.DefinitionDiffers) > 0
		},
		Defined: func(name string) bool {
			_, err := fleet{n}.knownEntry(name)
			return err == nil
		},
		RunNow: n.nudge,
	})
}

func (n *node) networkJobs() (jobs []runner.Job) {
	for _, network := range n.live.Load().Networks {
		jobs = append(jobs, n.networks.Job(network.Spec, hosts.New(network, n.config.Dir, n.hiddenEnv)))
	}
	return jobs
}

// nudge makes a reconciler due. If that fails, it runs at its next tick.
func (n *node) nudge(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := (triage{fleet{n}}).flip(ctx, name, func(_ api.FleetEntry, s *runner.Switch) error {
		s.Nudge++
		return nil
	}); err != nil {
		n.logger.Warn("cannot make a reconciler due now", "reconciler", name, "error", err)
	}
}
