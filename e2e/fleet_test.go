package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

func TestEveryNodeGivesTheSameVerdicts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 4, open+`
reconcilers:
  - {name: everywhere, interval: 1s, check: cat result}
  - {name: repaired, interval: 1s, preset: diff, check: diff ../wanted have, apply: cp ../wanted have}
  - {name: gated, interval: 1s, leaderGated: true, check: "true"}
  - {name: turns, interval: 1s, leaderGated: true, takeTurns: true, check: 'echo $MUSTER_NODE >> ../turns'}
  - {name: slow, interval: 1s, timeout: 200ms, check: sleep 60}
  - {name: switched-off, enabled: false, leaderGated: true, check: "false"}
  - {name: alone-only, profiles: [single-node], check: "false"}
  - {name: never-pushed, push: true}
`)
	c.write("wanted", "new\n")
	for _, n := range c.nodes {
		writeFile(t, n.path("have"), "old\n")
		writeFile(t, n.path("result"), `{"blocked": 1}`)
	}
	writeFile(t, c.node("n4").path("result"), `{"drift": 2, "message": "two are wrong"}`)
	c.start()

	leader := c.awaitEntry("gated", "led", is(api.HealthConverged)).LeaderNodeID
	want := fmt.Sprintf(`alone-only disabled 4/4 drift=0 blocked=0 "not available on the cluster install profile" ""
everywhere degraded 4/4 drift=2 blocked=3 "" "two are wrong"
gated converged 4/4 drift=0 blocked=0 "" "" led by %s
never-pushed unknown 0/0 drift=0 blocked=0 "registered, but no node has ever published status for it" ""
repaired converged 4/4 drift=0 blocked=0 "" ""
slow failed 4/4 drift=0 blocked=0 "" "timed out after 200ms"
switched-off disabled 4/4 drift=0 blocked=0 "switched off by an operator" ""
`, leader)
	for _, n := range c.nodes {
		eventually(t, n.name+" to give the verdicts", func() error {
			got := verdicts(t, n, "alone-only", "everywhere", "gated", "never-pushed", "repaired", "slow", "switched-off")
			return unless(got == want, "\n"+got)
		})
		if have, _ := os.ReadFile(n.path("have")); string(have) != "new\n" {
			t.Errorf("%s was not repaired: %q", n.name, have)
		}
	}
	eventually(t, "every node to have a turn", func() error {
		turns := strings.Join(readLines(c.path("turns")), " ")
		return unless(strings.Count(turns, "n1") > 1 && strings.Count(turns, "n2") > 1 && strings.Count(turns, "n3") > 1 && strings.Count(turns, "n4") > 1, turns)
	})

	n4 := c.node("n4")
	wantText(t, n4.want(http.StatusOK, "", "GET", api.PathFleet+"/never-pushed", "").body, `"nodes":[]`)
	wantText(t, n4.want(http.StatusOK, "", "GET", api.PathReconcilers, "").body, `"nodeId":"n4"`, "two are wrong")
	if summary := n4.want(http.StatusOK, "", "GET", api.PathFleet+"?view=summary", "").body; strings.Contains(summary, `"nodes"`) {
		t.Errorf("the summary has rows: %s", summary)
	}
	n4.want(http.StatusOK, "", "GET", api.PathNodes, "")
	n4.want(http.StatusOK, "", "GET", "/readyz", "")
	if out, code := n4.muster(); code != 2 || !strings.Contains(out, "timed out after 200ms") {
		t.Errorf("bare muster in a pipe exited %d with:\n%s", code, out)
	}
}

