// Package agenttest is a stand-in agent for the console's tests, which need
// states and faults that a real cluster does not produce on demand.
package agenttest

import (
	"fmt"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
)

// Clock is the stand-in's time. It is years from the machine's, so an age read
// against the wrong clock shows.
var Clock = time.Date(2019, 3, 4, 3, 7, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return Clock.Add(-d) }

// Row is a fresh row that counts.
func Row(node string, health api.Health, message string) api.NodeRow {
	return api.NodeRow{
		NodeID: node, Health: health, Message: message, Counted: true,
		ReportedAt: ago(3 * time.Second), LastRanAt: ago(12 * time.Second),
	}
}

// Entry is a per-node reconciler that its first row decides.
func Entry(name string, rows ...api.NodeRow) api.FleetEntry {
	e := api.FleetEntry{
		Name: name, Kind: api.KindSubstrate, IntervalSeconds: 30, Nodes: rows, TotalNodes: len(rows),
		Health: rows[0].Health, DecidedBy: rows[0].NodeID, Message: rows[0].Message, Drift: rows[0].Drift,
		Since: ago(14 * time.Minute),
	}
	for _, row := range rows {
		if row.Stale {
			e.Stale = true
		} else {
			e.FreshNodes++
		}
	}
	return e
}

// Crowd is a converged reconciler on n nodes.
func Crowd(name string, n int) api.FleetEntry {
	rows := make([]api.NodeRow, n)
	for i := range rows {
		rows[i] = Row(fmt.Sprintf("w%03d", i+1), api.HealthConverged, "")
	}
	return Entry(name, rows...)
}

func gated(name string, health api.Health, drift int, message string, others ...api.NodeRow) api.FleetEntry {
	leader := Row("n3", health, message)
	leader.IsLeader, leader.Drift = true, drift
	e := Entry(name, append([]api.NodeRow{leader}, others...)...)
	e.LeaderGated, e.LeaderNodeID = true, "n3"
	return e
}

func standby(node string) api.NodeRow {
	return api.NodeRow{NodeID: node, Health: api.HealthNeverRan, ReportedAt: ago(3 * time.Second)}
}

// Incident is a five-node fleet that has lost n1, with a reconciler in every
// common state and an estate that has drifted.
func Incident() client.View {
	return client.View{
		At:      Clock,
		Cluster: api.Cluster{Name: "prod", NodeID: "n2", Quorum: api.QuorumOK, ControlLeader: "n3"},
		Items:   reconcilers(),
		Nodes:   roster(),
		Estate:  api.EstateStatus{State: api.EstateChecked, CheckedAt: ago(4 * time.Second), DriftCounts: drift().DriftCounts},
		Drift:   drift(),
		Report:  report(),
	}
}

func reconcilers() []api.FleetEntry {
	lost := Row("n1", api.HealthConverged, "")
	lost.Stale, lost.Counted, lost.ReportedAt, lost.LastRanAt = true, false, ago(15*time.Minute), ago(15*time.Minute)
	well := func(node string) api.NodeRow { return Row(node, api.HealthConverged, "") }
	certs := gated("cert-sync", api.HealthFailed, 2, "exit 1: 403 from the CA while renewing api.example.com",
		lost, standby("n2"), standby("n4"), standby("n5"))
	certs.FailureStreak, certs.LastGoodAt, certs.LastGoodNodeID = 3, ago(16*time.Minute), "n1"
	certs.Runbook = "https://wiki.example/certs"
	return []api.FleetEntry{
		{
			Name: "backup", Kind: api.KindPack, Push: true, IntervalSeconds: 86400, Nodes: []api.NodeRow{},
			Health: api.HealthUnknown, Reason: "no node has ever reported",
		},
		certs,
		Entry("disk", Row("n2", api.HealthConverged, "41% used"), well("n3"), well("n4"), well("n5")),
		{
			Name: "gc", Kind: api.KindSubstrate, IntervalSeconds: 3600, FreshNodes: 1, TotalNodes: 1,
			Health: api.HealthDisabled, Reason: api.ReasonSwitchedOff,
			Nodes: []api.NodeRow{{NodeID: "n2", Health: api.HealthDisabled, ReportedAt: ago(time.Second)}},
		},
		Entry("puppet", well("n2"), lost, well("n3"), well("n4"), well("n5")),
		gated("tf-network", api.HealthDegraded, 3, "3 to change", standby("n2")),
	}
}

func roster() []api.Node {
	alive := func(id string, voter bool, skew float64) api.Node {
		return api.Node{
			NodeID: id, State: api.NodeAlive, Voter: voter, Version: "v0.1.0", Address: "127.0.0." + id[1:] + ":7781",
			LastHeardAt: ago(time.Second), ClockSkewSeconds: &skew, Rows: 4,
		}
	}
	n1, n5 := alive("n1", true, 0), alive("n5", false, 2.5)
	n1.State, n1.LastHeardAt, n1.Rows, n1.StaleRows, n1.ClockSkewSeconds = api.NodeFailed, ago(15*time.Minute), 2, 2, nil
	n5.Problems = []string{"its cluster.voters differs from this node's; make the lists the same"}
	return []api.Node{n1, alive("n2", true, 0), alive("n3", true, -0.012), alive("n4", false, 0.003), n5}
}

const shortSecret = "a declared secret must be at least 16 characters; supply it by environment-variable reference, never inline"

func drift() *api.EstateDrift {
	return &api.EstateDrift{
		NodeID:      "n2",
		DriftCounts: api.DriftCounts{Declared: 4, Changed: 1, Invalid: 1, Undeclared: 1},
		Items: []api.DriftItem{
			{Kind: api.ObjectWebhook, Name: "ci-bot", State: api.DriftChanged, Fields: []string{"url", "events"}},
			{Kind: api.ObjectWebhook, Name: "old-pager", State: api.DriftUndeclared},
			{Kind: api.ObjectAuditSink, Name: "siem", State: api.DriftInvalid, Detail: shortSecret},
		},
	}
}

func report() *api.EstateReport {
	return &api.EstateReport{
		RanAt: ago(3 * time.Hour), Trigger: api.TriggerStartup, NodeID: "n2", Created: 1, Updated: 1, Unchanged: 1, Failed: 1,
		Entries: []api.EstateEntry{
			{Kind: api.ObjectMarketplace, Name: "corp", Action: api.ActionCreated},
			{Kind: api.ObjectGrant, Name: "alice@example.com/approver/corp", Action: api.ActionUnchanged},
			{Kind: api.ObjectWebhook, Name: "ci-bot", Action: api.ActionUpdated, Detail: new("changed=secret")},
			{Kind: api.ObjectAuditSink, Name: "siem", Action: api.ActionFailed, Detail: new(shortSecret)},
		},
	}
}

// Streamed cuts each entry's rows as the watch stream does.
func Streamed(view client.View) client.View {
	items := make([]api.FleetEntry, len(view.Items))
	for i, e := range view.Items {
		e.Nodes = e.Nodes[:min(len(e.Nodes), api.WatchRows)]
		items[i] = e
	}
	view.Items = items
	return view
}
