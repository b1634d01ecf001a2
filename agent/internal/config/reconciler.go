package config

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/agent/internal/script"
	"github.com/muster/muster/agent/internal/yamlfile"
	"github.com/muster/muster/api"
)

// Reconciler is a piece of work that the node runs, or that reports to it.
type Reconciler struct {
	Name string
	Kind api.Kind
	// Timeout is 0 with Push, and Grace is 0 without it.
	Interval, Timeout, Grace     time.Duration
	LeaderGated, TakeTurns, Push bool
	// Disabled is empty, or one of api's reasons.
	Disabled string
	// Check and Apply are a program and its arguments. With Push, they and
	// Preset are empty.
	Check, Apply []string
	Preset       script.Preset
	Runbook      string
}

const (
	maxReconcilers = 500
	maxRunbook     = 256
	maxArguments   = 1000
	minInterval    = 100 * time.Millisecond
	reservedPrefix = "muster-"
)

var (
	reservedNames = []string{"fleet", "estate", "disk", "clock-skew"}
	kinds         = []api.Kind{api.KindSubstrate, api.KindPack, api.KindSampler}
)

func reconcilers(v yamlfile.Value, profile Profile) []Reconciler {
	var all []Reconciler
	lines := map[string]int{}
	for _, item := range v.List(maxReconcilers) {
		m := item.Mapping("name", "kind", "interval", "timeout", "leaderGated", "takeTurns", "enabled", "profiles",
			"check", "apply", "preset", "runbook", "push", "grace")
		rec := reconciler(m, profile)
		if first, used := lines[rec.Name]; used && rec.Name != "" {
			item.Fail("the name %q is already used on line %d; rename or remove one of the two", rec.Name, first)
		} else {
			lines[rec.Name] = item.Line()
		}
		all = append(all, rec)
	}
	return all
}

func reconciler(m yamlfile.Mapping, profile Profile) Reconciler {
	rec := Reconciler{
		Name:        reconcilerName(m.Get("name")),
		Kind:        yamlfile.Choice(m.Get("kind"), kinds, api.KindSubstrate),
		Interval:    m.Get("interval").Duration(time.Minute, minInterval),
		LeaderGated: m.Get("leaderGated").Bool(false),
		TakeTurns:   m.Get("takeTurns").Bool(false),
		Push:        m.Get("push").Bool(false),
		Disabled:    disabled(m, profile),
		Runbook:     m.Get("runbook").Text(),
	}
	if len(rec.Runbook) > maxRunbook || !printable(rec.Runbook) {
		m.Get("runbook").Fail("must be one line of at most %d bytes, such as a link", maxRunbook)
	}
	if rec.Push {
		rec.readPushed(m)
	} else {
		rec.readCommands(m)
	}
	return rec
}

func reconcilerName(v yamlfile.Value) string {
	text := name(v)
	if slices.Contains(reservedNames, text) || strings.HasPrefix(text, reservedPrefix) {
		v.Fail("%q is reserved; choose a name other than %s or %s*", text, strings.Join(reservedNames, ", "), reservedPrefix)
	}
	return text
}

func disabled(m yamlfile.Mapping, profile Profile) string {
	allowed := choices(m.Get("profiles"), profiles)
	switch {
	case !m.Get("enabled").Bool(true):
		return api.ReasonSwitchedOff
	case len(allowed) == 0 || slices.Contains(allowed, profile):
		return ""
	case profile == ProfileSingleNode:
		return api.ReasonNotOnSingleNode
	default:
		return api.ReasonNotOnCluster
	}
}

func (rec *Reconciler) readPushed(m yamlfile.Mapping) {
	rec.Grace = m.Get("grace").Duration(max(rec.Interval/10, time.Minute), 0)
	for _, key := range []string{"check", "apply", "preset", "timeout"} {
		if v := m.Get(key); v.IsSet() {
			v.Fail("the agent runs nothing for a push reconciler; remove this, or remove push")
		}
	}
	if rec.TakeTurns {
		m.Get("takeTurns").Fail("a push reconciler takes no turns; remove this, or remove push")
	}
}

func (rec *Reconciler) readCommands(m yamlfile.Mapping) {
	rec.Timeout = m.Get("timeout").Duration(min(max(rec.Interval, 10*time.Second), time.Hour), minInterval)
	rec.Preset = yamlfile.Choice(m.Get("preset"), script.Presets(), script.PresetPlain)
	rec.Check, rec.Apply = command(m.Get("check")), command(m.Get("apply"))
	if rec.Check == nil {
		m.Get("check").Fail("is required; give a command, or set push: true for work that reports from outside")
	}
	if m.Get("grace").IsSet() {
		m.Get("grace").Fail("is only for a push reconciler; remove this, or set push: true")
	}
	if rec.TakeTurns && !rec.LeaderGated {
		m.Get("takeTurns").Fail("needs leaderGated: true")
	}
}

// command returns a program and its arguments, or nil if there is no command.
func command(v yamlfile.Value) []string {
	var argv []string
	if v.IsList() {
		for _, item := range v.List(maxArguments) {
			if !item.IsSet() {
				item.Fail(`has no value; put quotes around an argument such as "", "~" or "null"`)
			}
			argv = append(argv, item.Verbatim())
		}
	} else if v.Text() != "" {
		argv = []string{"sh", "-c", v.Verbatim()}
	}
	switch {
	case len(argv) > 0 && strings.TrimSpace(argv[0]) == "":
		v.Fail("must start with the program to run")
	case strings.Contains(strings.Join(argv, ""), "\x00"):
		v.Fail("holds a zero byte, which no command can; use single quotes to keep a backslash")
	}
	return argv
}
