package lifecycle

import (
	"testing"

	"github.com/muster/muster/api"
)

func abortedOnAPlatform(t *testing.T) *world {
	t.Helper()
	w := newWorld(openDB(t), 2, "v1")
	w.spec.Origin, w.spec.Version, w.spec.Upgrade.Type = "lux/1", "v2", api.StrategyRollingCanary
	w.ticks(t, 1)
	must(0, w.service().Abort(t.Context(), "alice", "net"))
	return w
}

func TestANamesakeInheritsNothing(t *testing.T) {
	for origin, want := range map[string]api.UpgradeState{"lux/1": api.UpgradeAborted, "lux/2": api.UpgradeRolling, "": api.UpgradeRolling} {
		w := abortedOnAPlatform(t)
		w.spec.Origin = origin
		w.ticks(t, 1)
		if got := must(w.service().List(t.Context()))[0].Upgrade.State; got != want {
			t.Errorf("from %q the upgrade is %s, want %s", origin, got, want)
		}
	}
}

func TestANetworkIsListedUntilItIsKnownToBeDeleted(t *testing.T) {
	for _, c := range []struct {
		scope           string
		exists, defined bool
		want            int
	}{
		{scope: "lux/", want: 0},
		{scope: "lux/", exists: true, want: 1},
		{scope: "lux/", defined: true, want: 1},
		{scope: "other/", want: 1},
	} {
		s := abortedOnAPlatform(t).service()
		s.opts.Defined = func(name string) bool { return c.defined || name == PlatformReconciler }
		s.ForgetDeleted(t.Context(), c.scope, func(origin string) bool { return c.exists && origin == "lux/1" })
		if got := must(s.List(t.Context())); len(got) != c.want {
			t.Errorf("%+v: listed %d", c, len(got))
		}
	}
}
