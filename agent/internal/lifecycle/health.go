package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/api"
)

// validator is what is seen and remembered of one validator, and the verdict.
type validator struct {
	Instance
	probe       probe
	memory      memory
	live, ready bool
	// code and problem are the first check that it fails.
	code    api.ReasonCode
	problem string
}

func (v *validator) exists() bool { return v.Revision != "" }
func (v *validator) well() bool   { return v.code == "" }

// inGrace runs from the first return of a validator that keeps dying.
func (m *machine) inGrace(v *validator) bool {
	return m.now.Sub(cmp.Or(v.memory.RevivedAt, v.memory.StartedAt)) < m.spec.grace()
}

// faulty says that v's problem is held against the network. The gates, and not
// the grace period alone, judge the validator that an upgrade is working on.
func (m *machine) faulty(v *validator) bool {
	switch {
	case v.well(), m.gated(v):
		return false
	case v.memory.Attempt.Error != "":
		return true
	default:
		return !m.inGrace(v) && (v.memory.Attempt.Purpose != PurposeCreate || !m.inFlight(v))
	}
}

func (m *machine) outdated(v *validator) bool {
	return m.sight.Revision != "" && v.memory.Revision != "" && v.memory.Revision != m.sight.Revision
}

// assess judges every validator, and brings what is remembered up to date.
func (m *machine) assess() {
	var heights []uint64
	for i, instance := range m.sight.Instances {
		v := &validator{Instance: instance, probe: m.sight.probes[i], memory: m.Validators[instance.Name]}
		v.live = v.probe.notLive == "" && !v.Terminating
		v.ready = v.live && v.probe.notReady == "" && v.NotReady == ""
		if v.ready && v.probe.height != nil {
			heights = append(heights, *v.probe.height)
		}
		m.remember(v)
		m.validators = append(m.validators, v)
	}
	low, high := inLine(heights, uint64(m.spec.Health.MaxHeightSkew))
	outage := m.outage()
	for _, v := range m.validators {
		if outage {
			v.memory.DeadSince = m.now // when it clears, each gets a grace period
		}
		v.code, v.problem = m.check(v, low, high)
		v.problem = brief(v.problem)
		m.settle(v)
	}
}

// remember notes each sign of a start. Without a UID or a start time, those are
// the first sight, a new version, and a return from the dead.
func (m *machine) remember(v *validator) {
	mem := &v.memory
	changed := v.exists() && (v.Revision != mem.Revision || v.UID != mem.UID)
	revived := v.live && !mem.DeadSince.IsZero() && v.UID == ""
	if changed || revived || mem.StartedAt.IsZero() {
		mem.StartedAt, mem.DeadSince = m.now, time.Time{}
		if !v.StartedAt.IsZero() && v.StartedAt.Before(m.now) {
			mem.StartedAt = v.StartedAt
		}
	}
	if changed {
		mem.RevivedAt = time.Time{}
	} else if revived && mem.RevivedAt.IsZero() {
		mem.RevivedAt = m.now
	}
	if v.exists() {
		mem.Revision, mem.Version, mem.UID = v.Revision, v.Version, v.UID
	}
	if v.live {
		mem.DeadSince = time.Time{}
	} else if mem.DeadSince.IsZero() {
		mem.DeadSince = m.now
	}
}

// settle forgets an action that has had its effect, and a recovery that has held.
func (m *machine) settle(v *validator) {
	mem := &v.memory
	expired := m.now.Sub(mem.Attempt.At) >= m.spec.actionTimeout()
	needless := v.well() && (!m.gated(v) || v.Revision == mem.Attempt.Revision)
	if mem.Attempt.made() && (v.replaced() || expired && needless) {
		mem.Attempt = attempt{}
	}
	if v.well() {
		mem.RevivedAt = time.Time{}
	}
	if v.well() && !mem.Attempt.made() {
		mem.Touched = ""
		if !m.now.Before(mem.NotBefore) {
			mem.Restarts, mem.NotBefore = 0, time.Time{}
		}
	}
}

// replaced says that the last action on v is seen to have taken effect.
func (v *validator) replaced() bool {
	switch a := v.memory.Attempt; {
	case !v.exists() || v.Terminating:
		return false
	case a.UID != "":
		return v.UID != a.UID
	case a.From == a.Revision:
		// Its version shows nothing, so only the command's end does.
		return a.Ended && (a.Error == "" || v.live)
	default:
		return v.Revision == a.Revision && (a.Error == "" || v.live)
	}
}

func (m *machine) check(v *validator, low, high uint64) (api.ReasonCode, string) {
	p := v.probe
	switch {
	case !v.live && !v.exists() && v.Fault == "":
		return api.ReasonMissing, "does not exist"
	case v.Terminating:
		return api.ReasonNotLive, "is being stopped"
	case !v.live && v.Fault != "" && v.memory.Revision == "":
		return api.ReasonVersionUnknown, "version unknown: " + v.Fault
	case !v.live && v.NotReady != "":
		return api.ReasonNotLive, "not live: " + v.NotReady + "; " + p.notLive
	case !v.live:
		return api.ReasonNotLive, "not live: " + p.notLive
	case p.notReady != "":
		return api.ReasonNotReady, "not ready: " + p.notReady
	case !v.ready:
		return api.ReasonNotReady, "not ready: " + v.NotReady
	case p.height == nil:
		return api.ReasonHeightUnknown, "no P-chain height: " + p.noHeight
	case *p.height < low:
		return api.ReasonHeightSkew, fmt.Sprintf("at height %d, %d behind the others", *p.height, high-*p.height)
	case *p.height > high:
		return api.ReasonHeightSkew, fmt.Sprintf("at height %d, %d ahead of the others", *p.height, *p.height-low)
	case m.lacksInbound(v) && m.now.Sub(v.memory.StartedAt) >= inboundDelay && m.now.Sub(v.RunningSince) >= inboundDelay:
		if p.inbound == nil {
			return api.ReasonNoInbound, "gives no count of inbound connections"
		}
		return api.ReasonNoInbound, "has no inbound connections"
	case v.Fault != "":
		return api.ReasonVersionUnknown, "version unknown: " + v.Fault
	case !v.exists():
		return api.ReasonVersionUnknown, "version unknown: it is live, yet is said not to exist"
	}
	return "", ""
}

func (m *machine) lacksInbound(v *validator) bool {
	return m.spec.Health.RequireInboundValidators && (v.probe.inbound == nil || *v.probe.inbound == 0)
}

// inLine returns the range of the largest group of heights that lie within skew
// of one another, and the highest such group if there is a tie. So one node that
// runs ahead is blamed itself, and does not put all the others behind.
func inLine(heights []uint64, skew uint64) (low, high uint64) {
	slices.Sort(heights)
	largest, first := 0, 0
	for last, height := range heights {
		for height-heights[first] > skew {
			first++
		}
		if size := last - first + 1; size >= largest {
			largest, low, high = size, heights[first], height
		}
	}
	return low, high
}
