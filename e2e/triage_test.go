package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

// do runs muster, which must succeed, and returns what it printed.
func (n *node) do(args ...string) string {
	n.t.Helper()
	out, code := n.muster(args...)
	if code != 0 {
		n.t.Fatalf("muster %v exited %d:\n%s", args, code, out)
	}
	return out
}

func (n *node) awaitEvent(want api.Event) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("%s to record %+v", n.name, want), func() error {
		events, _ := n.client.Events(n.t.Context(), 0, 1000)
		return unless(slices.ContainsFunc(events, func(e api.Event) bool {
			return e.Type == want.Type && e.Reconciler == want.Reconciler && (want.NodeID == "" || e.NodeID == want.NodeID) && e.To == want.To
		}), events)
	})
}

func TestFromAPageToItsCause(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4, open+`
reconcilers:
  - name: certs
    interval: 1s
    runbook: https://wiki.example/certs
    check: 'echo "asking the CA"; if test -e broken; then echo "403 from CA" >&2; exit 3; fi'
`)
	n1, n4 := c.node("n1"), c.node("n4")
	c.awaitEntry("certs", "converged", is(api.HealthConverged))
	n1.awaitEvent(api.Event{Type: api.EventNodeJoined, NodeID: "n4", To: "alive"})
	writeFile(t, n4.path("broken"), "")
	entry := n1.awaitEntry("certs", "fail twice", func(e api.FleetEntry) bool { return e.FailureStreak >= 2 })
	if entry.DecidedBy != "n4" || entry.LastGoodNodeID != "n4" || !entry.LastGoodAt.Before(entry.Since) {
		t.Errorf("got %+v", entry)
	}
	status, _ := n1.muster("status", "certs")
	wantText(t, status, "403 from CA", "https://wiki.example/certs")

	// n1 has only the message, and fetches the output from n4.
	passes := api.PathReconcilers + "/certs/passes?node=n4"
	wantText(t, n1.want(http.StatusOK, "", "GET", passes, "").body, "asking the CA", `"exitCode":3`, `"health":"converged"`)
	wantText(t, n1.want(http.StatusOK, "", "GET", api.PathNodes+"/n4", "").body, `"name":"certs"`)
	n1.awaitEvent(api.Event{Type: api.EventHealthChanged, Reconciler: "certs", NodeID: "n4", To: "failed"})

	n4.kill()
	n1.awaitEvent(api.Event{Type: api.EventNodeFailed, NodeID: "n4", To: "failed"})
	wantText(t, n1.want(http.StatusOK, "", "GET", passes, "").body, "n4 has failed", `"lastMessage":"exit 3: 403 from CA"`)
	n1.awaitEvent(api.Event{Type: api.EventRowsStale, NodeID: "n4"})
	n1.stop()
	n1.start()
	wantText(t, n1.want(http.StatusOK, "", "GET", api.PathEvents, "").body, "node-failed", "403 from CA")
	wantText(t, n1.do("events"), "403 from CA")

	c.awaitQuorum()
	n1.do("forget", "n4")
	eventually(t, "the ledger to name who forgot", func() error {
		out := n1.do("ledger")
		return unless(strings.Contains(out, "node-forgotten") && strings.Contains(out, "unix:"), out)
	})
}

