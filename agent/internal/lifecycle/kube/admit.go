package kube

import (
	"fmt"
	"time"

	"github.com/muster/muster/api"
)

// refusal is a resource that cannot have a reconciler.
type refusal struct {
	network
	why string
}

// admit takes the resources oldest first, so that a new one displaces none.
func (f *finder) admit(all []network) (accepted []network, refused []refusal) {
	for _, n := range all {
		switch {
		case !namePattern.MatchString(n.Name):
			refused = append(refused, refusal{n, `metadata.name: use 1 to 52 lower-case letters, digits or "-", starting with a letter`})
		case f.Taken(n.Name):
			refused = append(refused, refusal{n, "metadata.name: the agent's configuration has a network of this name; rename one of the two"})
		case len(accepted) == maxNetworks:
			refused = append(refused, refusal{n, fmt.Sprintf("the namespace has %d older networks, which is the limit", maxNetworks)})
		default:
			accepted = append(accepted, n)
		}
	}
	return accepted, refused
}

func (r refusal) evaluation(now time.Time) api.Network {
	return api.Network{
		Phase: api.PhasePending, Health: api.HealthFailed, EvaluatedAt: now,
		Reasons: []api.NetworkReason{{Code: api.ReasonInvalidSpec, Message: r.why}},
	}
}
