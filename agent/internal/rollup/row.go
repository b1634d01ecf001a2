package rollup

import (
	"cmp"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// row is a gossiped row with what the rules have made of it.
type row struct {
	*gossip.Row
	definer
	id string
	// health and since are the row's own, unless it is overdue.
	health       api.Health
	since        time.Time
	runningSince time.Time

	stale, overdue, leads, counted bool
}

func newRow(d definer, r *gossip.Row, now time.Time) *row {
	made := &row{Row: r, definer: d, id: cmp.Or(r.Source, d.member.Name), health: r.Health, since: r.Since, runningSince: r.RunningSince}
	made.stale = isStale(r, d.definition, d.member.Manifest, now)
	if dueBy := r.StampedAt.Add(d.definition.Interval + d.definition.Grace); made.pushed() && now.After(dueBy) {
		made.overdue = true
		if !made.stale && r.Health.Severity() < api.HealthDegraded.Severity() {
			made.health, made.since = api.HealthDegraded, dueBy
		}
	}
	return made
}

func isStale(r *gossip.Row, d *gossip.Definition, m *gossip.Manifest, now time.Time) bool {
	return r.AgeUnknown || now.Sub(r.StampedAt) > d.Window(m.FreshnessFloor)
}

func (r *row) pushed() bool { return r.Source != "" }

// staleAt is when the row went stale, or zero if that is not known.
func (r *row) staleAt() time.Time {
	if r.AgeUnknown {
		return time.Time{}
	}
	return r.StampedAt.Add(r.definition.Window(r.member.Manifest.FreshnessFloor))
}

// troubleSince is zero for a converged row, so that equals go by name.
func (r *row) troubleSince() time.Time {
	if r.health == api.HealthConverged {
		return time.Time{}
	}
	return r.since
}

func (r *row) isProblem() bool {
	return r.Errored && !r.stale || r.countedSeverity() > api.HealthConverged.Severity()
}

func (r *row) countedSeverity() int {
	if !r.counted {
		return 0
	}
	return r.health.Severity()
}

func (r *row) render(now time.Time) api.NodeRow {
	out := api.NodeRow{
		NodeID: r.id, Health: r.health, IsLeader: r.leads, Drift: r.Drift, Blocked: r.Blocked,
		LastRanAt: Wall(r.RanAt, now), ReportedAt: Wall(r.StampedAt, now), Since: Wall(r.since, now),
		Stale: r.stale, Counted: r.counted, Message: r.Message, Fence: r.Fence, Overdue: r.overdue,
		DurationSeconds: r.Took.Round(time.Millisecond).Seconds(), FailureStreak: r.Streak,
		LastGoodAt: Wall(r.GoodAt, now), RunningSince: Wall(r.runningSince, now),
	}
	if r.id != r.member.Name {
		out.Via = r.member.Name
	}
	return out
}

// Wall puts t on the wall clock as that stands now, so that an age read from
// the result is true even if the clock has been set since.
func Wall(t, now time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	if set := now.Round(0).Sub(t.Round(0)) - now.Sub(t); set.Abs() > time.Second {
		t = t.Add(set.Round(100 * time.Millisecond))
	}
	return t.UTC().Truncate(time.Millisecond)
}

// StaleRows counts a member's stale rows.
func StaleRows(m *gossip.Member, now time.Time) (n int) {
	definitions := make(map[string]*gossip.Definition, len(m.Manifest.Definitions))
	for i := range m.Manifest.Definitions {
		definitions[m.Manifest.Definitions[i].Name] = &m.Manifest.Definitions[i]
	}
	for i := range m.Rows {
		if d := definitions[m.Rows[i].Name]; d != nil && isStale(&m.Rows[i], d, m.Manifest, now) {
			n++
		}
	}
	return n
}

// LastSerial returns the highest serial of a source's reports on any member.
func LastSerial(members []gossip.Member, name, source string) (serial uint64) {
	for i := range members {
		for j := range members[i].Rows {
			if r := &members[i].Rows[j]; r.Source == source && r.Name == name {
				serial = max(serial, r.Serial)
			}
		}
	}
	return serial
}
