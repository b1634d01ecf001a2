package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// maxSources bounds the sources of one pushed reconciler on one node.
const maxSources = 256

// Report records work that ran elsewhere, and returns once it is on disk.
func (r *Runner) Report(name string, report api.Report) error {
	i := slices.IndexFunc(r.Jobs, func(j Job) bool { return j.Name == name && j.Push })
	if i < 0 {
		return api.NewProblem(api.CodeNotFound,
			fmt.Sprintf("%s has no pushed reconciler %q: declare it in its configuration with push: true", r.Holder.Node, name))
	}
	job := r.Jobs[i]
	if job.Disabled != "" {
		return api.NewProblem(api.CodeConflict, fmt.Sprintf("%s is %s on %s, and takes no reports", name, job.Disabled, r.Holder.Node))
	}
	report.Source = cmp.Or(report.Source, r.Holder.Node)
	if err := r.board.report(job, report); err != nil {
		return err
	}
	return r.board.save()
}

func (b *board) report(job Job, report api.Report) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.Now()
	row := gossip.Row{Name: job.Name, Source: report.Source}
	if i, found := b.results.find(row.Name, row.Source); found {
		row = b.results[i]
	} else if !b.makeRoom(job, now) {
		return api.NewProblem(api.CodeConflict, fmt.Sprintf("%s has no room for another source of %s (at most %d, and %d rows in all): "+
			"use a source that stays the same between runs, or report to another node", b.Holder.Node, job.Name, maxSources, gossip.MaxRows))
	}
	if report.Health == api.HealthRestoring && isTrouble(row.Health) {
		report.Health = row.Health
	}
	if row.AgeUnknown || now.Sub(row.StampedAt) > job.Interval+job.Grace && !isTrouble(row.Health) {
		row.Since = now // it was overdue until this report
	}
	row = withResult(row, reconcile.Result{Health: report.Health, Drift: report.Drift, Blocked: report.Blocked, Message: report.Message}, now)
	row.StampedAt, row.RanAt, row.AgeUnknown, row.ClaimsLead = now, now, false, report.IsLeader && job.LeaderGated
	b.recordLocked(row)
	return nil
}

// makeRoom lets a new source take the place of the longest-silent stale one.
func (b *board) makeRoom(job Job, now time.Time) bool {
	sources := slices.DeleteFunc(slices.Clone(b.results), func(r gossip.Row) bool { return r.Name != job.Name })
	if len(sources) < maxSources && len(b.shown) < gossip.MaxRows {
		return true
	}
	if len(sources) == 0 {
		return false
	}
	oldest := slices.MinFunc(sources, func(a, b gossip.Row) int { return a.StampedAt.Compare(b.StampedAt) })
	if now.Sub(oldest.StampedAt) <= job.Window(b.FreshnessFloor) {
		return false
	}
	b.results.remove(oldest)
	b.shown.remove(oldest)
	return true
}
