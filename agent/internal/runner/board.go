package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/gossip"
)

// ErrDamagedResults is New's error when Options.Saved cannot be read.
var ErrDamagedResults = errors.New("the saved results cannot be read")

// rows is kept sorted by name and source.
type rows []gossip.Row

func (rs rows) find(name, source string) (int, bool) {
	return slices.BinarySearchFunc(rs, gossip.Row{Name: name, Source: source}, func(a, b gossip.Row) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source))
	})
}

func (rs *rows) put(row gossip.Row) {
	if i, found := rs.find(row.Name, row.Source); found {
		(*rs)[i] = row
	} else {
		*rs = slices.Insert(*rs, i, row)
	}
}

func (rs *rows) remove(row gossip.Row) {
	if i, found := rs.find(row.Name, row.Source); found {
		*rs = slices.Delete(*rs, i, i+1)
	}
}

// board is the node's rows: those that are shown, and the finished results
// that are saved.
type board struct {
	*Options
	// saving keeps writes in order. It is taken before mu.
	saving sync.Mutex

	mu             sync.Mutex
	shown, results rows
	unsaved        bool
}

func newBoard(options *Options, results rows) *board {
	b := &board{Options: options, shown: slices.Clone(results), results: results}
	b.Publish(b.shown)
	return b
}

func (b *board) result(name, source string) (gossip.Row, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i, found := b.results.find(name, source); found {
		return b.results[i], true
	}
	return gossip.Row{}, false
}

func (b *board) show(row gossip.Row) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shown.put(row)
	b.Publish(b.shown)
}

func (b *board) record(row gossip.Row) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recordLocked(row)
}

func (b *board) recordLocked(row gossip.Row) {
	b.results.put(row)
	b.shown.put(row)
	b.unsaved = true
	b.Publish(b.shown)
}

// saved is the stored form of the results. Its times are on the wall clock.
type saved struct {
	SavedAt time.Time `json:"savedAt"`
	Rows    rows      `json:"rows"`
}

// save returns once every result so far is on disk. Callers that wait for one
// write share the next.
func (b *board) save() error {
	b.saving.Lock()
	defer b.saving.Unlock()
	b.mu.Lock()
	now, unsaved := b.Now(), b.unsaved
	s := saved{now.UTC(), slices.Clone(b.results)}
	b.unsaved = false
	b.mu.Unlock()
	if !unsaved {
		return nil
	}
	for i := range s.Rows {
		s.Rows[i] = retime(s.Rows[i], func(t time.Time) time.Time { return s.SavedAt.Add(-now.Sub(t)) })
	}
	data, err := json.Marshal(s)
	if err == nil {
		err = b.Save(data)
	}
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.unsaved = true
	}
	return err
}

func (b *board) saveOrLog() {
	if err := b.save(); err != nil {
		b.Logger.Error("cannot save the last results", "error", err)
	}
}

// restore returns the saved results that still fit a job, aged by the wall
// clock. If that has gone back, their age is not known.
func restore(data json.RawMessage, jobs []Job, now time.Time) (restored rows, err error) {
	if data == nil {
		return nil, nil
	}
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamagedResults, err)
	}
	for _, row := range s.Rows {
		fits := func(j Job) bool {
			return j.Name == row.Name && j.Disabled == "" && j.Push == (row.Source != "") &&
				(j.Push || j.LeaderGated == (row.Fence != 0))
		}
		if slices.ContainsFunc(jobs, fits) {
			row.AgeUnknown = row.AgeUnknown || s.SavedAt.After(now)
			restored.put(retime(row, func(t time.Time) time.Time { return now.Add(-max(now.Sub(t), 0)) }))
		}
	}
	return restored, nil
}

func retime(row gossip.Row, convert func(time.Time) time.Time) gossip.Row {
	for _, t := range []*time.Time{&row.StampedAt, &row.RanAt, &row.Since} {
		if !t.IsZero() {
			*t = convert(*t)
		}
	}
	return row
}
