package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

const networkRow = "network-luxnet"

// replaceScript starts a stand-in, notes that, and lasts while the file hold
// names its validator. A stand-in stops when the test's folder is removed.
const replaceScript = `#!/bin/sh
dir=../$MUSTER_VALIDATOR
'%s' stand-in --detach --dir "$dir" --listen "$(cat "$dir/address")" --version "$MUSTER_VERSION" || exit
echo "$MUSTER_VALIDATOR $MUSTER_VERSION" >> ../replaced
while grep -qx "$MUSTER_VALIDATOR" ../hold 2>/dev/null; do sleep 0.1; done
`

// network is a cluster that looks after some stand-in validators.
type network struct {
	*cluster
	size, graceSeconds int
	validators         string
}

// startNetwork returns once the agents have created the validators at v1.
func startNetwork(t *testing.T, agents, size, graceSeconds int) *network {
	t.Helper()
	n := &network{cluster: newCluster(t, agents, ""), size: size, graceSeconds: graceSeconds}
	port := freePorts(t, size)
	for i := range size {
		n.write(fmt.Sprintf("luxd-%d/address", i), loopback(port+i))
		n.validators += fmt.Sprintf(`{name: luxd-%d, url: "http://%s"}, `, i, loopback(port+i))
	}
	n.write("replace.sh", fmt.Sprintf(replaceScript, agentBin))
	n.want("v1")
	n.awaitRunning("v1")
	return n
}

// want starts every agent afresh with a new version, and forgets the replacements so far.
func (n *network) want(version string) {
	n.define(version)
	for _, agent := range n.running() {
		agent.stop()
	}
	must(n.t, os.RemoveAll(n.path("replaced")))
	n.start()
}

func (n *network) define(version string) {
	for _, agent := range n.nodes {
		agent.extra = fmt.Sprintf(`networks:
  - name: luxnet
    version: %s
    validators: [%s]
    commands: {version: "cat ../$MUSTER_VALIDATOR/version 2>/dev/null || true", replace: [../replace.sh]}
    healthPolicy: {gracePeriodSeconds: %d, checkIntervalSeconds: 1}
    upgradeStrategy: {strategyType: RollingCanary, stabilizationSeconds: 0}
`, version, n.validators, n.graceSeconds)
	}
}

func (n *network) await(health api.Health, text string) api.FleetEntry {
	n.t.Helper()
	return n.awaitEntry(networkRow, text, func(e api.FleetEntry) bool {
		return e.Health == health && strings.Contains(rowOf(e, e.LeaderNodeID).Message, text)
	})
}

func (n *network) awaitRunning(version string) api.FleetEntry {
	n.t.Helper()
	return n.await(api.HealthConverged, fmt.Sprintf("Running: %d of %[1]d validators healthy at %s", n.size, version))
}

func (n *network) wantReplaced(want ...string) {
	n.t.Helper()
	if got := readLines(n.path("replaced")); !slices.Equal(got, want) {
		n.t.Errorf("replaced %q, want %q", got, want)
	}
}

func (n *network) eachOnceFromTheTop(version string) (lines []string) {
	for i := n.size - 1; i >= 0; i-- {
		lines = append(lines, fmt.Sprintf("luxd-%d %s", i, version))
	}
	return lines
}

func TestAGoodUpgradeGoesThroughTwelveValidatorsInOrder(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 1, 12, 60)
	n.want("v2")
	n.awaitRunning("v2")
	n.wantReplaced(n.eachOnceFromTheTop("v2")...)
}

func TestABadUpgradeStopsAtTheCanaryAndGoingBackRepairsIt(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 1, 3, 5)
	n.want("v2-bad")
	n.await(api.HealthDegraded, "luxd-2 failed the ready gate after 5 retries")
	n.wantReplaced("luxd-2 v2-bad")
	n.want("v1")
	n.awaitRunning("v1")
	n.wantReplaced("luxd-2 v1")
}

func TestAPeerFinishesTheUpgradeOfAKilledLeader(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 3, 4, 60)
	n.write("hold", "luxd-2\n")
	n.want("v2")
	eventually(t, "the leader to be in the middle of luxd-2", func() error {
		lines := readLines(n.path("replaced"))
		return unless(slices.Contains(lines, "luxd-2 v2"), lines)
	})
	leader := n.await(api.HealthRestoring, "(luxd-2)").LeaderNodeID
	n.node(leader).kill()
	if finisher := n.awaitRunning("v2").LeaderNodeID; finisher == leader {
		t.Errorf("the killed %s still leads", leader)
	}
	n.wantReplaced(n.eachOnceFromTheTop("v2")...)
}

// One that starts late would otherwise bring back a folder that was removed to stop it.
func TestAStandInNeverMakesItsFolder(t *testing.T) {
	t.Parallel()
	for _, detach := range []string{"--detach=true", "--detach=false"} {
		gone := filepath.Join(t.TempDir(), "gone")
		out, code := run(t, agentBin, "stand-in", detach, "--listen", "127.0.0.1:0", "--dir", gone)
		wantText(t, out, "--dir must be a folder that exists", gone)
		if _, err := os.Stat(gone); code == 0 || err == nil {
			t.Fatalf("with %s it exited %d, and looking for its folder gave %v", detach, code, err)
		}
	}
}
