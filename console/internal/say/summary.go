package say

import (
	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

// Status is the whole fleet as plain lines.
func (s Scene) Status() []text.Line {
	head := []text.Line{text.Cat(s.caveat(), text.Join(" · ", s.Source(), s.Standing(), s.EstateBadge()))}
	if s.Cluster.Quorum != api.QuorumOK {
		head = append(head, s.quorum())
	}
	if outage := s.Outage(); len(outage) > 0 {
		head = append(head, outage)
	}
	if len(s.Items) == 0 {
		return text.Paragraphs(head, []text.Line{text.Plain.Say(EmptyFleet)})
	}
	return text.Paragraphs(append(head, Tally(s.Items)), s.FleetTable().Lines(text.Unlimited))
}

// Trouble is an error and what to do about it.
func Trouble(err error, width int) []text.Line {
	if err == nil {
		return nil
	}
	lines := text.Bad.Say(Fault(err)).Wrap(width)
	if advice := Advice(err); advice != "" {
		lines = append(lines, text.Plain.Say(advice).Wrap(width)...)
	}
	return lines
}

// Ticket is what a summary holds beyond the scene. A part that could not be
// fetched has its error instead.
type Ticket struct {
	// Reconciler is what the summary is about, if anything.
	Reconciler string
	History    []api.NodePasses
	HistoryErr error
	Events     []api.Event
	EventsErr  error
}

// Summary is the state of things for someone who was not there.
func (s Scene) Summary(t Ticket) []text.Line {
	title := text.Plain.Say("Muster summary, " + stamp(s.Now))
	if !s.Live {
		title = text.Cat(title, text.Plain.Sayf(". NOT LIVE: the data is %s old.", Age(s.Lag)))
	}
	blocks := [][]text.Line{{title}}
	if e, ok := s.Entry(t.Reconciler); ok {
		blocks = append(blocks, s.Reconciler(e),
			section("Passes", s.PassReport(e, t.History, 1), t.HistoryErr))
	}
	return text.Paragraphs(append(blocks,
		section("Fleet", s.Status(), nil),
		section("Nodes", s.NodeTable().Lines(text.Unlimited), nil),
		section("Estate", s.EstateSummary(text.Unlimited), nil),
		section("Latest events", EventLog(t.Events), t.EventsErr))...)
}

func section(title string, body []text.Line, err error) []text.Line {
	if err != nil {
		body = []text.Line{text.Plain.Say("Could not be fetched: " + Fault(err))}
	}
	return append([]text.Line{text.Plain.Say("== " + title)}, body...)
}
