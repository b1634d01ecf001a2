package server

import (
	"context"
	"testing"

	"github.com/muster/muster/api"
)

type networksOf struct{ *backend }

var aNetwork = api.Network{
	Name: "certs", Health: api.HealthDegraded, Driver: api.DriverHosts, Phase: api.PhaseDegraded, Strategy: api.StrategyRollingCanary,
	Reasons:    []api.NetworkReason{{Code: api.ReasonNotReady, Message: "m", Validators: []string{"luxd-0"}}},
	Validators: []api.Validator{{Name: "luxd-0", Problem: "p"}, {Name: "luxd-1", Height: new(uint64(7)), Inbound: new(uint64(0))}},
	Upgrade:    &api.Upgrade{State: api.UpgradeAborted, Validator: "luxd-0", Gate: api.GateReady, Message: "m"},
}

func (b networksOf) List(context.Context) ([]api.Network, error) {
	empty := api.Network{Name: "new", Health: api.HealthRestoring, Driver: api.DriverKube, Phase: api.PhasePending}
	return listOf(b.backend, aNetwork, empty), b.enter("List")
}

func (b networksOf) Retry(_ context.Context, who, name string) error {
	return b.enter("Retry", who, name)
}

func (b networksOf) Abort(_ context.Context, who, name string) error {
	return b.enter("Abort", who, name)
}

func TestNetworks(t *testing.T) {
	r := newRig(t, true)
	v := r.tcp()
	equal(t, "the network", decode[api.Network](v.expect(200, "viewer", "GET /v1/networks/certs", "").body), aNetwork)
	contains(t, v.expect(404, "viewer", "GET /v1/networks/other", "").problem.Detail, `"other"`)
	v.expect(204, "operator", "POST /v1/networks/a/retry", "")
	v.expect(204, "operator", "POST /v1/networks/b/abort", "")
	equal(t, "writes", r.written(), []string{"Retry [the-operator a]", "Abort [the-operator b]"})

	r.fail(api.NewProblem(api.CodeNoQuorum, "lost"), "List", "Retry", "Abort")
	for _, line := range []string{"GET /v1/networks", "GET /v1/networks/certs", "POST /v1/networks/a/retry", "POST /v1/networks/a/abort"} {
		v.expect(503, "admin", line, "")
	}
}

func TestAPolicyCanGuardOneNetwork(t *testing.T) {
	r := newRig(t, true)
	policy := must(ParsePolicy("site", []byte(`forbid (principal, action == Action::"network:RetryUpgrade", resource == Network::"mainnet");`)))
	r.server.SetAccess(Access{Enforce: true, Tokens: r.tokens, Policy: policy})
	v := r.tcp()
	v.expect(403, "operator", "POST /v1/networks/mainnet/retry", "")
	v.expect(204, "operator", "POST /v1/networks/mainnet/abort", "")
	v.expect(204, "operator", "POST /v1/networks/testnet/retry", "")
}
