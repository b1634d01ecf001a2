package say

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

// EmptyFleet says what to do about a fleet with no reconcilers.
const EmptyFleet = "No node has a reconciler, so nothing is being watched. " +
	"Add one under reconcilers in an agent's configuration and send that agent SIGHUP."

// FleetTable lists the reconcilers, worst first.
func (s Scene) FleetTable() text.Table {
	table := text.Table{Columns: []text.Column{
		{Title: "RECONCILER", Min: 14},
		{Title: s.title("HEALTH")},
		{Title: "FOR", Spare: 5},
		{Title: "LEADER", Min: 8, Spare: 1},
		{Title: "FRESH", Spare: 2},
		{Title: "DRIFT", Spare: 4},
		{Title: "WHY", Min: 13, Spare: 3},
	}}
	for _, e := range worstFirst(s.Items) {
		table.Rows = append(table.Rows, text.Row{Key: e.Name, Problem: isProblem(e), Cells: []text.Line{
			text.Plain.Say(e.Name), verdict(e), orDash(s.lasted(e.Since)),
			leader(e), freshCount(e), entryDrift(e), s.why(e),
		}})
	}
	return table
}

func leader(e api.FleetEntry) text.Line {
	switch {
	case e.Health == api.HealthDisabled || (e.Push && !e.LeaderGated):
		return dash
	case !e.LeaderGated:
		return text.Muted.Say("each")
	case e.LeaderNodeID == "":
		return text.Unsure.Say("none")
	default:
		return text.Plain.Say(e.LeaderNodeID)
	}
}

func freshCount(e api.FleetEntry) text.Line {
	tone := text.Plain
	if e.FreshNodes < e.TotalNodes {
		tone = text.Warn
	}
	return tone.Sayf("%d/%d", e.FreshNodes, e.TotalNodes)
}

// entryDrift does not show a zero that nothing measured.
func entryDrift(e api.FleetEntry) text.Line {
	measured := []api.Health{api.HealthConverged, api.HealthDegraded, api.HealthRestoring}
	if e.Drift == 0 && !slices.Contains(measured, e.Health) {
		return dash
	}
	return number(e.Drift)
}

// why puts what matters most first, since the column is often cut.
func (s Scene) why(e api.FleetEntry) text.Line {
	if e.Pause != nil {
		return s.Paused(*e.Pause)
	}
	e.Stale = e.Stale && !s.explained(e)
	remarks := text.Join("; ", s.remarks(e)...)
	if e.Health == api.HealthConverged {
		if len(remarks) > 0 {
			return remarks
		}
		return text.Muted.Say(e.Message)
	}
	said := cause(e)
	if said != "" && e.Reason == "" && e.DecidedBy != "" && e.DecidedBy != e.LeaderNodeID && e.TotalNodes > 1 {
		said = e.DecidedBy + ": " + said
	}
	return text.Join("; ", text.Plain.Say(said), remarks)
}

func cause(e api.FleetEntry) string {
	switch {
	case e.Reason != "" && e.Message != "" && e.Reason != e.Message:
		return e.Reason + "; " + e.Message
	case e.Reason != "" || e.Message != "":
		return cmp.Or(e.Reason, e.Message)
	case e.Health == api.HealthUnknown && e.FreshNodes == 0:
		return "no node has reported recently"
	case e.Drift > 0:
		return fmt.Sprintf("%d drifted", e.Drift)
	default:
		return ""
	}
}

// remarks are what an entry's health leaves unsaid.
func (s Scene) remarks(e api.FleetEntry) []text.Line {
	var all []text.Line
	if e.Overdue && !strings.Contains(cause(e), "overdue") {
		all = append(all, text.Plain.Say("a report is overdue"))
	}
	if running := s.running(e); len(running) > 0 {
		all = append(all, running)
	}
	if e.Stale {
		all = append(all, text.Plain.Say(s.silence(e)))
	}
	if len(e.DefinitionDiffers) > 0 {
		all = append(all, text.Warn.Say("defined differently on "+some(e.DefinitionDiffers)))
	}
	if len(e.NeverReported) > 0 && e.TotalNodes > 0 {
		all = append(all, text.Plain.Say("no report yet from "+some(e.NeverReported)))
	}
	if e.Blocked > 0 {
		all = append(all, count(text.Plain, e.Blocked, "blocked on an owner"))
	}
	return all
}

func (s Scene) silence(e api.FleetEntry) string {
	stale := e.TotalNodes - e.FreshNodes
	i := slices.IndexFunc(e.Nodes, func(row api.NodeRow) bool { return row.Stale })
	if stale != 1 || i < 0 || e.Nodes[i].ReportedAt.IsZero() {
		return plural(stale, "node") + " silent"
	}
	return fmt.Sprintf("%s silent for %s", e.Nodes[i].NodeID, s.lasted(e.Nodes[i].ReportedAt))
}

// some names a few and counts the rest.
func some(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// Verdict explains an entry: its health, the evidence, and anything else amiss.
func (s Scene) Verdict(e api.FleetEntry) text.Line {
	state := text.Cat(s.caveat(), text.Strong.Say(e.Name), s.predicate(e))
	said := text.Plain.Say(cause(e))
	remarks := text.Join(" ", s.track(e), sentence(after("Note: ", text.Join("; ", s.remarks(e)...))))
	if e.Pause != nil {
		remarks = text.Join(" ", sentence(after("It is ", s.Paused(*e.Pause))), remarks)
	}
	switch who := witness(e); {
	case who == "":
		return text.Join(" ", sentence(state, after(": ", said)), remarks)
	case len(said) == 0:
		return text.Join(" ", sentence(state, text.Plain.Say(", as seen on "+who)), remarks)
	default:
		return text.Join(" ", sentence(state), sentence(text.Plain.Say("On "+who+": "), said), remarks)
	}
}

func (s Scene) predicate(e api.FleetEntry) text.Line {
	word := healthWord(e.Health)
	switch e.Health {
	case api.HealthNeverRan:
		return after(" has ", entryTone(e).Say("not run yet"))
	case api.HealthFailed:
		word = "failing"
	default:
	}
	state := entryTone(e).Say(word)
	if agreed(e) {
		state = text.Cat(state, text.Plain.Sayf(" on %d of %d nodes", e.FreshNodes, e.TotalNodes))
	}
	if e.Since.IsZero() {
		return after(" is ", state)
	}
	return text.Cat(after(" has been ", state), text.Plain.Say(" for "+s.lasted(e.Since)))
}

// agreed reports whether the health is that of several nodes, not of one.
func agreed(e api.FleetEntry) bool {
	return e.Health == api.HealthConverged && !e.LeaderGated && e.TotalNodes > 1
}

// witness names the node whose row set the health, where that tells something.
func witness(e api.FleetEntry) string {
	switch {
	case e.DecidedBy == "" || e.Reason != "" || (agreed(e) && e.Message == ""):
		return ""
	case e.DecidedBy == e.LeaderNodeID:
		return "its leader, " + e.DecidedBy
	default:
		return e.DecidedBy
	}
}
