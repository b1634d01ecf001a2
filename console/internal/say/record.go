package say

import (
	"slices"

	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

// track says how long an unwell entry has been so in passes, and when it was last well.
func (s Scene) track(e api.FleetEntry) text.Line {
	if calm(e.Health) {
		return nil
	}
	var streak, good text.Line
	if e.FailureStreak > 1 {
		streak = text.Plain.Sayf("%d bad passes in a row.", e.FailureStreak)
	}
	switch {
	case !e.LastGoodAt.IsZero():
		good = sentence(text.Plain.Say("Last good pass: "+s.ago(e.LastGoodAt)), after(" on ", text.Plain.Say(e.LastGoodNodeID)))
	case e.FailureStreak > 0:
		good = text.Plain.Say("No good pass is on record.")
	}
	return text.Join(" ", streak, good)
}

// Paused says who paused a reconciler, until when and why.
func (s Scene) Paused(p api.Pause) text.Line {
	until := "it is resumed"
	if !p.Until.IsZero() {
		until = s.clock(p.Until)
	}
	return text.Cat(text.Warn.Say("paused"), text.Plain.Sayf(" by %s until %s", p.By, until), after(": ", text.Plain.Say(p.Reason)))
}

// running names the outside work that has begun and not yet reported.
func (s Scene) running(e api.FleetEntry) text.Line {
	i := slices.IndexFunc(e.Nodes, func(row api.NodeRow) bool { return !row.RunningSince.IsZero() })
	if i < 0 {
		return nil
	}
	return text.Busy.Sayf("running on %s since %s", e.Nodes[i].NodeID, s.clock(e.Nodes[i].RunningSince))
}

// manyRows is how many stale rows it takes for their node to be named once
// above them, and not on each.
const manyRows = 3

func explainsMany(n api.Node) bool { return isLost(n) && n.StaleRows >= manyRows }

// explained reports whether Outage accounts for all an entry's stale rows.
func (s Scene) explained(e api.FleetEntry) bool {
	left := e.TotalNodes - e.FreshNodes
	for _, row := range e.Nodes {
		if node, ok := s.Node(row.NodeID); ok && row.Stale && explainsMany(node) {
			left--
		}
	}
	return left == 0
}

// Outage says what is wrong with the fleet as a whole: that this is a
// minority's view, and which lost nodes are behind many stale rows.
func (s Scene) Outage() text.Line {
	var lost []api.Node
	var names []string
	rows := 0
	for _, n := range s.Nodes {
		if explainsMany(n) {
			lost, names, rows = append(lost, n), append(names, n.NodeID), rows+n.StaleRows
		}
	}
	var who text.Line
	switch len(lost) {
	case 0:
		return s.minority()
	case 1:
		who = text.Cat(text.Warn.Sayf("%s has %s", names[0], lost[0].State), text.Plain.Say(", last heard "+s.ago(lost[0].LastHeardAt)))
	default:
		who = text.Cat(text.Warn.Sayf("%d nodes are lost", len(lost)), text.Plain.Say(" ("+some(names)+")"))
	}
	return text.Join(" ", s.minority(), text.Cat(who, text.Plain.Sayf(": that explains %d stale rows.", rows)))
}

func (s Scene) minority() text.Line {
	if !s.Cluster.Minority {
		return nil
	}
	return text.Cat(text.Bad.Say("This is a minority's view"),
		text.Plain.Sayf(": %s cannot see a majority of the voters, and the rest may be working without it.", s.Cluster.NodeID))
}

// NodeRows lists one node's rows, worst first. That the node is lost is for
// their heading to say, once.
func (s Scene) NodeRows(rows []api.LocalRow) text.Table {
	s.Nodes = nil
	table := s.RowTable(api.FleetEntry{}, nil)
	table.Columns[0] = text.Column{Title: "RECONCILER", Min: 14}
	for _, local := range rows {
		row := s.row(api.FleetEntry{LeaderGated: local.LeaderGated}, local.NodeRow, nil)
		row.Key, row.Cells[0] = local.Name, text.Plain.Say(local.Name)
		table.Rows = append(table.Rows, row)
	}
	slices.SortStableFunc(table.Rows, func(a, b text.Row) int { return rank(b.Problem) - rank(a.Problem) })
	return table
}
