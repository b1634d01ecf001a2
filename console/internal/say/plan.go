package say

import (
	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

// Plan says what a run would do to each object, for someone about to start it.
func Plan(d api.EstateDrift, width int) []text.Line {
	if d.NodeID == "" {
		return sentence(text.Plain.Say("There is nothing to apply: " + noDeclaration)).Wrap(width)
	}
	steps := map[api.DriftState]text.Line{
		api.DriftMissing: text.Warn.Say("create"), api.DriftChanged: text.Warn.Say("update"), api.DriftInvalid: text.Bad.Say("fail"),
	}
	table := text.Table{Columns: []text.Column{{Title: "NAME", Min: 12}, {Title: "WOULD"}, {Title: "KIND"}, {Title: "DETAIL"}}}
	for _, item := range d.Items {
		if step, ok := steps[item.State]; ok {
			table.Rows = append(table.Rows, text.Row{Cells: []text.Line{
				text.Plain.Say(item.Name), step, text.Muted.Say(string(item.Kind)), driftDetail(&item),
			}})
		}
	}
	head := facts(width,
		fact{"Plan", sentence(text.Join(", ", count(text.Warn, d.Missing, "to create"), count(text.Warn, d.Changed, "to update"),
			count(text.Bad, d.Invalid, "invalid"), text.Plain.Sayf("%d unchanged", d.Declared-d.Drifted())),
			text.Plain.Say(". A run deletes nothing"))},
		fact{"From", text.Plain.Say("the declaration on " + d.NodeID + ".")},
		differing(d.DifferingNodes, d.DifferingNodeIDs))
	if len(table.Rows) == 0 {
		return head
	}
	return text.Paragraphs(head, table.FullLines(width))
}

// Applied says what a run changed and what it could not.
func Applied(r api.EstateReport, width int) []text.Line {
	table := text.Table{Columns: []text.Column{{Title: "NAME", Min: 12}, {Title: "ACTION"}, {Title: "KIND"}, {Title: "DETAIL"}}}
	for _, o := range objectsOf(nil, &r) {
		if o.run.Action != api.ActionUnchanged {
			table.Rows = append(table.Rows, text.Row{Cells: []text.Line{
				text.Plain.Say(o.name), runAction(o.run), text.Muted.Say(string(o.kind)), runDetail(o.run),
			}})
		}
	}
	head := text.Cat(text.Strong.Say("The run has ended: "), runOutcome(r, stamp(r.RanAt))).Wrap(width)
	if len(table.Rows) == 0 {
		return head
	}
	return text.Paragraphs(head, table.FullLines(width))
}
