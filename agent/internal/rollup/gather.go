package rollup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// A cohort is the members that share a manifest. A fleet has few, so what
// depends only on definitions is worked out for each cohort, not each member.
type cohort struct {
	manifest *gossip.Manifest
	// alive and lost are in the order of their names.
	alive, lost []string
	// definers has one for each of the manifest's definitions that is wanted.
	definers map[string]*definer
	// last is the definer of each row of the member before, which saves a look-up.
	last []*definer
}

// A definer is one cohort's definition of one reconciler.
type definer struct {
	*cohort
	definition *gossip.Definition
	group      *group
}

// held is a row with the member that holds it.
type held struct {
	*gossip.Row
	*definer
	member *gossip.Member
}

// A catalog is the fleet's members, sorted into cohorts and groups.
type catalog struct {
	members []*gossip.Member
	cohorts map[*gossip.Manifest]*cohort
	groups  map[string]*group
}

func everyName(string) bool { return true }

func newCatalog(members []gossip.Member, wanted func(name string) bool) catalog {
	c := catalog{make([]*gossip.Member, len(members)), map[*gossip.Manifest]*cohort{}, map[string]*group{}}
	for i := range members {
		c.members[i] = &members[i]
	}
	slices.SortStableFunc(c.members, func(a, b *gossip.Member) int { return strings.Compare(a.Name, b.Name) })
	for i, m := range c.members {
		co := c.cohortOf(m.Manifest, wanted)
		switch {
		case i > 0 && m.Name == c.members[i-1].Name:
		case m.State == api.NodeAlive:
			co.alive = append(co.alive, m.Name)
		default:
			co.lost = append(co.lost, m.Name)
		}
	}
	return c
}

func (c catalog) cohortOf(manifest *gossip.Manifest, wanted func(name string) bool) *cohort {
	if co := c.cohorts[manifest]; co != nil {
		return co
	}
	co := &cohort{manifest: manifest, definers: map[string]*definer{}}
	for i := range manifest.Definitions {
		if d := &manifest.Definitions[i]; wanted(d.Name) {
			g := cmp.Or(c.groups[d.Name], &group{})
			co.definers[d.Name] = &definer{co, d, g}
			g.definers, c.groups[d.Name] = append(g.definers, co.definers[d.Name]), g
		}
	}
	c.cohorts[manifest] = co
	return co
}

// definerOf returns the definer of a member's i-th row, or nil. Call it for
// each row in order.
func (co *cohort) definerOf(i int, name string) *definer {
	if i == len(co.last) {
		co.last = append(co.last, nil)
	}
	if d := co.last[i]; d == nil || d.definition.Name != name {
		co.last[i] = co.definers[name]
	}
	return co.last[i]
}

// gather gives each group its rows, in the order of their members' names.
func (c catalog) gather() {
	for _, g := range c.groups {
		members := 0
		for _, d := range g.definers {
			members += len(d.alive) + len(d.lost)
		}
		g.held = make([]held, 0, members)
	}
	for _, m := range c.members {
		co := c.cohorts[m.Manifest]
		for i := range m.Rows {
			if d := co.definerOf(i, m.Rows[i].Name); d != nil {
				d.group.held = append(d.group.held, held{&m.Rows[i], d, m})
			}
		}
	}
}
