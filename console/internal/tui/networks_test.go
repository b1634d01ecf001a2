package tui

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
	"github.com/muster/muster/console/internal/agenttest"
)

func (r *rig) keep(networks ...api.Network) *rig {
	r.agent.Keep(agenttest.Records{Networks: networks})
	return r
}

// withRow is Incident with the row of the network mainnet as its only one.
func withRow(health api.Health) client.View {
	view := agenttest.Incident()
	view.Items = []api.FleetEntry{agenttest.Entry("network-mainnet", agenttest.Row("n3", health, "why"))}
	return view
}

// later moves the clock on under a stream that keeps talking.
func (r *rig) later(d time.Duration, view client.View) *rig {
	r.now = r.now.Add(d)
	return r.show(view)
}

func (r *rig) networkIsGreen() bool {
	const header = 2
	return greenCode.MatchString(strings.Join(strings.Split(r.model.View(), "\n")[header:], "\n"))
}

func TestTwelveValidatorsCanBeReachedAtAnySize(t *testing.T) {
	incident(t).keep(agenttest.Upgrading("mainnet")).press("4 enter").matches("network-upgrading")
	incident(t).resize(40, 10).press("4").matches("networks-40x10")
	incident(t).resize(40, 10).press("4 enter").matches("network-40x10")
	for _, size := range [][2]int{{80, 24}, {40, 10}} {
		r, seen := incident(t).resize(size[0], size[1]).press("4 enter"), ""
		for range 8 {
			seen += r.screen()
			r.press("pgdn")
		}
		for i := range 12 {
			if !strings.Contains(seen, fmt.Sprintf("\nluxd-%d ", i)) {
				t.Errorf("%v never shows luxd-%d:\n%s", size, i, seen)
			}
		}
	}
	incident(t).press("4 enter !").has("luxd-9 v1.14.0 yes no").lacks("luxd-0")
	incident(t).press("4 j").has("luxd-1 v1.13.3 yes yes 48211 waits for a manual restart")
	incident(t).keep().press("4").has("No network has been evaluated")
}

func TestANetworkIsGreenOnlyOnFreshEvidence(t *testing.T) {
	well := withRow(api.HealthConverged)
	for says, spoil := range map[string]func(*rig){
		"its evaluation is overdue": func(r *rig) {
			n := agenttest.Running("mainnet", 3)
			n.Stale = true
			r.keep(n).later(refetchEvery, well)
		},
		"Last fetched 3s ago: 503": func(r *rig) {
			r.agent.Refuse(api.PathNetworks, api.NewProblem(api.CodeNoQuorum, "lost"))
			r.later(refetchEvery, well)
		},
		"no newer status could be fetched": func(r *rig) {
			r.held = true
			r.later(refetchEvery, well).later(fetchTimeout+time.Second, well)
		},
		"there is no quorum": func(r *rig) {
			view := withRow(api.HealthConverged)
			view.Cluster.Quorum = api.QuorumLost
			r.show(view)
		},
		"network-mainnet is unknown":  func(r *rig) { r.show(withRow(api.HealthUnknown)) },
		"network-mainnet is disabled": func(r *rig) { r.show(withRow(api.HealthDisabled)) },
		"the console is not live":     func(r *rig) { r.send(lostMsg{errors.New("gone")}) },
	} {
		for _, keys := range []string{"4", "4 enter"} {
			r := newRig(t).keep(agenttest.Running("mainnet", 3)).show(well).press(keys).lacks("STALE")
			before := r.networkIsGreen()
			if spoil(r); !before || r.has("STALE", says).networkIsGreen() {
				t.Errorf("%s: green before %t, and now:\n%s", says, before, r.model.View())
			}
		}
	}
}

func TestAnOldStatusIsReplacedOnReturning(t *testing.T) {
	view := withRow(api.HealthConverged)
	newRig(t).keep(agenttest.Running("mainnet", 3)).show(view).press("4 1").later(time.Hour, view).press("4").has("[Running for").lacks("STALE")
}

func TestTheFleetLeadsToANetwork(t *testing.T) {
	newRig(t).show(withRow(api.HealthDegraded)).has("Press n for", "n network").
		press("n").has("[Degraded for", "luxd-9 v1.14.0").press("esc enter n").has("[Degraded for")
	incident(t).lacks("n network")
}

func TestRetryAndAbortAskFirst(t *testing.T) {
	const path = "POST " + api.PathNetworks + "/mainnet"
	incident(t).press("4 a").lacks("Abort the").press("r").has("Retry the upgrade of mainnet to v1.14.0").press("enter").changed().
		press("y").has("goes on").changed(path + "/retry")
	incident(t).keep(agenttest.Upgrading("mainnet")).press("4 enter r").lacks("Retry the").press("a n").changed().
		press("a y").has("is aborted").changed(path + "/abort")
	incident(t).press("4 r").keep(agenttest.Running("mainnet", 12)).press("y").has("Nothing was done: mainnet now wants v1.13.4").changed()

	r := incident(t)
	r.model.ReadOnly = true
	r.press("4").has("have an operator retry").press("r y").changed()
}

func TestOnlyNewsOfANetworkIsDrawnAtOnce(t *testing.T) {
	view := withRow(api.HealthRestoring)
	r := newRig(t).keep(agenttest.Upgrading("mainnet")).show(view).press("4 enter").has("48211")
	n := agenttest.Upgrading("mainnet")
	for i := range n.Validators {
		n.Validators[i].Height = new(uint64(50000))
	}
	r.keep(n).later(refetchEvery, view).lacks("50000")
	n.Upgrade.Retries++
	r.keep(n).later(refetchEvery, view).has("retry 3/5", "50000")
}