func TestRunPauseResumeAndWait(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, open+`
reconcilers:
  - {name: gated, interval: 24h, leaderGated: true, check: 'echo $MUSTER_NODE >> ../gated'}
  - {name: each, interval: 24h, check: 'echo $MUSTER_NODE >> ../each'}
`)
	n1, n2 := c.nodes[0], c.nodes[1]
	wantPasses := func(name string, want int) {
		t.Helper()
		if passes := readLines(c.path(name)); len(passes) != want {
			t.Errorf("%s has run on %v, want %d passes", name, passes, want)
		}
	}
	for name, passes := range map[string]int{"gated": 1, "each": 3} {
		c.awaitEntry(name, "run", is(api.HealthConverged))
		if out, code := n2.muster("wait", name, "--timeout", "1s"); code == 0 {
			t.Errorf("a pass from before the wait was taken: %s", out)
		}
		n2.do("wait", name, "--run")
		wantPasses(name, 2*passes)
	}

	n1.do("pause", "gated", "--reason", "new disk", "--for", "2h")
	paused := func(e api.FleetEntry) bool {
		return e.Health == api.HealthDisabled && e.Reason == "switched off by an operator" && e.LeaderNodeID == "" &&
			e.Pause.Reason == "new disk" && e.Pause.Until.Sub(e.Pause.At) == 2*time.Hour && rowOf(e, "n2").Health == api.HealthDisabled
	}
	c.awaitEntry("gated", "paused", paused)
	n2.want(http.StatusConflict, "", "POST", api.PathReconcilers+"/gated/run", "")
	n2.awaitEvent(api.Event{Type: api.EventPaused, Reconciler: "gated"})

	// A node that comes back alone still knows of the pause.
	for _, n := range c.nodes {
		n.kill()
	}
	n2.start()
	n2.awaitEntry("gated", "paused with no quorum", paused)
	n2.awaitRoster("a minority", func(r api.Roster) bool { return r.Cluster.Minority })
	c.start()
	wantPasses("gated", 2)

	n2.do("resume", "gated")
	c.awaitEntry("gated", "run again", func(e api.FleetEntry) bool { return e.Health == api.HealthConverged && e.Nodes[0].Fence == 3 })
	wantPasses("gated", 3)
	wantText(t, n1.do("ledger"), "reconciler-run-requested", "reconciler-awaited", "reconciler-paused", "new disk", "reconciler-resumed")
	wantText(t, n1.want(http.StatusOK, "", "GET", "/metrics", "").body, `reconciler="gated"`)
}

func TestWrap(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "reconcilers: [{name: backup, push: true, interval: 24h}]")
	n1, n2 := c.nodes[0], c.nodes[1]
	cmd := exec.Command(musterBin, "--addr", n2.socket(), "wrap", "backup", "--", "sh", "-c", "read line; echo copied; echo tape jam >&2; exit 4")
	cmd.Env = environment()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	n1.awaitEntry("backup", "running", func(e api.FleetEntry) bool { return !rowOf(e, "n2").RunningSince.IsZero() })
	stdin.Close()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 4 {
		t.Errorf("wrap ended with %v", cmd.ProcessState)
	}
	row := n1.awaitEntry("backup", "failed", func(e api.FleetEntry) bool { return e.Message == "exit 4: tape jam" }).Nodes[0]
	if row.Health != api.HealthFailed || row.DurationSeconds <= 0 || !row.RunningSince.IsZero() {
		t.Errorf("got %+v", row)
	}
	wantText(t, n1.do("passes", "backup"), "copied")
}

