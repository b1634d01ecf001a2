package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/agent/internal/config"
	"github.com/muster/muster/agent/internal/rollup"
	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// fleet answers the API from the gossip replica. It never waits on another node.
type fleet struct{ *node }

// members refuses rather than pass one node's rows off as the fleet's.
func (f fleet) members() ([]gossip.Member, error) {
	if !f.config.Cluster.Enabled {
		return nil, api.NewProblem(api.CodeFleetUnavailable,
			"gossip is off, so there is no fleet view: set cluster.enabled to true, or read this node alone at "+api.PathReconcilers)
	}
	view := f.gossip.View()
	others, trouble := f.gossip.Seeds()
	others = others || slices.ContainsFunc(f.config.Cluster.Voters, func(name string) bool { return name != f.config.Node })
	if others && !view.HeardPeer {
		return nil, api.NewProblem(api.CodeFleetUnavailable, fmt.Sprintf("%s has never heard from another node, so it cannot speak for the fleet; %s",
			f.config.Node, cmp.Or(trouble, "start the other nodes, and check that cluster.join names one of them")))
	}
	return view.Members, nil
}

func (f fleet) Entries() ([]api.FleetEntry, error) {
	members, err := f.members()
	if err != nil {
		return nil, err
	}
	return rollup.Fleet(members, f.now()), nil
}

func (f fleet) Entry(name string) (api.FleetEntry, error) {
	members, err := f.members()
	if err != nil {
		return api.FleetEntry{}, err
	}
	entry, found := rollup.One(members, name, f.now())
	if !found {
		return entry, api.NewProblem(api.CodeNotFound, fmt.Sprintf("no node defines a reconciler named %q", name))
	}
	return entry, nil
}

func (f fleet) Local() api.LocalStatus {
	local := api.LocalStatus{NodeID: f.config.Node, Items: []api.LocalRow{}}
	// Only the whole fleet's rows can say whether one of ours leads.
	for _, e := range rollup.Fleet(f.gossip.View().Members, f.now()) {
		for _, row := range e.Nodes {
			if cmp.Or(row.Via, row.NodeID) == local.NodeID {
				local.Items = append(local.Items, api.LocalRow{Name: e.Name, Kind: e.Kind, LeaderGated: e.LeaderGated, NodeRow: row})
			}
		}
	}
	return local
}

func (f fleet) Report(name string, report api.Report) error {
	if report.Source != "" && !config.ValidName(report.Source) {
		return api.NewProblem(api.CodeInvalidInput, "the report is not valid", api.FieldError{
			Field: "source", Message: `must be 1 to 63 letters, digits, ".", "_" or "-", starting with a letter or digit`,
		})
	}
	return f.runner.Report(name, report)
}

func (f fleet) Forget(name string) error {
	if listedVoters(f.gossip.View())[name] {
		return api.NewProblem(api.CodeConflict, name+" is a voter: take it out of cluster.voters on every node first")
	}
	switch err := f.gossip.Forget(name); {
	case errors.Is(err, gossip.ErrNodeAlive):
		return api.NewProblem(api.CodeConflict, name+" is alive: stop its agent first")
	case errors.Is(err, gossip.ErrUnknownNode):
		return api.NewProblem(api.CodeNotFound, fmt.Sprintf("there is no node named %q", name))
	default:
		return err
	}
}

func (f fleet) Changed() <-chan struct{} { return f.gossip.Changed() }