func verdicts(t *testing.T, n *node, names ...string) string {
	var fleet api.List[api.FleetEntry]
	must(t, json.Unmarshal([]byte(n.want(http.StatusOK, "", "GET", api.PathFleet, "").body), &fleet))
	var b strings.Builder
	for _, e := range fleet.Items {
		if !strings.Contains(" "+strings.Join(names, " ")+" ", " "+e.Name+" ") {
			continue
		}
		fmt.Fprintf(&b, "%s %s %d/%d drift=%d blocked=%d %q %q", e.Name, e.Health, e.FreshNodes, e.TotalNodes, e.Drift, e.Blocked, e.Reason, e.Message)
		if e.LeaderNodeID != "" {
			b.WriteString(" led by " + e.LeaderNodeID)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func TestADeadNodeGoesStaleAndStaysUntilForgotten(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 4, "reconcilers: [{name: job, interval: 1s, check: test ! -e broken}]")
	n1, n4 := c.node("n1"), c.node("n4")
	writeFile(t, n4.path("broken"), "")
	c.start()
	c.awaitEntry("job", "failed", is(api.HealthFailed))
	if out, code := n1.muster("forget", "n4"); code == 0 || !strings.Contains(out, "alive") {
		t.Errorf("forgetting a live node: %d, %s", code, out)
	}

	n4.kill()
	staleButKept := func(e api.FleetEntry) bool {
		row := rowOf(e, "n4")
		return e.Health == api.HealthConverged && e.Stale && row.Stale && row.Health == api.HealthFailed && e.FreshNodes == 3
	}
	c.awaitEntry("job", "leave n4's row out", staleButKept)
	n1.stop()
	c.node("n2").awaitRoster("n1's goodbye", func(r api.Roster) bool { return nodeOf(r, "n1").State == api.NodeLeft })
	if out, code := c.node("n2").muster("forget", "n1"); code == 0 || !strings.Contains(out, "voter") {
		t.Errorf("forgetting a voter: %d, %s", code, out)
	}
	c.node("n2").kill()
	c.node("n3").kill()
	for _, n := range c.nodes[:3] {
		n.start()
	}
	c.awaitEntry("job", "keep n4's row after every restart", staleButKept)
	n1.awaitRoster("n4 as failed", func(r api.Roster) bool { return nodeOf(r, "n4").State == api.NodeFailed })
	if out, code := n1.muster("status", "job"); code != 1 {
		t.Errorf("status exited %d with a stale row:\n%s", code, out)
	}

	if out, code := n1.muster("forget", "n4"); code != 0 {
		t.Fatal(out)
	}
	c.awaitEntry("job", "without n4", func(e api.FleetEntry) bool { return !e.Stale && e.TotalNodes == 3 })
	n4.move()
	n4.start()
	c.awaitEntry("job", "with n4 back at a new address", is(api.HealthFailed))
}

func TestPushedWork(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, open+"reconcilers: [{name: cron, push: true, interval: 2s, grace: 1s}, {name: pulled, check: 'true'}]")
	c.start()
	n1, n2 := c.nodes[0], c.nodes[1]
	report := api.PathReconcilers + "/cron/report"
	n1.want(http.StatusNotFound, "", "POST", api.PathReconcilers+"/pulled/report", `{"health": "converged"}`)
	bad := n1.want(http.StatusBadRequest, "", "POST", report, `{"health": "fine", "drift": -1}`).problem.Errors
	if len(bad) != 2 {
		t.Errorf("want a fault for each of two fields: %+v", bad)
	}

	n1.want(http.StatusNoContent, "", "POST", report, `{"health": "failed", "source": "db", "message": "no space"}`)
	c.awaitEntry("cron", "failed", func(e api.FleetEntry) bool { return e.Message == "no space" && e.NeverReported[0] == "n2" })
	n2.want(http.StatusNoContent, "", "POST", report, `{"health": "converged", "source": "db"}`)
	n1.awaitEntry("cron", "superseded", func(e api.FleetEntry) bool { return e.TotalNodes == 1 && e.Nodes[0].Via == "n2" })
	n1.awaitEntry("cron", "overdue", func(e api.FleetEntry) bool { return e.Health == api.HealthDegraded && e.Overdue })
	c.awaitEntry("cron", "stale", func(e api.FleetEntry) bool { return e.Health == api.HealthUnknown && e.Stale })

	// The older report is gone for good, and not only outranked.
	n2.kill()
	n1.awaitRoster("n2 lost", func(r api.Roster) bool { return nodeOf(r, "n2").State == api.NodeFailed })
	n1.do("forget", "n2")
	n1.awaitEntry("cron", "with no rows", func(e api.FleetEntry) bool { return e.TotalNodes == 0 })
}

func TestOneNodeNeverAnswersForTheFleet(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, open)
	n1, n2 := c.nodes[0], c.nodes[1]
	n1.start()
	unheard := n1.want(http.StatusServiceUnavailable, "", "GET", api.PathFleet, "").problem
	wantText(t, unheard.Detail, "never heard from another node")
	n1.want(http.StatusServiceUnavailable, "", "GET", "/readyz", "")
	n1.want(http.StatusOK, "", "GET", "/healthz", "")
	n1.want(http.StatusOK, "", "GET", api.PathReconcilers, "")
	if out, code := n1.muster("status"); code != 3 {
		t.Errorf("status exited %d:\n%s", code, out)
	}

	n2.start()
	roster := n1.awaitRoster("n2", func(r api.Roster) bool { return nodeOf(r, "n2").Rows > 0 })
	n1.want(http.StatusOK, "", "GET", api.PathFleet, "")
	if n3 := nodeOf(roster, "n3"); !n3.NeverSeen || roster.Cluster.Quorum != api.QuorumForming {
		t.Errorf("two of three voters formed a cluster, or the third is not listed: %+v", roster)
	}

	off := c.newNode("off", open+"reconcilers: [{name: gated, leaderGated: true, check: 'true'}]")
	off.voters, off.clusterExtra = []string{"off"}, []string{"enabled: false"}
	off.start()
	wantText(t, off.want(http.StatusServiceUnavailable, "", "GET", api.PathFleet, "").problem.Detail, "gossip is off")
	eventually(t, "a node without gossip to run under its own lock", func() error {
		local := off.want(http.StatusOK, "", "GET", api.PathReconcilers, "").body
		return unless(strings.Contains(local, `"isLeader":true`), local)
	})
}

func TestTwoLiveNodesWithOneName(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "")
	twin := c.newNode("n2", "")
	twin.follow(c.nodes[0])
	twin.start()
	for _, n := range []*node{twin, c.nodes[1], c.nodes[0]} {
		n.awaitRoster("the clash", func(r api.Roster) bool {
			return strings.Contains(strings.Join(nodeOf(r, "n2").Problems, ""), "two live nodes are named n2")
		})
	}
}
