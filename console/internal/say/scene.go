// Package say puts what an agent reports into words and tables, for the
// console and the plain commands alike. It does no I/O and reads no clock.
package say

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
	"github.com/muster/muster/console/internal/text"
)

// Scene is a view of the fleet, read at some moment of the agent's clock.
type Scene struct {
	client.View
	// Now is the agent's clock.
	Now time.Time
	// Lag is how long the view has been out of date. It is zero while Live.
	Lag  time.Duration
	Live bool
}

// Snapshot is the scene at the moment that a view was made.
func Snapshot(view client.View) Scene {
	return Scene{View: view, Now: view.At, Live: true}
}

// Entry finds a reconciler.
func (s Scene) Entry(name string) (api.FleetEntry, bool) {
	return find(s.Items, name, func(e api.FleetEntry) string { return e.Name })
}

// Node finds a node.
func (s Scene) Node(id string) (api.Node, bool) {
	return find(s.Nodes, id, func(n api.Node) string { return n.NodeID })
}

func find[T any](sorted []T, want string, key func(T) string) (found T, ok bool) {
	i, ok := slices.BinarySearchFunc(sorted, want, func(item T, want string) int { return cmp.Compare(key(item), want) })
	if ok {
		found = sorted[i]
	}
	return found, ok
}

func (s Scene) ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return Age(s.Now.Sub(t)) + " ago"
}

// lasted is how long a state is known to have held, so it stops with the data.
func (s Scene) lasted(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return Age(s.Now.Sub(since) - s.Lag)
}

// caveat opens a sentence that may no longer be true.
func (s Scene) caveat() text.Line {
	if s.Lag == 0 {
		return nil
	}
	return text.Warn.Sayf("As of %s ago: ", Age(s.Lag))
}

// title heads a column of states that may no longer be true.
func (s Scene) title(live string) string {
	if s.Live {
		return live
	}
	return "LAST KNOWN"
}

const day = 24 * time.Hour

// Age rounds a duration down to one unit.
func Age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/day)
	}
}

// exact writes a duration as a configuration would: 1h30m, not 1h30m0s.
func exact(seconds float64) string {
	s := time.Duration(seconds * float64(time.Second)).Round(time.Millisecond).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// count says "3 failed", and nothing when there are none.
func count(tone text.Tone, n int, what string) text.Line {
	if n == 0 {
		return nil
	}
	return tone.Sayf("%d %s", n, what)
}

// number draws attention only to a count above zero.
func number(n int) text.Line {
	if n == 0 {
		return text.Muted.Say("0")
	}
	return text.Warn.Say(strconv.Itoa(n))
}

var dash = text.Muted.Say("-")

func orDash(s string) text.Line {
	if s == "" {
		return dash
	}
	return text.Plain.Say(s)
}

// sentence ends a line with a full stop, unless it is empty or has an end.
func sentence(parts ...text.Line) text.Line {
	line := text.Cat(parts...)
	if s := line.String(); s == "" || strings.ContainsAny(s[len(s)-1:], ".!?") {
		return line
	}
	return text.Cat(line, text.Plain.Say("."))
}

// after puts lead before a line that is not empty.
func after(lead string, line text.Line) text.Line {
	if len(line) == 0 {
		return nil
	}
	return text.Cat(text.Plain.Say(lead), line)
}

// fact is a labelled line of a detail.
type fact struct {
	label string
	value text.Line
}

const labelWidth = 10

// facts lists those that have a value.
func facts(width int, all ...fact) []text.Line {
	var lines []text.Line
	for _, f := range all {
		if len(f.value) > 0 {
			lines = append(lines, text.Hang(text.Muted.Say(f.label).Pad(labelWidth), f.value, width)...)
		}
	}
	return lines
}
