package tui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/text"
)

const (
	refetchEvery = api.WatchHeartbeat
	fetchTimeout = 5 * time.Second
)

// reconciler is one entry in full. The stream carries only an entry's first
// rows, so the rest are fetched for as long as the screen is open.
type reconciler struct {
	*page
	name string

	fetching  bool
	askedAt   time.Time
	fetched   []api.NodeRow
	fetchedAt time.Time
	fetchErr  error
}

func newReconciler(name string) *reconciler {
	r := &reconciler{name: name}
	r.page = newPage(r.lines)
	return r
}

func (r *reconciler) filters() bool { return true }

func (r *reconciler) lines(c canvas) []text.Line {
	entry, ok := c.Entry(r.name)
	if !ok {
		return gone(c, r.name)
	}
	// Old rows beside live ones would pass for evidence.
	if !c.Live || c.local.Sub(r.fetchedAt) <= refetchEvery+fetchTimeout {
		entry.Nodes = withRest(entry, r.fetched)
	}
	return text.Paragraphs(r.shortfall(c, entry), c.Reconciler(entry, c.filter, c.width))
}

func (r *reconciler) shortfall(c canvas, entry api.FleetEntry) []text.Line {
	if len(entry.Nodes) >= entry.TotalNodes {
		return nil
	}
	line := text.Warn.Sayf("Showing %d of %d rows", len(entry.Nodes), entry.TotalNodes)
	if r.fetchErr != nil {
		line = text.Cat(line, text.Plain.Sayf(": %v", r.fetchErr))
	}
	return line.Wrap(c.width)
}

// withRest adds the fetched rows that the stream left out. The stream's own
// are newer, and always include the leader's.
func withRest(entry api.FleetEntry, fetched []api.NodeRow) []api.NodeRow {
	rows := slices.Clone(entry.Nodes)
	for _, row := range fetched {
		streamed := slices.ContainsFunc(entry.Nodes, func(r api.NodeRow) bool { return r.NodeID == row.NodeID })
		if !streamed && len(rows) < entry.TotalNodes {
			row.IsLeader = false
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *reconciler) fetch(ctx context.Context, agent Agent, c canvas) tea.Cmd {
	entry, _ := c.Entry(r.name)
	if !c.Live || entry.TotalNodes <= len(entry.Nodes) || r.fetching || c.local.Sub(r.askedAt) < refetchEvery {
		return nil
	}
	r.fetching, r.askedAt = true, c.local
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		full, err := agent.Reconciler(ctx, r.name)
		return replyMsg(func() {
			if r.fetching, r.fetchErr = false, err; err == nil {
				r.fetched, r.fetchedAt = full.Nodes, r.askedAt
			}
		})
	}
}
