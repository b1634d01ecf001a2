package say

import (
	"strings"

	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

// Reconciler says everything about an entry, with the rows that pass the filter.
func (s Scene) Reconciler(e api.FleetEntry, filter text.Filter, width int) []text.Line {
	var rows []text.Line
	table := s.RowTable(e)
	switch table.Rows = filter.Keep(table.Rows); {
	case len(table.Rows) > 0:
		rows = table.FullLines(width)
	case len(e.Nodes) > 0:
		rows = text.Muted.Say("No row matches.").Wrap(width)
	default:
		rows = text.Muted.Say("No node has ever reported.").Wrap(width)
	}
	about := facts(width,
		fact{"Runs", text.Plain.Say(schedule(e))},
		fact{"Since", s.since(e)},
		fact{"Runbook", text.Accent.Say(e.Runbook)},
		fact{"Differs", text.Plain.Say(strings.Join(e.DefinitionDiffers, ", "))},
		fact{"No report", text.Plain.Say(strings.Join(e.NeverReported, ", "))},
	)
	return text.Paragraphs(s.Verdict(e).Wrap(width), about, rows)
}

func (s Scene) since(e api.FleetEntry) text.Line {
	if e.Since.IsZero() {
		return nil
	}
	return text.Plain.Say(stamp(e.Since))
}

func schedule(e api.FleetEntry) string {
	where := "on each node"
	switch {
	case e.Push:
		where = "reported from outside"
	case e.TakeTurns:
		where = "on each node in turn"
	case e.LeaderGated:
		where = "on one node at a time"
	}
	return "every " + exact(e.IntervalSeconds) + ", " + where + " (" + string(e.Kind) + ")"
}

// RowTable lists what each node says of an entry, in the agent's order.
func (s Scene) RowTable(e api.FleetEntry) text.Table {
	table := text.Table{Columns: []text.Column{
		{Title: "NODE", Min: 10},
		{Title: s.title("STATE")},
		{Title: "REPORTED", Spare: 1},
		{Title: "LAST PASS", Spare: 4},
		{Title: "DRIFT", Spare: 3},
		{Title: "MESSAGE", Min: 12, Spare: 2},
	}}
	for _, row := range e.Nodes {
		table.Rows = append(table.Rows, text.Row{
			Key:     row.NodeID,
			Problem: row.Stale || row.Overdue || (row.Counted && !calm(row.Health)),
			Cells: []text.Line{
				text.Plain.Say(row.NodeID), rowState(e, row), text.Plain.Say(s.ago(row.ReportedAt)),
				s.lastPass(row), rowDrift(row), s.rowMessage(e, row),
			},
		})
	}
	return table
}

func isStandby(e api.FleetEntry, row api.NodeRow) bool {
	return e.LeaderGated && !row.Stale && !row.Counted && row.Health != api.HealthDisabled
}

func rowState(e api.FleetEntry, row api.NodeRow) text.Line {
	health := healthTone(row.Health).Say(healthWord(row.Health))
	switch {
	case row.Stale:
		return text.Warn.Say("STALE")
	case isStandby(e, row):
		return text.Muted.Say("standby")
	case !row.Counted:
		return health.In(text.Muted)
	case row.IsLeader:
		return text.Join(" ", health, text.Strong.Say("leader"))
	default:
		return health
	}
}

func (s Scene) lastPass(row api.NodeRow) text.Line {
	if row.LastRanAt.IsZero() {
		return dash
	}
	return text.Plain.Say(s.ago(row.LastRanAt))
}

func rowDrift(row api.NodeRow) text.Line {
	if !row.Counted || (row.Drift == 0 && (row.LastRanAt.IsZero() || row.Health == api.HealthFailed)) {
		return dash
	}
	return number(text.Warn, row.Drift)
}

func (s Scene) rowMessage(e api.FleetEntry, row api.NodeRow) text.Line {
	var lost, overdue text.Line
	if node, known := s.Node(row.NodeID); known && isLost(node) {
		lost = text.Warn.Say("node " + string(node.State))
	}
	if row.Overdue && !strings.Contains(row.Message, "overdue") {
		overdue = text.Warn.Say("overdue")
	}
	said := text.Plain.Say(row.Message)
	if row.Stale || isStandby(e, row) {
		said = history(row)
	}
	return text.Join("; ", lost, overdue, said,
		count(text.Plain, row.Blocked, "blocked"), after("via ", text.Plain.Say(row.Via)))
}

// history is the last word of a row that does not count.
func history(row api.NodeRow) text.Line {
	if row.Health == api.HealthNeverRan {
		return text.Muted.Say(row.Message)
	}
	return text.Join(": ", text.Muted.Say("was "+healthWord(row.Health)), text.Muted.Say(row.Message))
}
