package say

import (
	"slices"
	"strconv"

	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

// DeliveryKey is the key of a delivery's row.
func DeliveryKey(d api.Delivery) string { return string(d.Kind) + " " + d.Name }

func deliverySeverity(d api.Delivery) int { return 2*rank(d.Failures > 0) + rank(d.Dropped > 0) }

// deliveryState is green only after a success.
func deliveryState(d api.Delivery) text.Line {
	switch {
	case d.Failures > 0:
		return text.Bad.Say("failing")
	case d.Backlog > 0:
		return text.Busy.Say("waiting")
	case d.Dropped > 0:
		return text.Warn.Say("dropped some")
	case d.LastSuccessAt.IsZero():
		return text.Muted.Say("nothing yet")
	default:
		return text.Good.Say("up to date")
	}
}

// DeliverySummary is every delivery on one labelled line, or why there is none.
func DeliverySummary(all []api.Delivery, err error, width int) []text.Line {
	if err != nil {
		return facts(width, fact{"Delivery", sentence(text.Warn.Say("not known: "), text.Plain.Say(Fault(err)))})
	}
	if len(all) == 0 {
		return nil
	}
	var failing []string
	backlog, dropped := 0, 0
	for _, d := range all {
		if backlog, dropped = backlog+d.Backlog, dropped+d.Dropped; d.Failures > 0 {
			failing = append(failing, d.Name)
		}
	}
	state := text.Plain.Sayf("none of %d failing", len(all))
	if len(failing) > 0 {
		state = text.Cat(text.Bad.Sayf("%d of %d failing", len(failing), len(all)), text.Plain.Say(": "+some(failing)))
	}
	return facts(width, fact{"Delivery", sentence(
		text.Join("; ", state, count(text.Plain, backlog, "waiting"), count(text.Warn, dropped, "dropped")))})
}

// DeliveryTable lists webhooks, sinks and marketplaces, worst first.
func (s Scene) DeliveryTable(all []api.Delivery) text.Table {
	table := text.Table{Columns: []text.Column{
		{Title: "KIND", Spare: 3},
		{Title: "NAME", Min: 12},
		{Title: s.title("STATE")},
		{Title: "BACKLOG", Spare: 1},
		{Title: "LAST SUCCESS", Spare: 4},
		{Title: "ERROR", Min: 14, Spare: 2},
	}}
	worst := func(a, b api.Delivery) int { return deliverySeverity(b) - deliverySeverity(a) }
	for _, d := range slices.SortedStableFunc(slices.Values(all), worst) {
		table.Rows = append(table.Rows, text.Row{Key: DeliveryKey(d), Problem: deliverySeverity(d) > 0, Cells: []text.Line{
			text.Muted.Say(string(d.Kind)), text.Plain.Say(d.Name), deliveryState(d), number(d.Backlog),
			text.Plain.Say(s.ago(d.LastSuccessAt)), text.Plain.Say(d.Error),
		}})
	}
	return table
}

// DeliveryDetail says everything about one delivery.
func (s Scene) DeliveryDetail(d api.Delivery, width int) []text.Line {
	var next text.Line
	if d.NextAttemptAt.After(s.Now) {
		next = text.Plain.Say("at " + s.clock(d.NextAttemptAt))
	}
	name := text.Cat(s.caveat(), text.Plain.Say(string(d.Kind)+" "), text.Strong.Say(d.Name))
	return append(text.Join(": ", name, deliveryState(d)).Wrap(width), facts(width,
		fact{"Error", text.Plain.Say(d.Error)},
		fact{"Failures", count(text.Plain, d.Failures, "in a row")},
		fact{"Backlog", count(text.Plain, d.Backlog, "waiting")},
		fact{"Dropped", count(text.Warn, d.Dropped, "that a full queue could not keep")},
		fact{"Next try", next},
		fact{"Success", text.Plain.Say(s.ago(d.LastSuccessAt))},
	)...)
}

// LedgerKey is the key of a ledger entry's row.
func LedgerKey(e api.LedgerEntry) string { return strconv.FormatUint(e.ID, 10) }

// LedgerTable lists ledger entries in the order given.
func (s Scene) LedgerTable(entries []api.LedgerEntry) text.Table {
	table := text.Table{Columns: []text.Column{
		{Title: "ID", Spare: 3}, {Title: "TIME"}, {Title: "WHO", Min: 12, Spare: 1}, {Title: "EVENT", Min: 28},
		{Title: "DETAIL", Min: 14, Spare: 2},
	}}
	for _, e := range entries {
		failed, tone := e.Event == api.EventReconciliationFailed, text.Plain
		if failed {
			tone = text.Bad
		}
		table.Rows = append(table.Rows, text.Row{Key: LedgerKey(e), Problem: failed, Cells: []text.Line{
			text.Muted.Say(LedgerKey(e)), text.Plain.Say(s.clock(e.TS)), text.Plain.Say(e.Principal),
			tone.Say(string(e.Event)), text.Plain.Say(e.Detail),
		}})
	}
	return table
}

// LedgerDetail says everything about a ledger entry.
func LedgerDetail(e api.LedgerEntry, width int) []text.Line {
	return facts(width,
		fact{"Entry", text.Cat(text.Plain.Sayf("%d, ", e.ID), text.Strong.Say(string(e.Event)))},
		fact{"By", text.Plain.Sayf("%s, at %s", e.Principal, stamp(e.TS))},
		fact{"Detail", text.Plain.Say(e.Detail)},
	)
}
