//go:build faults

package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/api"
	"github.com/muster/muster/e2e/internal/rig"
)

// awaitLogged waits for some leader to log that change of each server.
func (c *cluster) awaitLogged(change string, servers ...*node) {
	c.t.Helper()
	for _, server := range servers {
		line := fmt.Sprintf("%q server=%s", change, server)
		rig.Eventually(c.t, line, func() error {
			return rig.Unless(strings.Contains(strings.Join(each(c.nodes, (*node).log), ""), line), "no such line")
		})
	}
}

// roll restarts nodes one at a time, each once the last has quorum again.
func roll(nodes ...*node) {
	for _, n := range nodes {
		stop(n)
		start(n)
		n.awaitQuorum(api.QuorumOK)
	}
}

func (n *node) muster(args ...string) {
	n.t.Helper()
	n.t.Logf("%s$ muster %s\n%s", n, strings.Join(args, " "), n.run("", append([]string{musterBin, "--addr", n.socket()}, args...)...))
}

func (c *cluster) forget(gone ...*node) {
	c.t.Helper()
	for _, n := range gone {
		c.running()[0].muster("forget", n.name)
		for _, other := range c.running() {
			other.awaitRoster(n.name+" forgotten", func(r api.Roster) bool { return n.in(r).NodeID == "" })
		}
	}
}

func TestGrowingAndShrinking(t *testing.T) {
	c := newCluster(t, 5, 1)
	n := c.nodes
	c.start(n[0])
	for _, size := range []int{3, 5} {
		c.appoint(n[:size]...)
		start(n[size-2 : size]...)
		roll(n[:size-2]...)
		c.awaitLogged("adding a voter", n[size-2:size]...)
		c.settle()
	}
	// Only with five voters does the cluster outlive two of the first three.
	c.kill(n[:2]...)
	c.settle()
	c.start(n[:2]...)

	for _, size := range []int{3, 1} {
		leaving := n[size : size+2]
		c.appoint(n[:size]...)
		roll(n[:size+2]...)
		c.awaitLogged("removing a server", leaving...)
		c.settle()
		stop(leaving...)
		c.forget(leaving...)
		c.settle()
	}
}

func TestReplacingADeadVoter(t *testing.T) {
	c := newCluster(t, 4, 3)
	c.start(c.nodes[:3]...)
	dead, spare := c.leader(), c.nodes[3]
	c.kill(dead)
	survivors := c.running()
	c.appoint(c.except(dead)...)
	start(spare)
	roll(survivors...)
	c.awaitLogged("removing a server", dead)
	c.settle()
	spare.muster("nodes")
	c.forget(dead)
	// A majority now needs the new voter.
	c.kill(c.pick(1, survivors)...)
	c.settle()
}

func TestRotatingTheKey(t *testing.T) {
	c := startCluster(t, 3, 3)
	holder := c.holder()
	before := c.awaitWork(holder)
	old := rig.ReadLines(c.path("cluster.key"))[0] + "\n"
	next, _ := rig.Run(t, agentBin, "keygen")
	for round, keys := range []string{old + next, next + old, next} {
		rig.WriteFile(t, c.path("cluster.key"), keys)
		for _, n := range c.nodes {
			n.signal(syscall.SIGHUP)
			rig.Eventually(t, "the reload", func() error { return rig.Unless(strings.Count(n.log(), "msg=reloaded") > round, n.log()) })
			c.awaitWrite(c.nodes...)
		}
	}
	if after := c.awaitWork(c.nodes...); after != before {
		t.Errorf("the pass %+v gave way to %+v", before, after)
	}
	roll(holder)
	c.settle()
}

func TestRecoveringFromOneSurvivor(t *testing.T) {
	c := startCluster(t, 4, 3)
	c.holder()
	// Only the leader is sure to have every acknowledged write.
	survivor := c.leader()
	lost := without(c.nodes[:3], survivor)
	c.kill(lost...)
	survivor.awaitQuorum(api.QuorumLost)
	stop(survivor)
	survivor.voters = []*node{survivor}
	survivor.agent("recover")
	c.start(survivor)

	for _, n := range lost {
		rig.WantText(t, n.agent("reset"), "aside-")
	}
	survivor.voters = c.nodes[:3]
	start(lost...)
	roll(survivor)
	c.awaitLogged("adding a voter", lost...)
	c.settle()
	c.kill(survivor)
	c.settle()
}

func TestSnapshotAndRestore(t *testing.T) {
	c := startCluster(t, 4, 3)
	voters, worker, file := c.nodes[:3], c.nodes[3], c.path("muster.snapshot")
	saved := c.written()
	worker.agent("snapshot", "save", file)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the snapshot: %v, %v", info, err)
	}
	late := api.Grant{Principal: "after-the-snapshot", Role: api.RoleAdmin}
	_, err := worker.client.CreateGrant(t.Context(), late)
	rig.Must(t, err)
	c.settle()

	c.holder()
	c.kill(voters...)
	worker.awaitQuorum(api.QuorumLost)
	c.rewind(saved)
	rig.Must(t, os.RemoveAll(voters[0].path("data")))
	voters[0].agent("snapshot", "restore", file)
	for _, n := range voters[1:] {
		n.agent("reset")
	}
	c.start(voters...)
	grants, err := worker.client.Grants(t.Context())
	if err != nil || slices.ContainsFunc(grants, func(g api.Grant) bool { return g.Principal == late.Principal }) {
		t.Errorf("the restored grants: %v, %v", grants, err)
	}
	c.awaitLogged("adding a voter", voters[1:]...)
	c.awaitWrite(worker)
	c.kill(voters[0])
	c.settle()
}
