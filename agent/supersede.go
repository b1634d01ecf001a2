package agent

import (
	"context"
	"time"

	"github.com/muster/muster/gossip"
)

// dropSuperseded lets go of each pushed row whose source has since reported to
// another node.
func (n *node) dropSuperseded(ctx context.Context) {
	n.onGossip(ctx, func(view gossip.View) {
		for _, row := range superseded(view, n.config.Node) {
			n.runner.Supersede(row)
		}
	})
}

func superseded(view gossip.View, self string) (rows []gossip.Row) {
	own := map[[2]string]gossip.Row{}
	for _, row := range view.Member(self).Rows {
		if row.Source != "" {
			own[[2]string{row.Name, row.Source}] = row
		}
	}
	for i := 0; i < len(view.Members) && len(own) > 0; i++ {
		for j := range view.Members[i].Rows {
			if theirs := &view.Members[i].Rows[j]; theirs.Source != "" && !theirs.AgeUnknown {
				// Ages are not exact, so they only rule out a report from before a partition.
				ours, held := own[[2]string{theirs.Name, theirs.Source}]
				if held && theirs.Serial > ours.Serial && ours.StampedAt.Sub(theirs.StampedAt) < time.Second && !ours.RunningSince.After(theirs.StampedAt) {
					rows = append(rows, ours)
				}
			}
		}
	}
	return rows
}
