package rollup

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// group is all that the fleet has of one reconciler.
type group struct {
	now      time.Time
	definers []definer
	rows     []*row
	// reported holds each node that took a report or was the source of one.
	reported map[string]bool
}

type definer struct {
	member     *gossip.Member
	definition *gossip.Definition
}

func gather(members []gossip.Member, now time.Time, wanted func(name string) bool) map[string]*group {
	groups := map[string]*group{}
	for i := range members {
		m := &members[i]
		for j := range m.Manifest.Definitions {
			d := &m.Manifest.Definitions[j]
			if !wanted(d.Name) {
				continue
			}
			if groups[d.Name] == nil {
				groups[d.Name] = &group{now: now, reported: map[string]bool{}}
			}
			groups[d.Name].definers = append(groups[d.Name].definers, definer{m, d})
		}
		for j := range m.Rows {
			if g := groups[m.Rows[j].Name]; g != nil {
				g.add(m, &m.Rows[j])
			}
		}
	}
	return groups
}

func (g *group) add(m *gossip.Member, r *gossip.Row) {
	last := g.definers[len(g.definers)-1]
	if last.member != m {
		return
	}
	g.rows = append(g.rows, newRow(last, r, g.now))
	if r.Source != "" {
		g.reported[m.Name], g.reported[r.Source] = true, true
	}
}

// dropSuperseded keeps the newest report of each source, whichever node took it.
func (g *group) dropSuperseded() {
	type key struct {
		id     string
		pushed bool
	}
	rivals := make(map[key][]*row, len(g.rows))
	for _, r := range g.rows {
		k := key{r.id, r.pushed()}
		rivals[k] = append(rivals[k], r)
	}
	g.rows = g.rows[:0]
	for _, rows := range rivals {
		g.rows = append(g.rows, newest(rows))
	}
}

// tooClose is more than the error in an age that has come over the wire.
const tooClose = time.Second

func newest(rows []*row) *row {
	if len(rows) == 1 {
		return rows[0]
	}
	// A start is no report, and a guessed age must not outrank a known one.
	standing := func(a, b *row) int {
		return cmp.Or(first(!a.RanAt.IsZero(), !b.RanAt.IsZero()), first(!a.AgeUnknown, !b.AgeUnknown))
	}
	last := slices.MinFunc(rows, func(a, b *row) int { return cmp.Or(standing(a, b), b.StampedAt.Compare(a.StampedAt)) })
	near := filter(rows, func(r *row) bool { return standing(r, last) == 0 && last.StampedAt.Sub(r.StampedAt) < tooClose })
	winner := slices.MinFunc(near, func(a, b *row) int {
		return cmp.Or(cmp.Compare(b.Serial, a.Serial), b.StampedAt.Compare(a.StampedAt), worstFirst(a, b))
	})
	// Work may tell one node of its start, and another of its end.
	if started := latest(rows, func(r *row) time.Time { return r.RunningSince }); started.Sub(winner.StampedAt) >= tooClose {
		winner.runningSince = started
	}
	return winner
}

// commonDefinition returns the definition that most live nodes have, and the
// live nodes that have another. Being disabled is not a difference.
func (g *group) commonDefinition() (common gossip.Definition, differing []string) {
	voters := slices.DeleteFunc(slices.Clone(g.definers), func(d definer) bool { return d.member.State != api.NodeAlive })
	anyAlive := len(voters) > 0
	if !anyAlive {
		voters = slices.Clone(g.definers)
	}
	slices.SortFunc(voters, func(a, b definer) int { return strings.Compare(a.member.Name, b.member.Name) })
	voters = slices.CompactFunc(voters, func(a, b definer) bool { return a.member.Name == b.member.Name })
	votes := map[gossip.Definition]int{}
	for _, v := range voters {
		votes[v.essence()]++
	}
	common = slices.MaxFunc(voters, func(a, b definer) int { return votes[a.essence()] - votes[b.essence()] }).essence()
	for _, v := range voters {
		if anyAlive && v.essence() != common {
			differing = append(differing, v.member.Name)
		}
	}
	return common, differing
}

func (d definer) essence() gossip.Definition {
	essence := *d.definition
	essence.Disabled = ""
	return essence
}

func (g *group) neverReported() (names []string) {
	for _, d := range g.definers {
		if d.definition.Push && d.definition.Disabled == "" && !g.reported[d.member.Name] {
			names = append(names, d.member.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// render lists the rows in the order that someone on call should read them.
func (g *group) render() []api.NodeRow {
	slices.SortFunc(g.rows, func(a, b *row) int {
		return cmp.Or(
			first(a.leads, b.leads),
			first(a.isProblem(), b.isProblem()),
			first(a.stale, b.stale),
			first(a.counted, b.counted),
			b.countedSeverity()-a.countedSeverity(),
			strings.Compare(a.id, b.id),
			first(a.pushed(), b.pushed()),
		)
	})
	rows := make([]api.NodeRow, len(g.rows))
	for i, r := range g.rows {
		rows[i] = r.render(g.now)
	}
	return rows
}
