//go:build faults

package faults

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/e2e/internal/rig"
)

// awaitCutOff wants a node to refuse writes, and to say whom it cannot see.
func (c *cluster) awaitCutOff(n *node, from []*node) {
	c.t.Helper()
	n.awaitQuorum(api.QuorumLost)
	err := c.write(c.t.Context(), n)
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Code != api.CodeNoQuorum {
		c.t.Errorf("a write through %s, which is cut off: %v", n, err)
	}
	n.awaitEntry(probe, "stale beyond the cut", func(e api.FleetEntry) bool {
		return !n.row(e).Stale && !slices.ContainsFunc(from, func(other *node) bool { return !other.row(e).Stale })
	})
}

// memberlist forgets the dead after 30 s, and then never looks for them.
func TestALongPartition(t *testing.T) {
	c := startCluster(t, 5, 5)
	minority := []*node{c.holder()}
	if minority = append(minority, c.leader()); minority[0] == minority[1] {
		minority[1] = c.pick(1, c.except(minority[0]))[0]
	}
	majority := c.except(minority...)
	c.partition(minority...)
	c.awaitWork(majority...)
	c.awaitWrite(majority...)
	for _, n := range minority {
		c.awaitCutOff(n, majority)
		n.awaitEntry(turns, "not converged", func(e api.FleetEntry) bool { return e.Health != api.HealthConverged })
	}
	time.Sleep(35 * time.Second)
	c.heal()
}

func TestAnEvenPartition(t *testing.T) {
	c := startCluster(t, 6, 3)
	c.holder()
	minority := append(c.pick(2, c.nodes[3:]), c.leader())
	majority := c.except(minority...)
	c.partition(minority...)
	c.awaitWrite(majority...)
	for _, n := range minority {
		c.awaitCutOff(n, majority)
	}
	c.awaitWork(majority...)
	c.heal()

	c.holder()
	c.note("three sides, with a voter on each")
	for i := range 3 {
		side := []*node{c.nodes[i], c.nodes[i+3]}
		deafen(side, c.except(side...))
	}
	for i, n := range c.nodes {
		c.awaitCutOff(n, c.except(c.nodes[i%3], c.nodes[i%3+3]))
	}
	c.heal()
}

func TestOneWayPartitions(t *testing.T) {
	c := startCluster(t, 4, 3)
	deaf := c.holder()
	c.note("%s hears nobody", deaf)
	deafen([]*node{deaf}, c.except(deaf))
	c.awaitWork(c.except(deaf)...)
	c.awaitCutOff(deaf, c.except(deaf))
	c.heal()

	c.holder()
	mute := c.leader()
	c.note("nobody hears %s", mute)
	deafen(c.except(mute), []*node{mute})
	c.awaitWrite(c.except(mute)...)
	for _, n := range c.except(mute) {
		n.awaitEntry(probe, "stale on "+mute.name, func(e api.FleetEntry) bool { return mute.row(e).Stale })
	}
	c.heal()

	c.holder()
	leader := c.leader()
	follower := c.pick(1, without(c.nodes[:3], leader))
	c.note("%s does not hear %s, and the rest hear both", follower, leader)
	deafen(follower, []*node{leader})
	time.Sleep(2 * lockTTL)
	c.awaitWrite(c.nodes[3])
	c.heal()
}

// Gossip goes on saying that the leader is alive and leads.
func TestAClosedPeerPort(t *testing.T) {
	c := startCluster(t, 2, 1)
	voter, worker := c.nodes[0], c.nodes[1]
	voter.filter("tcp dport 7782 counter drop")
	rig.WantText(t, worker.awaitQuorum(api.QuorumLost).Cluster.QuorumDetail, "n1, does not answer", "peer port")
	c.heal()
}

func TestPacketLoss(t *testing.T) {
	c := startCluster(t, 5, 3)
	for _, percent := range []int{5, 20} {
		c.holder()
		c.lose(percent)
		before := len(c.written())
		time.Sleep(15 * time.Second)
		rig.Must(t, rig.Unless(len(c.written()) > before, "no write get through"))
		c.note("%d writes got through", len(c.written())-before)
		c.heal()
	}
}
