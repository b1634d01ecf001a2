package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

const gatedJob = "reconcilers: [{name: job, interval: 1s, leaderGated: true, check: 'true'}]"

func (n *node) offline(args ...string) string {
	n.t.Helper()
	out, code := run(n.t, agentBin, append(args, "--config", n.configure())...)
	if code != 0 {
		n.t.Fatalf("%v exited %d: %s", args, code, out)
	}
	return out
}

func (n *node) grant(principal string) {
	n.t.Helper()
	n.do("estate", "grant", "create", principal, "--role", "viewer")
}

func (n *node) wantGrants(want ...string) {
	n.t.Helper()
	grants, err := n.client.Grants(n.t.Context())
	must(n.t, err)
	var got []string
	for _, g := range grants {
		got = append(got, g.Principal)
	}
	wantLines(n.t, got, want...)
}

func TestSnapshotRestoreAndRecover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4, gatedJob)
	n1, n2, n3, n4 := c.nodes[0], c.nodes[1], c.nodes[2], c.nodes[3]
	backup := c.path("backup")
	n4.grant("early")
	n4.offline("snapshot", "save", backup)
	if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v, %v", info, err)
	}
	n4.grant("late")
	before := awaitPass(n4, "job", 1)

	for _, n := range c.nodes[:3] {
		n.kill()
	}
	whole := contents(t, c.dir)[backup]
	c.write("cut", whole[:len(whole)-5])
	stored := contents(t, n2.path("data"))
	if out, code := run(t, agentBin, "snapshot", "restore", c.path("cut"), "--config", n2.configure()); code == 0 || !maps.Equal(stored, contents(t, n2.path("data"))) {
		t.Errorf("restoring a cut backup exited %d, or changed something: %s", code, out)
	}
	wantText(t, n2.offline("snapshot", "restore", backup), "Until a majority")
	n1.offline("reset")
	n3.offline("reset")
	c.start() // n4 never voted, and follows by itself
	n4.wantGrants("early")
	restored := awaitPass(n4, "job", before.Fence+1000)
	n4.grant("later")

	for _, n := range c.nodes[:3] {
		n.kill()
	}
	n2.follow(n2)
	wantText(t, n2.offline("recover"), "has quorum alone")
	n2.start()
	c.awaitQuorum()
	n4.wantGrants("early", "later")
	awaitPass(n4, "job", restored.Fence+1000)
}

func TestALoneNodeIsBackedUpWithNoKeyFile(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "")
	n := c.nodes[0]
	n.join, n.keyFile = nil, "null"
	c.start()
	n.grant("bob")
	n.offline("snapshot", "save", c.path("running"))
	n.stop()
	n.offline("snapshot", "save", c.path("stopped"))
	files := contents(t, c.dir)
	if running := files[c.path("running")]; running != files[c.path("stopped")] || !strings.Contains(running, "bob") {
		t.Errorf("the backups differ, or lack the grant:\n%s\n%s", running, files[c.path("stopped")])
	}
}

func TestDamageIsToldAndKept(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, gatedJob)
	n1, n3 := c.nodes[0], c.nodes[2]
	awaitPass(n3, "job", 0)
	n3.stop()
	const junk = "not what was saved"
	writeFile(t, n3.path("data/roster.json"), junk)
	writeFile(t, n3.path("data/results.json"), `{"format": 1, "data": "nor this"}`)
	c.start()
	n1.awaitEntry("disk", "name the files", func(e api.FleetEntry) bool { return rowOf(e, "n3").Drift == 2 })
	kept, _ := filepath.Glob(n3.path("data/roster.json.damaged-*"))
	if len(kept) != 1 || contents(t, n3.dir)[kept[0]] != junk {
		t.Errorf("the damaged roster is kept as %v", kept)
	}

	n3.stop()
	log := n3.path("data/control/raft.db")
	whole := contents(t, n3.dir)[log]
	damaged := whole[:2*os.Getpagesize()] + strings.Repeat("?", len(whole)-2*os.Getpagesize())
	writeFile(t, log, damaged)
	c.start()
	n1.awaitEntry("disk", "name the store", func(e api.FleetEntry) bool {
		return e.Health == api.HealthFailed && strings.Contains(e.Message, "raft.db is damaged")
	})
	n3.grant("bob") // it still serves, through the leader
	n3.stop()
	if contents(t, n3.dir)[log] != damaged {
		t.Error("the damaged store was written to")
	}
}
