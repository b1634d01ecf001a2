package agenttest

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/muster/muster/api"
)

// Running is a network whose validators are all healthy.
func Running(name string, validators int) api.Network {
	n := api.Network{
		Name: name, Reconciler: "network-" + name, Health: api.HealthConverged, Driver: api.DriverHosts,
		Phase: api.PhaseRunning, PhaseSince: ago(3 * time.Hour), Version: "v1.13.4", Strategy: api.StrategyRollingCanary,
		EvaluatedAt: ago(4 * time.Second), EvaluatedBy: "n3",
	}
	for i := range validators {
		n.Validators = append(n.Validators,
			api.Validator{Name: fmt.Sprint("luxd-", i), Version: n.Version, Live: true, Ready: true, Height: new(uint64(48211))})
	}
	return n
}

// Upgrading is a network of 12 whose third upgraded validator is not ready.
func Upgrading(name string) api.Network {
	n := Running(name, 12)
	n.Version, n.Health = "v1.14.0", api.HealthRestoring
	for i := 9; i < 12; i++ {
		n.Validators[i].Version = n.Version
	}
	v := &n.Validators[9]
	v.Ready, v.Height, v.Problem = false, nil, "not ready: P is bootstrapping"
	n.Upgrade = &api.Upgrade{
		State: api.UpgradeRolling, Version: n.Version, StartedAt: ago(12 * time.Minute), Done: 2, Total: 12,
		Validator: v.Name, Gate: api.GateReady, Retries: 2, MaxRetries: 5, Message: v.Problem,
	}
	n.Reasons = []api.NetworkReason{{Code: api.ReasonUpgrading, Message: "upgrading to v1.14.0, 2 of 12 done", Validators: []string{v.Name}}}
	return n
}

// Aborted is Upgrading after its last retry.
func Aborted(name string) api.Network {
	n := Upgrading(name)
	n.Phase, n.PhaseSince, n.Health = api.PhaseDegraded, ago(3*time.Minute), api.HealthDegraded
	u := n.Upgrade
	u.State, u.Retries, u.Message = api.UpgradeAborted, 5, "luxd-9 failed the ready gate after 5 retries: "+u.Message
	n.Reasons[0].Code, n.Reasons[0].Message = api.ReasonUpgradeAborted, "upgrade to v1.14.0 aborted: "+u.Message
	n.Reasons = append(n.Reasons, api.NetworkReason{Code: api.ReasonNotReady, Message: n.Validators[9].Problem, Validators: []string{u.Validator}})
	return n
}

// Manual is a network of 3 under OnDelete, in which one waits for a restart.
func Manual(name string) api.Network {
	n := Running(name, 3)
	n.Strategy, n.Validators[1].Version, n.Validators[1].AwaitingRestart = api.StrategyOnDelete, "v1.13.3", true
	n.Reasons = []api.NetworkReason{{Code: api.ReasonAwaitingRestart, Message: "waiting for a manual restart at v1.13.4", Validators: []string{"luxd-1"}}}
	return n
}

func routeNetworks(mux *http.ServeMux, networks []api.Network) {
	mux.Handle("GET "+api.PathNetworks, items(networks))
	mux.HandleFunc("GET "+api.PathNetworks+"/{name}", func(w http.ResponseWriter, r *http.Request) {
		var found *api.Network
		if i := slices.IndexFunc(networks, func(n api.Network) bool { return n.Name == r.PathValue("name") }); i >= 0 {
			found = &networks[i]
		}
		answer(found)(w, r)
	})
	mux.HandleFunc("POST "+api.PathNetworks+"/{name}/{action}", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	})
}