func TestReload(t *testing.T) {
	t.Parallel()
	const kept = `
reconcilersDir: conf.d
reconcilers:
  - {name: daily, interval: 24h, check: 'echo ran >> daily'}
  - {name: cron, push: true, interval: 24h}
`
	c := newCluster(t, 2, kept)
	n1, n2 := c.nodes[0], c.nodes[1]
	for _, n := range c.nodes {
		writeFile(t, n.path("conf.d/old.yaml"), "reconcilers: [{name: old, check: 'true'}]")
	}
	c.start()
	n1.do("report", "cron", "--health", "degraded")
	c.awaitEntry("daily", "run", is(api.HealthConverged))

	for _, n := range c.nodes {
		must(t, os.Rename(n.path("conf.d/old.yaml"), n.path("conf.d/old.yaml.dpkg-old")))
		writeFile(t, n.path("conf.d/new.yml"), "\uFEFFreconcilers:\r\n  - {name: new, check: 'true'}\r\n")
		n.reload()
	}
	c.awaitEntry("new", "on both", func(e api.FleetEntry) bool { return e.Health == api.HealthConverged && e.FreshNodes == 2 })
	if _, err := n1.client.Reconciler(t.Context(), "old"); err == nil {
		t.Error("a reconciler that no node defines is still listed")
	}
	n2.awaitEntry("cron", "keep its report", is(api.HealthDegraded))
	wantLines(t, readLines(n1.path("daily")), "ran")

	awaitLog := func(want string) {
		t.Helper()
		eventually(t, "the refusal", func() error { return unless(strings.Contains(n1.log(), want), n1.log()) })
	}
	writeFile(t, n1.path("conf.d/twice.yaml"), "reconcilers:\n  - {name: daily, check: 'false'}")
	n1.reload()
	awaitLog("twice.yaml:2")
	n2.awaitRoster("the refusal", func(r api.Roster) bool {
		return strings.Contains(fmt.Sprint(nodeOf(r, "n1").Problems), "reload was refused")
	})
	must(t, os.Remove(n1.path("conf.d/twice.yaml")))
	n1.extra, n1.floor = "", "7s"
	n1.reload()
	awaitLog("a change of freshnessFloor needs a restart")
	n2.awaitEntry("new", "still on both", func(e api.FleetEntry) bool { return e.FreshNodes == 2 })

	out, code := run(t, agentBin, "try", "daily", "--config", n2.configure())
	if wantText(t, out, "preset plain", "converged"); code != 0 {
		t.Errorf("try exited %d", code)
	}
}

func TestTheClusterKeyRotatesWithNoRestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "reconcilers: [{name: job, interval: 1s, leaderGated: true, check: 'true'}]")
	old := readLines(c.path("cluster.key"))[0] + "\n"
	next, _ := run(t, agentBin, "keygen")
	for round, keys := range []string{old + next, next + old, next} {
		c.write("cluster.key", keys)
		for _, n := range c.nodes {
			n.reload()
			eventually(t, "the reload", func() error { return unless(strings.Count(n.log(), "msg=reloaded") > round, n.log()) })
		}
		awaitPass(c.nodes[0], "job", awaitPass(c.nodes[0], "job", 0).Fence+1)
	}
	for _, n := range c.nodes {
		if dropped := n.awaitRoster("itself", func(api.Roster) bool { return true }).Cluster.DroppedDatagrams; dropped > 0 {
			t.Errorf("%s dropped %d datagrams", n.name, dropped)
		}
	}
	c.nodes[2].stop()
	c.start() // with only the new key
}

func TestAnEmbeddedAgent(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "")
	program, spool := c.path("embed"), c.path("spool")
	must(t, build(program, "../examples/embed"))
	c.write("spool/old", "")
	c.write("spool/new", "")
	must(t, os.Chtimes(c.path("spool/old"), time.Time{}, time.Now().Add(-2*time.Hour)))
	n := c.newNode("app", "")
	n.follow(c.nodes[0])
	cmd := exec.Command(program, "--config", n.configure(), "--spool", spool)
	cmd.Env = environment()
	must(t, cmd.Start())
	defer func() {
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		must(t, cmd.Wait())
	}()
	c.awaitEntry("spool", "cleaned", func(e api.FleetEntry) bool { return e.Health == api.HealthConverged && e.Message == "1 in the spool" })
}

func TestANodeThatMissedAPauseRunsNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, `
reconcilers:
  - {name: gated, interval: 100ms, leaderGated: true, takeTurns: true, check: echo >> ran}
`)
	n3 := c.nodes[2]
	n3.stop()
	c.awaitQuorum()
	c.nodes[0].do("pause", "gated", "--reason", "test")
	before := len(readLines(n3.path("ran")))
	c.start()
	n3.awaitEntry("gated", "sit out", func(e api.FleetEntry) bool { return rowOf(e, "n3").Health == api.HealthDisabled })
	if after := len(readLines(n3.path("ran"))); after != before {
		t.Errorf("n3 ran %d passes of paused work", after-before)
	}
}
